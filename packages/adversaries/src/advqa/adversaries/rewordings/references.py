"""The answer's phrase in a sentence of its own, and a reference to it where it stood.

A reader that finds the place which the question describes must then follow the reference.
"""

import re
from dataclasses import dataclass

from spacy.tokens import Doc, Token
from spacy.tokens import Span as Tokens

from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import (
    NEGATIONS,
    capitalise,
    form_of_be,
    inflect,
    lemmas,
    words,
)
from advqa.adversaries.language.markup import layout
from advqa.adversaries.language.passages import running_text
from advqa.adversaries.language.tokens import has_child, in_quotation
from advqa.core import Edit, Example, Span

MAX_WORDS = 16
MAX_ADDED = 4  # Words that go with the answer. With more, the parse is too often wrong.

_BEFORE = ("Consider {}.", "Let us turn to {}.", "Mention should be made of {}.")
_AFTER = ("{That} {be} {}.", "The {noun} in question {be} {}.", "By {that} we mean {}.")
_ROLES = words("nsubj nsubjpass dobj pobj attr")
_INSIDE = words("compound amod nmod nummod quantmod poss det appos")
_NOMINAL = words("NOUN PROPN NUM")
_MEASURES = {"MONEY": "sum", "PERCENT": "share", "QUANTITY": "amount", "CARDINAL": "number"}
_PERIODS = {"on": "date", "in": "period", "during": "period", "for": "period"}
_VAGUE = words("type kind sort form part name term word example one")
_BOUND = NEGATIONS | words("no any all each every or neither nor both either such other another")
_LINKS = words("however but yet thus hence therefore meanwhile similarly also")
_SINGULAR, _PLURAL = words("it its this"), words("they them their these")
_PERSONAL = words("he him his she her")


@dataclass(frozen=True, slots=True)
class Phrase:
    """A noun phrase that holds the answer. `noun` is what a reference calls it: "place"."""

    tokens: Tokens
    noun: str
    plural: bool = False


def moves(example: Example, sentence: Doc, offset: int, question: Doc) -> list[list[Edit]]:
    """The edits for each way to move the answer out of its sentence, which starts at `offset`."""
    whole = Span(offset, offset + len(sentence.text))
    golds = [answer.span for answer in example.answers if answer.span.overlaps(whole)]
    if not _is_plain(example, whole, sentence) or not all(map(whole.contains, golds)):
        return []
    start, end = min(g.start for g in golds) - offset, max(g.end for g in golds) - offset
    answer = sentence.char_span(start, end, alignment_mode="expand")
    if not answer or not (phrase := _noun_phrase(answer, question)):
        return []
    tokens = phrase.tokens
    holds = tokens.start_char <= start and end <= tokens.end_char
    if not holds or len(tokens) > min(MAX_WORDS, len(answer) + MAX_ADDED) or _is_tied(tokens):
        return []
    return [_move(phrase, form, offset) for form in _forms(phrase, example.context[whole.end :])]


def _is_plain(example: Example, whole: Span, sentence: Doc) -> bool:
    """One full sentence of running text, without markup or earlier edits."""
    page = layout(example.context, example.passages)
    own = running_text(example, [example.answers[0].span]).values()
    return (
        any(whole in spans for spans in own)
        and not any(map(whole.overlaps, (*page.whole, *page.lone, *example.inserted)))
        and example.context.startswith(sentence.text, whole.start)
        and bool(re.fullmatch(r"[A-Z].*[^.]\.", sentence.text, re.DOTALL))
        and len(list(sentence.sents)) == 1
    )


def _is_tied(tokens: Tokens) -> bool:
    """Elsewhere it would mean something else, or leave half of a name, a word or a bracket."""
    text, doc = tokens.text, tokens.doc
    before, after = doc.text[: tokens.start_char], doc.text[tokens.end_char :]
    return bool(
        any(t.lower_ in _BOUND or t.tag_ in ("PRP", "PRP$") for t in tokens)
        or in_quotation(tokens[0])
        or re.search(r'["“”;:]|[,.]$', text)
        or text.count("(") != text.count(")")
        or (not before.endswith(" ") and (before or tokens[0].pos_ != "PROPN"))
        or not re.match(r"[,.;)]| (?!\(|who\b|which\b|that\b|where\b)", after)
        or (text[-1].isalpha() and tokens[-1].is_title and re.match(r" for [A-Z]", after))
    )


