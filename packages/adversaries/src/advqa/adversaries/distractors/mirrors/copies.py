"""A copy of the answer's sentence that speaks of something else, and gives another answer.

The copy is valid only if the question does not fit it. So it must change what the question names:
its subject where the question is about that, and else other words that the two share.
"""

import random
import re
from collections.abc import Iterator, Sequence
from functools import partial

from spacy.tokens import Span, Token

from advqa.adversaries.distractors.fakes import answer_words, mentions
from advqa.adversaries.distractors.mirrors.substitutes import Sources, Substitutes
from advqa.adversaries.distractors.mirrors.topics import DECISIVE, HALF, topic_weights
from advqa.adversaries.distractors.mirrors.trimming import brackets, needless
from advqa.adversaries.distractors.renaming import Texts
from advqa.adversaries.distractors.surroundings import Surroundings
from advqa.adversaries.language.grammar import agree, article, capitalise
from advqa.adversaries.language.lexicon import aliases, everyday, name_class
from advqa.adversaries.language.parsing import Parser
from advqa.adversaries.language.passages import question_text
from advqa.adversaries.language.tables import stock, word_class
from advqa.adversaries.language.tokens import answer_tokens
from advqa.adversaries.skip import NO_SPAN, Skip
from advqa.core import Example

_Change = tuple[Texts, float]
"""New texts, and how surely they change what the sentence is about."""

MAX_STEPS = 5  # In the parse, from the answer: a word further off is about something else.
_WRITER = word_class("word for the writer")
_THEY = {"i": "they", "me": "them", "my": "their", "mine": "theirs", "myself": "themselves"}
_THEY |= {"we": "they", "us": "them", "our": "their", "ours": "theirs", "ourselves": "themselves"}
_UNCONTRACTED = {"'m": "are", "'re": "are", "'ve": "have", "'ll": "will"}
_MARKS = re.compile(r"[*`|<>\[\]]")
_FOOTNOTE = re.compile(r"(?<=[.,;:])\[[\w ]{1,20}\]")
_EARLIER = re.compile(
    r"(?i)\b(?:old|older|previous\w*|earlier|former\w*|other|before|last|first)\b"
)
_SOFTWARE = re.compile(r"(?i)\b(?:app|click|select|open|settings|account|file|run|install|sign)")
_SHOPPING = re.compile(
    r"(?i)\b(?:bought|buy|purchas|order|product|price|brand|quality|item|model|works|clean|easy)"
)


class Mirror:
    def __init__(self, parser: Parser, sources: Sources) -> None:
        self._parse, self._sources = parser, sources

    def write(self, example: Example, offset: int, text: str, rng: random.Random) -> str:
        """The copy, with its markup, of the sentence at `offset`. `text` is that without any."""
        original = example.context[offset : offset + len(text)]
        doc, question = self._parse(text), self._parse(question_text(example))
        if not (gold := answer_tokens(doc, offset, example.answers[0])):
            raise Skip(NO_SPAN)
        golds = {*example.gold_texts, *(answer.text for answer in example.answers)}
        known = f"{example.context} {example.question}".lower()
        gold_words = set().union(*map(answer_words, golds))
        around = Surroundings(example, self._parse)
        marked = around.marked

        def is_new(new: str) -> bool:
            # "3" starts a word of most passages, so a number is looked for whole.
            whole = rf"(?<![\w.,]){re.escape(new.lower())}(?!\w)"
            seen = re.search(whole, known) if new[:1].isdigit() else mentions(known, new)
            return not seen and not gold_words & answer_words(new)

        new = Substitutes(self._sources, around, is_new, rng)
        weights = topic_weights(question)
        texts = _other_answer(gold, golds, weights, new)
        # Taking words from between marks could leave one of a pair.
        cut = set[int]() if original != text else needless(doc, partial(_is_needed, gold, weights))
        weight = 0.0
        for change, worth in _changes(gold, question[:], weights, cut, new, rng):
            if texts.keys().isdisjoint(change):
                texts, weight = texts | change, weight + worth
            if weight >= DECISIVE:
                break
        copy = _rewritten(original, list(doc), _repeated(list(doc), texts) | dict.fromkeys(cut, ""))
        if weight < DECISIVE:
            settings = list(_other_places(question[:], text, weights, new))
            if new.everyday and not _EARLIER.search(example.question):
                settings.append(rng.choice(_openings(around.near, new.help_page)))
            if not settings or "|" in original:
                raise Skip("too little in the sentence can be changed")
            first = next(t for t in doc if t.i not in cut and not t.is_space)
            copy = f"{settings[0]}, {_continued(copy, first)}"
        copy = copy if marked else _FOOTNOTE.sub("", copy)
        if marked and _MARKS.findall(copy) != _MARKS.findall(original):
            raise Skip("the copy would break the sentence's markup")
        if any(re.search(rf"(?i)(?<!\w){re.escape(g.strip(' .,'))}(?!\w)", copy) for g in golds):
            raise Skip("the copy would still hold the answer")
        return copy


