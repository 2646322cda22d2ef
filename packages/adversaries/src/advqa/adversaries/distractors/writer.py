"""The distractor of AddSent (Jia & Liang 2017) and AddSentDiverse (Wang & Bansal 2018)."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from spacy.tokens import Doc, Span

from advqa.adversaries.distractors.alteration import Alterer
from advqa.adversaries.distractors.fakes import Faker, answer_words, lost_article, mentions
from advqa.adversaries.distractors.pool import Pool
from advqa.adversaries.distractors.statements import Filler, Shape, statements
from advqa.adversaries.distractors.surroundings import Surroundings
from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import FINITE, is_base_verb, is_plural, same_stem
from advqa.adversaries.language.lexicon import read_antonyms
from advqa.adversaries.language.numbers import is_number
from advqa.adversaries.language.parsing import Parser
from advqa.adversaries.language.passages import answer_text, question_text
from advqa.adversaries.language.tokens import answer_tokens
from advqa.adversaries.language.vectors import Vectors
from advqa.adversaries.questions.analysis import analyse
from advqa.adversaries.questions.asker import as_answered
from advqa.adversaries.questions.frame import Frame
from advqa.adversaries.skip import NO_SPAN, Skip
from advqa.core import Example

CANDIDATES = 3
TRIES = 3
NONSENSE = 1.75  # Above it, both its answer and its change come from poor sources.
FLUENT = 0.5  # A candidate with no more strain than this needs no rival.
MIN_MISSING_PHRASES = 2
_CONTENT = ("NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM")


@dataclass(frozen=True, slots=True)
class Target:
    """An example with its parses. `sentence` holds the answer, and `gold` is the answer in it."""

    example: Example
    frame: Frame
    around: Surroundings
    sentence: Doc | None
    gold: Span | None
    true_answer: bool
    alone: bool


@dataclass(frozen=True, slots=True)
class Distractor:
    text: str
    answer: str
    strain: float


class Writer:
    def __init__(
        self, parser: Parser, vectors: Vectors, answers: Sequence[str], antonyms: Path | None
    ) -> None:
        self._parse, self._vectors, self._pool = parser, vectors, Pool(answers, vectors)
        self._antonyms = read_antonyms(antonyms) if antonyms else {}

    def write(
        self,
        example: Example,
        rng: random.Random,
        count: int = 1,
        *,
        true_answer: bool = False,
        alone: bool = False,
    ) -> list[str]:
        """Sentences that answer a near question, with a fake answer or the true one's text.

        No two share their answer or their changes. One that will stand `alone`, with no true answer
        to prefer, differs from the question beyond doubt.
        """
        if example.passages and example.accepted and not example.answers:
            raise Skip(NO_SPAN)  # The retriever has missed: there is nothing to distract from.
        target = self._target(example, true_answer, alone)
        made: list[Distractor] = []
        for _ in range(count):
            made.append(self._most_fluent(target, rng, made))
        return [distractor.text for distractor in made]

    def _target(self, example: Example, true_answer: bool, alone: bool) -> Target:
        around = Surroundings(example, self._parse)
        frame = analyse(self._parse(as_answered(question_text(example), around.near)))
        sentence = gold = None
        if example.answers:
            offset, text = answer_text(example)
            sentence = self._parse(text)
            gold = answer_tokens(sentence, offset, example.answers[0])
        return Target(example, frame, around, sentence, gold, true_answer, alone)

    def _most_fluent(
        self, target: Target, rng: random.Random, earlier: Sequence[Distractor]
    ) -> Distractor:
        """The least strained of a few candidates. After a failure, more is changed."""
        found: list[Distractor] = []
        failures: list[Skip] = []
        while len(found) < CANDIDATES and len(failures) < TRIES:
            try:
                found.append(self._candidate(target, rng, earlier, 1 + bool(failures)))
            except Skip as skip:
                failures.append(skip)
            if found and (failures or found[-1].strain <= FLUENT):
                break
        if not found:
            raise failures[0]
        best = min(found, key=lambda distractor: distractor.strain)
        if best.strain > NONSENSE:
            raise Skip("no distractor makes sense")
        return best

    def _candidate(
        self, target: Target, rng: random.Random, earlier: Sequence[Distractor], changes: int
    ) -> Distractor:
        example, frame, around = target.example, target.frame, target.around
        known = " ".join([example.context, example.question, *(d.text for d in earlier)]).lower()
        golds = {*example.gold_texts, *(answer.text for answer in example.answers)}
        gold_words = set().union(*map(answer_words, golds))
        gold_text = " ".join(example.gold_texts[0].split()) if golds else ""
        asked = answer_words(example.question)

        def is_new(text: str) -> bool:
            return not mentions(known, text) and not gold_words & answer_words(text)

        def is_fake(filler: Filler) -> bool:
            text, own = filler.text, answer_words(filler.text)
            if own <= asked or any(text == d.answer for d in earlier):
                return False
            if filler.shape == "number" and len(own) > 1:
                own = set(filter(is_number, own))  # Its unit may have no equivalent.
            if own & gold_words:
                return False
            if any(len(g) > 3 and g.lower() in text.lower() for g in golds):
                return False
            if filler.borrowed:
                stems = (word for word in gold_words | asked if len(word) > 3)
                return not any(same_stem(word, stem) for stem in stems for word in own)
            if any(text in lexicon.aliases(gold.removeprefix("the ")) for gold in golds):
                return False
            small = len(own) == 1 and len(text) < 6 and not text.istitle()
            return small or not mentions(known, text)

        if target.true_answer:
            answer = _true_answer(target)
        else:
            faker = Faker(frame, target.gold, gold_text, around, self._pool, self._vectors, rng)
            answer = faker.fake(is_fake)
        known += f" {answer.text.lower()}"
        alterer = Alterer(
            frame, around, self._pool, self._vectors, self._antonyms, is_new, rng, target.alone
        )
        failure = Skip("the answer fits no statement")
        for statement in statements(frame, answer, rng):
            kept = {piece for piece in statement.pieces if isinstance(piece, int)}
            try:
                change = alterer.alter(kept, changes)
            except Skip as skip:
                failure = skip
                continue
            pieces = [change.scope, ",", *statement.pieces] if change.scope else statement.pieces
            text = frame.write(pieces, statement.changes | change.texts)
            if target.true_answer and not any(gold.strip() in text for gold in golds):
                continue
            if _differs(text, target.sentence or frame.doc):
                return Distractor(text, answer.text, answer.strain + change.strain)
            failure = Skip("distractor too close to the original")
        raise failure


def _true_answer(target: Target) -> Filler:
    gold = target.gold
    if gold is None:
        raise Skip(NO_SPAN)
    text = target.example.answers[0].text.strip().removesuffix(".")
    if (
        not text
        or text[-1] in ",;:!?"
        or re.search(r"[.!?] [A-Z]\w+ [a-z]|\n", text)
        or text.count('"') % 2
        or text.count("(") != text.count(")")
        or (target.frame.kind == "count" and text.lower() in ("one", "1"))
    ):
        raise Skip("the answer fits no statement")
    own = [t for t in gold if t.dep_ not in ("relcl", "acl", "amod", "advcl")]
    shape: Shape = "noun"
    told = gold[0].tag_ == "VB" or target.frame.asks_how_to
    if told and is_base_verb(gold[0].lower_):
        shape = "verb"
    elif gold[0].tag_ in FINITE and gold[0] in own:
        raise Skip("the answer fits no statement")
    elif any(t.tag_ in FINITE for t in own):
        shape = "clause"
    elif any(t.like_num or t.text[0].isdigit() for t in gold) and gold.root.pos_ != "PROPN":
        shape = "number"
    elif gold.root.pos_ == "PROPN":
        shape = "name"
    elif gold.root.pos_ in ("ADJ", "ADV"):
        shape = "adjective"
    plural = gold.root.tag_ in ("NNS", "NNPS") or " and " in text
    nominal = shape in ("name", "noun", "number") and target.frame.kind not in ("count", "amount")
    if nominal and (word := lost_article(gold)):
        plural = plural or (word == "the" and is_plural(gold.root.text))
        text = f"{word} {text}"
    return Filler(text, shape, plural)


def _differs(distractor: str, original: Doc) -> bool:
    """The semantic difference check: content phrases of the original that the distractor lacks."""
    text = distractor.lower()
    phrases = [[entity.text] for entity in original.ents]
    phrases += [[t.text, t.lemma_] for t in original if t.pos_ in _CONTENT and not t.ent_type_]
    missing = {forms[0] for forms in phrases if not any(mentions(text, form) for form in forms)}
    return len(missing) >= MIN_MISSING_PHRASES
