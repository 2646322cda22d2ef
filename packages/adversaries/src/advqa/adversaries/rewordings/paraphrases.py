"""The same question in other words and other constructions.

A reader leans on the words that a question shares with the answer's sentence, so those change
first. Where it can, one gives way to a word from elsewhere in the passage (Gan and Ng 2019).
"""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from spacy.tokens import Doc

from advqa.adversaries.language.grammar import MOTION, NEGATIONS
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
from advqa.adversaries.skip import Skip
from advqa.core import Example

DRAWS = 24
ADMITTING = 4  # Of so many variants, the last is an admission.
MIN_SIMILARITY = 0.9
# The chances that a draw changes a word that the answer's sentence has, another word, the
# wh-phrase, and the construction.
SHARED, UNSHARED, ASKING, REBUILT = 0.9, 0.6, 0.6, 0.7


@dataclass(frozen=True, slots=True)
class Paraphraser:
    """`model` is the seq2seq paraphraser, if one is set, and `prompt` what it is given."""

    parse: Parser
    vectors: Vectors
    model: Callable[[str], list[str]] | None
    prompt: str

    def paraphrase(self, example: Example, number: int, rng: random.Random) -> str:
        """The different ones that `rng` draws, with admissions among them. Late ones repeat."""
        question = self.parse(question_text(example))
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
        asking = _other_wh(frame) if frame else None
        generated = self._generated(frame) if frame else []
        for draw in range(DRAWS):
            yield from generated[draw : draw + 1]
            changes: dict[int, str] = {}
            for site in (*sites, *filter(None, [asking])):
                chance = SHARED if thesaurus.is_shared(site, sentence) else UNSHARED
                if site.options and rng.random() < (ASKING if site is asking else chance):
                    changes = _replacing(site, sentence, elsewhere, rng) | changes
            rebuilt = list(constructions(frame, changes, rng)) if frame else []
            if rebuilt and (not changes or rng.random() < REBUILT):
                yield rng.choice(rebuilt)
            elif changes:
                end = last_word(question)
                yield write(question, range(end), changes, question[end:].text.strip()[:1] or "?")

    def _generated(self, frame: Frame) -> list[str]:
        """The model's paraphrases that ask the same."""
        question = frame.doc.text
        texts = self.model(self.prompt.replace("{question}", question)) if self.model else []
        if self.vectors.width:
            texts = [t for t in texts if self.vectors.similarity(question, t) >= MIN_SIMILARITY]
        return [t for t in texts if t.endswith("?") and asks_the_same(frame, self.parse(t))]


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


def _other_wh(frame: Frame) -> Site | None:
    """ "When" becomes "at what point", and "how many" "what number of"."""
    doc, start = frame.doc, frame.wh
    span = doc[start : start + 1 + (frame.kind == "count")]
    word, bare = span.text.lower(), len(frame.phrase) == len(span)
    options = table("question_words.txt").get(word, ())
    if word in ("what", "which", "how many"):
        fits = not bare and frame.head is not None and doc[span.end].lower_ not in ("of", "more")
    else:
        last = doc[frame.before[-1]].lemma_ if frame.before else ""
        fits = bare and frame.role == "adjunct" and not frame.preposition
        fits = fits and not (word == "how" and frame.asks_how_to)
        fits = fits and (word != "where" or last not in MOTION | {"come", "get"})
    return Site(span, options) if fits and options else None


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