def _other_answer(
    gold: Span, golds: set[str], weights: dict[str, float], new: Substitutes
) -> Texts:
    """The shortest of the accepted answers change first, as each longer one changes with them."""
    doc, texts = gold.doc, Texts()
    inner = [m.span() for g in sorted(golds) if (m := re.search(re.escape(g), doc.text))]
    spans = filter(None, (doc.char_span(*span, alignment_mode="expand") for span in inner))
    for span in sorted([*spans, gold], key=len):
        if not any(token.i in texts for token in span):
            texts |= new.answer(span, lambda token: token.lemma_.lower() in weights)
    if not any(token.i in texts for token in gold):
        raise Skip("no other answer fits the sentence")
    return texts


def _is_needed(gold: Span, weights: dict[str, float], token: Token) -> bool:
    return token in gold or weights.get(token.lower_, 0) > 0


def _openings(text: str, help_page: bool) -> Sequence[str]:
    if help_page:
        return stock("other edition" if _SOFTWARE.search(text) else "other policy")
    return stock("other model" if _SHOPPING.search(text) else "other occasion")


def _continued(copy: str, first: Token) -> str:
    """The copy as it reads after an opening phrase."""
    if first.pos_ == "CCONJ":
        return re.sub(r"^\w+,? ", "", copy)
    common = first.pos_ != "PROPN" and re.match(r"(?!I\b)[A-Z](?![A-Z])", copy)
    return copy[0].lower() + copy[1:] if common else copy


def _changes(
    gold: Span,
    question: Span,
    weights: dict[str, float],
    cut: set[int],
    new: Substitutes,
    rng: random.Random,
) -> Iterator[_Change]:
    """The subject, then the names that the question has, then its other words; each on demand."""
    doc, fixed = gold.doc, cut | set(range(gold.start, gold.end))
    fixed |= {at for run in brackets(doc) if gold.start not in run for at in run}

    def weight(tokens: Sequence[Token] | Span) -> float:
        return max(weights.get(key, 0) for t in tokens for key in (t.lower_, t.lemma_.lower()))

    clause = [gold.root, *gold.root.ancestors]
    subjects = (c for t in clause for c in t.children if c.dep_ in ("nsubj", "nsubjpass"))
    subject = next((t for t in subjects if t.tag_ not in ("WDT", "WP") and t.i not in fixed), None)
    if subject is not None:
        yield from _another_subject(subject, question, weights, new, rng)
    names = new.names(doc[:], fixed)
    # Of several names, the one nearest to the answer in the parse is most surely what it is about.
    for name in sorted(
        names, key=lambda n: (subject not in (*n, n.root.head), len(_path(n, gold)))
    ):
        if weight(name) and (texts := new.name(name)):
            yield texts, weight([doc[at] for at in texts])
    fixed |= {token.i for name in names for token in name}
    shared = [t for t in doc if t.i not in fixed and weight([t]) and t.pos_ != "VERB"]
    definite = {t.head.lemma_ for t in question if t.lower_ in ("the", "this", "these")}
    for token in sorted(shared, key=lambda t: len(_path(doc[t.i : t.i + 1], gold)) + rng.random()):
        between = _path(doc[token.i : token.i + 1], gold)
        if len(between) > MAX_STEPS or any(t.dep_ == "conj" and t.tag_[0] == "V" for t in between):
            continue
        listed = new.help_page and f"NOUN {token.lemma_.lower()}" in everyday()
        particular = token.pos_ == "NOUN" and token.lemma_ in definite and not listed
        if particular and (texts := new.determiner(token)):
            yield texts, weight([token])
        elif text := new.opposite(token):
            # Another date for a named event, or a word on a name, only contradicts the passage.
            doubtful = token.like_num or token.head.pos_ == "PROPN"
            yield {token.i: text}, HALF if doubtful else weight([token])


def _path(first: Span, second: Span) -> set[Token]:
    """The words between two in the parse, up to the one on which both hang."""
    one, other = ({span.root, *span.root.ancestors} for span in (first, second))
    return one ^ other


