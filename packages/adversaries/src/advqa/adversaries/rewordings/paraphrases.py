"""The same question in other words and other constructions.

A reader leans on the words that a question shares with the answer's sentence, so those change
first. Where it can, one gives way to a word from elsewhere in the passage (Gan and Ng 2019).
"""

import random
import re
from collections.abc import Iterator
from functools import cache

from spacy.tokens import Doc

from advqa.adversaries.language.grammar import MOTION, NEGATIONS, words
from advqa.adversaries.language.lexicon import name_class
from advqa.adversaries.language.markup import fixed_pieces
from advqa.adversaries.language.parsing import Parser
from advqa.adversaries.language.passages import answer_text, question_text
from advqa.adversaries.language.tables import table
from advqa.adversaries.language.vectors import Vectors
from advqa.adversaries.questions.analysis import analyse
from advqa.adversaries.questions.frame import Frame, last_word, write
from advqa.adversaries.rewordings import thesaurus
from advqa.adversaries.rewordings.constructions import admissions, constructions
from advqa.adversaries.rewordings.thesaurus import Site
from advqa.adversaries.settings import AdversarySettings
from advqa.adversaries.skip import Skip
from advqa.core import Example

DRAWS = 24
ADMITTING = 4  # Of so many variants, the last is an admission.
MIN_SIMILARITY = 0.9
# The chances that a draw changes a word that the answer's sentence has, another word, the
# wh-phrase, and the construction.
SHARED, UNSHARED, ASKING, REBUILT = 0.9, 0.6, 0.6, 0.7
_OWNED = words("NN NNS JJ JJS")


class Paraphraser:
    def __init__(self, parser: Parser, vectors: Vectors, settings: AdversarySettings) -> None:
        self._parse, self._vectors, self._settings = parser, vectors, settings
        self._generated = cache(self._generate)  # Each variant of a question asks again.

    def paraphrase(self, example: Example, number: int, rng: random.Random) -> str:
        """The different ones that `rng` draws, with admissions among them. Late ones repeat."""
        question = self._parse(question_text(example))
        fixed, found = fixed_pieces(question.text), {_letters(question.text): question.text}
        try:
            frame = analyse(question)
        except Skip:
            frame = None
        admitted = [t for t in (admissions(frame) if frame else ()) if all(p in t for p in fixed)]
        turn, place = divmod(number, ADMITTING)
        if admitted and place == ADMITTING - 1:
            return admitted[(rng.randrange(len(admitted)) + turn) % len(admitted)]
        number -= turn if admitted else 0
        for text in self._drawn(example, question, frame, rng):
            if all(piece in text for piece in fixed):
                found.setdefault(_letters(text), text)
            if len(found) > number + 1:
                break
        if len(found) == 1:
            raise Skip("no other wording fits")
        return list(found.values())[1 + number % (len(found) - 1)]

    def _drawn(
        self, example: Example, question: Doc, frame: Frame | None, rng: random.Random
    ) -> Iterator[str]:
        """A question that cannot be taken apart still gets other words."""
        sentence = answer_text(example)[1].lower() if example.answers else ""
        elsewhere = _words(example.context) - _words(sentence)
        golds = {word for gold in example.gold_texts for word in _words(gold)}
        sites = [
            # The question must neither give the answer away nor lose one that it offers.
            Site(site.span, tuple(o for o in site.options if o.lower() not in golds))
            for site in thesaurus.sites(question, _transitive(frame) if frame else None)
            if site.span.text.lower() not in golds
        ]
        asking = _other_wh(frame, _names_a_person(example)) if frame else None
        generated = self._generated(question.text) if frame else []
        for draw in range(DRAWS):
            yield from generated[draw : draw + 1]
            changes: dict[int, str] = {}
            for site in (*sites, *filter(None, [asking])):
                chance = SHARED if thesaurus.is_shared(site, sentence) else UNSHARED
                if site.options and rng.random() < (ASKING if site is asking else chance):
                    changes = _replacing(site, sentence, elsewhere, rng) | changes
            changes = _turned_owner(question, changes) if rng.random() < 0.5 else changes
            rebuilt = list(constructions(frame, changes, rng)) if frame else []
            if rebuilt and (not changes or rng.random() < REBUILT):
                yield rng.choice(rebuilt)
            elif changes:
                end = last_word(question)
                yield write(question, range(end), changes, question[end:].text.strip()[:1] or "?")

    def _generate(self, question: str) -> list[str]:
        """The seq2seq model's paraphrases that ask the same, if one is set."""
        if not self._settings.paraphraser:
            return []
        from advqa.adversaries.rewordings.neural import load_paraphraser  # Imports torch.

        prompt = self._settings.paraphraser_prompt.replace("{question}", question)
        beams = load_paraphraser(self._settings.paraphraser).generate(prompt)
        texts = [" ".join(beam.split()) for beam in beams]
        if self._vectors.width:
            texts = [t for t in texts if self._vectors.similarity(question, t) >= MIN_SIMILARITY]
        frame = analyse(self._parse(question))
        return [t for t in texts if t.endswith("?") and asks_the_same(frame, self._parse(t))]