def _noun_phrase(answer: Tokens, question: Doc) -> Phrase | None:
    """What follows its noun stays in the sentence, unless it is in the answer or starts with of."""
    head, doc = answer.root, answer.doc
    while head.dep_ in _INSIDE:
        head = head.head
    end = max(answer.end, head.i + 1)
    if doc[end : end + 1].text == "of":
        end = doc[end].right_edge.i + 1
    tokens = doc[head.left_edge.i : end]
    year = re.fullmatch(r"1\d{3}|20\d\d", tokens.text) and head.dep_ == "pobj"
    if head.pos_ not in _NOMINAL or not (year or _is_whole(tokens, head)):
        return None
    if re.search(r"\b(?:called|known as|referred to as)$", doc[: tokens.start].text):
        return None
    first = min((head, *head.conjuncts), key=lambda token: token.i)
    if first.dep_ not in _ROLES or has_child(first.head, "expl"):
        return None
    several = any(t in tokens for t in head.conjuncts)
    if year or head.ent_type_ in ("DATE", "TIME"):
        noun = "year" if year else _PERIODS.get(first.head.lower_, "time")
        return Phrase(tokens, noun) if first.dep_ == "pobj" and not several else None
    if noun := _MEASURES.get(head.ent_type_, ""):
        return None if "subj" in first.dep_ or " of " in tokens.text else Phrase(tokens, noun)
    noun, plural = _kind(head, answer, question), several or head.tag_ in ("NNS", "NNPS")
    if plural:
        noun = "people" if noun == "person" else inflect(noun, "NNS") or "things"
    echoes = doc[: tokens.start].text.endswith(f"{noun} of")  # "the title of that title"
    return None if echoes else Phrase(tokens, noun, plural)


def _is_whole(tokens: Tokens, head: Token) -> bool:
    """Only a name leaves a list: "the Dutch and French fleets" cannot be taken apart."""
    doc, named = tokens.doc, all(t.is_title or t.lower_ == "the" for t in tokens)
    before, after = doc[: tokens.start][-1:], doc[tokens.end : tokens.end + 1]
    return (
        (named or all(t in tokens for t in head.conjuncts))
        and all(t == head or t.head in tokens for t in tokens)
        and not any(t.pos_ in _NOMINAL for t in (*before, *after))
        and not any(t.pos_ in ("DET", "ADJ") for t in before)
        and (tokens[-1].pos_ in _NOMINAL or tokens[-1].text == ")")
    )


def _kind(head: Token, answer: Tokens, question: Doc) -> str:
    """What to call the phrase. Entity types alone are too often wrong."""
    meant = answer.end > head.i  # In "NASA's satellite", "Who?" does not ask for the satellite.
    for asked in (t.head for t in question if t.lower_ in ("what", "which") and t.dep_ == "det"):
        known = "NOUN" in lemmas(asked.lemma_) and asked.is_lower and asked.lemma_ not in _VAGUE
        if known and meant and head.pos_ == "PROPN":
            return asked.lemma_
    who = meant and any(t.lower_ in ("who", "whom") for t in question)
    common = head.pos_ == "NOUN" and lexicon.category(head.lemma_) == "person"
    if common or (who and answer.root.ent_type_ == "PERSON"):
        return "person"
    if who:
        return "party"
    if head.ent_type_ in ("GPE", "LOC", "FAC"):
        return "place"
    return "entity" if head.ent_type_ in ("ORG", "PERSON") else "thing"


def _forms(phrase: Phrase, following: str) -> list[str]:
    """The sentences that can hold the phrase. None comes between a pronoun and what it means."""
    pronouns = _PLURAL if phrase.plural else _PERSONAL if phrase.noun == "person" else _SINGULAR
    earlier = {t.lower_ for t in phrase.tokens.doc[: phrase.tokens.start]}
    leads = not earlier & (pronouns | _LINKS) and phrase.noun not in _MEASURES.values()
    trails = pronouns.isdisjoint(following[:20].lower().split()[:1])
    return [*(_BEFORE if leads else ()), *(_AFTER if trails else ())]


def _move(phrase: Phrase, form: str, offset: int) -> list[Edit]:
    """No edit may touch the answer, so the phrase stays and the rest of the sentence goes round."""
    tokens, doc, noun = phrase.tokens, phrase.tokens.doc, phrase.noun
    left, right = doc.text[: tokens.start_char], doc.text[tokens.end_char :]
    that = f"{'those' if phrase.plural else 'that'} {noun}"
    past = doc[:].root.tag_ == "VBD" or any(t.tag_ == "VBD" for t in doc[:].root.lefts)
    be = form_of_be(past, phrase.plural)
    opening, _, closing = form.partition("{}")
    opening = opening.format(That=capitalise(that), that=that, noun=noun, be=be)
    if form in _BEFORE:
        closing += f" {capitalise(left + that + right)}"
    else:
        some = f"{'' if phrase.plural else 'a '}certain {noun}"
        opening = f"{capitalise(left + some + right)} {opening}"
    return [
        Edit(offset, offset + tokens.start_char, opening, rewording=True),
        Edit(offset + tokens.end_char, offset + len(doc.text), closing, rewording=True),
    ]