def _another_subject(
    subject: Token, question: Span, weights: dict[str, float], new: Substitutes, rng: random.Random
) -> Iterator[_Change]:
    """A pronoun gives way to someone else, since in a copy it would still mean the same one."""
    doc = subject.doc
    if subject.lower_ in ("i", "we"):
        texts = {t.i: _THEY[t.lower_] for t in doc if t.lower_ in _THEY}
        first = doc[min(texts)]
        if first.lower_ not in ("i", "we") or not any(t.lower_ in _WRITER for t in question):
            return
        for token in (t for t in doc[1:] if t.nbor(-1).lower_ in ("i", "we")):
            perfect = token.head.tag_ in ("VBN", "VBD")
            said = _UNCONTRACTED | {"'d": "had" if perfect else "would"}
            if whole := said.get(token.lower_.replace("’", "'")):
                texts[token.i] = f" {whole}"
        for verb in (t for t in doc if t.lower_ in ("am", "was")):
            owner = verb if verb.dep_ not in ("aux", "auxpass") else verb.head
            if any(child.lower_ == "i" for child in owner.children):
                texts[verb.i] = agree(verb, plural=True)
        yield texts | {first.i: rng.choice(stock("other people"))}, DECISIVE
    elif subject.lower_ in ("he", "she", "it", "they") and subject.head.lemma_ != "seem":
        for name, other in _unsaid_names(question, doc.text, weights, new):
            human = subject.lower_ in ("he", "she")
            if name.root.dep_.startswith("nsubj") or (human and name.root.ent_type_ == "PERSON"):
                yield {subject.i: other}, DECISIVE
    for owner in (t for t in subject.lefts if t.lower_ in ("his", "her")):
        for name, other in _unsaid_names(question, doc.text, weights, new):
            if name.root.ent_type_ == "PERSON":
                yield {owner.i: f"{other}'s"}, DECISIVE


def _other_places(
    question: Span, sentence: str, weights: dict[str, float], new: Substitutes
) -> Iterator[str]:
    """Openings such as "In Leeds", for a sentence that leaves unsaid what it is about."""
    for name, other in _unsaid_names(question, sentence, weights, new):
        lead = question.doc[max(0, name.start - 1)].lower_
        if name.root.ent_type_ == "GPE" and (lead == "in" or name_class(name.text)):
            yield f"In {other}"
        elif new.everyday and name.root.ent_type_ != "PERSON":
            yield f"With {other}"
        elif other.startswith("the ") and name.root.ent_type_ in ("ORG", "FAC", "EVENT"):
            yield f"In {other}"
        else:
            yield f"In the case of {other}"


def _unsaid_names(
    question: Span, sentence: str, weights: dict[str, float], new: Substitutes
) -> Iterator[tuple[Span, str]]:
    """The question's decisive names that the sentence lacks, each with another of its kind."""
    for name in new.names(question):
        forms = {*aliases(name.text), *(token.text[:6] for token in name)}
        if any(mentions(sentence.lower(), form) for form in forms):
            continue
        whole = name.root.dep_ not in ("compound", "amod", "nmod")
        if whole and weights.get(name.root.lower_, 0) >= DECISIVE and (texts := new.name(name)):
            start = name.start - (name.start > 0 and name[0].nbor(-1).lower_ == "the")
            tokens = question[start : name.end]
            other = "".join(texts.get(t.i, t.text) + t.whitespace_ for t in tokens)
            yield name, re.sub("^The ", "the ", " ".join(other.split()))


def _repeated(tokens: Sequence[Token], texts: Texts) -> Texts:
    """A word that occurs twice changes twice."""
    common = (tokens[at] for at in texts if tokens[at].pos_ in ("NOUN", "ADJ", "NUM"))
    again = {token.text: texts[token.i] for token in common}
    return {t.i: again[t.text] for t in tokens if again.get(t.text)} | texts


def _rewritten(original: str, tokens: Sequence[Token], texts: Texts) -> str:
    """`original` has the tokens at their offsets, and its markup between them."""
    copy, cursor = "", 0
    for index, text in sorted(texts.items()):
        token = tokens[index]
        copy += original[cursor : token.idx]
        cursor = token.idx + len(token)
        if not text:
            copy = copy.removesuffix(" ")
            continue
        if old := re.search(r"\b([Aa])n?( \W*)$", copy):
            copy = copy[: old.start()] + old[1] + article(text.split()[0])[1:] + old[2]
        copy += text if re.search(r"\w", copy) or not token.text[0].isupper() else capitalise(text)
    copy = (copy + original[cursor:]).strip()
    return capitalise(copy) if original[:1].isupper() else copy