def _names_a_person(example: Example) -> bool:
    text = example.gold_texts[0].split() if example.gold_texts else []
    return 1 < len(text) < 4 and "and" not in text and name_class(text[0]) in ("man", "woman")


def _transitive(frame: Frame) -> int | None:
    """The verb whose object is asked for."""
    direct = frame.role == "object" and not frame.stranded and frame.before[-1] == frame.verb
    return frame.verb if direct and frame.kind != "action" else None


def _replacing(
    site: Site, sentence: str, elsewhere: set[str], rng: random.Random
) -> dict[int, str]:
    """Never by a word of the answer's sentence, unless there is no other."""
    fresh = [option for option in site.options if option.lower() not in sentence] or site.options
    luring = [option for option in fresh if option.lower() in elsewhere]
    text = rng.choice(luring if luring and rng.random() < 0.7 else fresh)
    return dict.fromkeys(range(site.span.start, site.span.end), "") | {site.span.start: text}


def _other_wh(frame: Frame, person: bool) -> Site | None:
    """ "When" becomes "at what point", and "how many" "what number of"."""
    doc, start = frame.doc, frame.wh
    span = doc[start : start + 1 + (frame.kind == "count")]
    word, bare = span.text.lower(), len(frame.phrase) == len(span)
    options = table("question_words.txt").get(word, ())
    if word in ("what", "which", "how many"):
        fits = not bare and frame.head is not None and doc[span.end].lower_ not in ("of", "more")
    elif word == "who":
        fits = bare and person and frame.role != "complement"
    else:
        last = doc[frame.before[-1]].lemma_ if frame.before else ""
        fits = bare and frame.role == "adjunct" and not frame.preposition
        fits = fits and not (word == "how" and frame.asks_how_to)
        fits = fits and (word != "where" or last not in MOTION | {"come", "get"})
    return Site(span, options) if fits and options else None


def _turned_owner(doc: Doc, changes: dict[int, str]) -> dict[int, str]:
    """ "Kenya's literacy rate" becomes "the literacy rate of Kenya"."""
    for mark in (token for token in doc if token.tag_ == "POS"):
        owner, noun = mark.head, mark.head.head
        first, owned = owner.left_edge, doc[mark.i + 1 : noun.i + 1]
        plain = owner.dep_ == "poss" and owned and all(t.tag_ in _OWNED for t in owned)
        asks = any(t.tag_.startswith("W") for t in doc[first.i : mark.i])
        simple = owner.pos_ == "PROPN" and not asks
        ends = not (noun.n_rights or noun.dep_ in ("poss", "compound")) and noun.left_edge == first
        if plain and simple and ends and changes.keys().isdisjoint(range(first.i, mark.i + 1)):
            name = doc[first.i : mark.i].text.replace("The ", "the ")
            turned = dict.fromkeys(range(first.i, mark.i + 1), "") | {first.i: "the"}
            return changes | turned | {noun.i: f"{changes.get(noun.i, noun.text)} of {name}"}
    return changes


def asks_the_same(frame: Frame, candidate: Doc) -> bool:
    """Whether a model's paraphrase keeps names, numbers, negation and the kind of answer."""
    try:
        other = analyse(candidate)
    except Skip:
        return False
    if frame.head is not None and frame.head.lemma_.lower() not in candidate.text.lower():
        return False
    return other.kind == frame.kind and _fixed_words(candidate) == _fixed_words(frame.doc)


def _fixed_words(doc: Doc) -> set[str]:
    fixed = {t.lower_ for t in doc if t.like_num or t.pos_ == "PROPN" or (t.i and t.is_title)}
    return fixed | {"not" for t in doc if t.lower_ in NEGATIONS | {"no", "without"}}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.lower())
