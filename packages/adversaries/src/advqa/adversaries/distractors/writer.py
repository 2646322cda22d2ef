"""The distractor of AddSent (Jia & Liang 2017) and AddSentDiverse (Wang & Bansal 2018)."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from spacy.tokens import Doc, Span

from advqa.adversaries.distractors.alteration import Alterer
from advqa.adversaries.distractors.fakes import Faker, lost_article
from advqa.adversaries.distractors.statements import Filler, Shape, statements
from advqa.adversaries.distractors.substitutes import Substitutes
from advqa.adversaries.distractors.surroundings import Surroundings, answer_words, mentions
from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import FINITE, is_base_verb, same_stem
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
NONSENSE = 1.75  # Above it, both its answer and its change come from poor sources.
FLUENT = 0.5  # A candidate with no more strain than this needs no rival.
MIN_MISSING_PHRASES = 2
NO_STATEMENT = "the answer fits no statement"
_CONTENT = ("NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM")


@dataclass(frozen=True, slots=True)
class Distractor:
    text: str
    strain: float


class Writer:
    def __init__(self, parser: Parser, vectors: Vectors, antonyms: Path | None) -> None:
        self._parse, self._vectors = parser, vectors
        self._antonyms = lexicon.read_antonyms(antonyms) if antonyms else {}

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
        around = Surroundings(example, self._parse)
        frame = analyse(self._parse(as_answered(question_text(example), around.near)))
        original, gold = frame.doc, None
        if example.answers:
            offset, sentence = answer_text(example)
            original = self._parse(sentence)
            gold = answer_tokens(original, offset, example.answers[0])
        text = " ".join(example.gold_texts[0].split()) if example.gold_texts else ""
        faker = Faker(frame, gold, text, around, self._vectors, rng)
        made: list[Distractor] = []

        def candidate(changes: int) -> Distractor:
            new = Substitutes(around, rng, self._antonyms, " ".join(d.text for d in made).lower())
            answer = _true_answer(example, frame, gold) if true_answer else _fake(faker, new)
            new.written += f" {answer.text.lower()}"
            return _stated(Alterer(frame, new, self._vectors, alone), answer, original, changes)

        for _ in range(count):
            made.append(_most_fluent(candidate))
        return [distractor.text for distractor in made]


def _most_fluent(candidate: Callable[[int], Distractor]) -> Distractor:
    """The least strained of a few candidates. After a failure, two changes are asked for."""
    found: list[Distractor] = []
    failures: list[Skip] = []
    for _ in range(CANDIDATES):
        try:
            found.append(candidate(2 if failures else 1))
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


def _stated(alterer: Alterer, answer: Filler, original: Doc, changes: int) -> Distractor:
    """The first statement of the answer in which enough can be changed."""
    frame, failure = alterer.frame, Skip(NO_STATEMENT)
    for statement in statements(frame, answer, alterer.new.rng):
        kept = {piece for piece in statement.pieces if isinstance(piece, int)}
        try:
            change, scope = alterer.alter(kept, changes)
        except Skip as skip:
            failure = skip
            continue
        text = frame.write([scope, *statement.pieces], statement.changes | change.texts)
        if answer.verbatim not in text:
            continue
        if _differs(text, original):
            return Distractor(text, answer.strain + change.strain)
        failure = Skip("distractor too close to the original")
    raise failure


def _fake(faker: Faker, new: Substitutes) -> Filler:
    """The first that shares nothing with a gold answer, and is no mere echo of the question."""
    around, asked = faker.around, answer_words(faker.frame.doc.text)
    aliases = {name for gold in around.golds for name in lexicon.aliases(gold.removeprefix("the "))}
    for filler in faker.fakes():
        text, own = filler.text, answer_words(filler.text)
        if filler.shape == "number" and len(own) > 1:
            own = set(filter(is_number, own))  # It may keep the unit.
        holds = text in aliases or any(len(g) > 3 and g.lower() in text.lower() for g in aliases)
        if holds or own <= asked or own & around.gold_words or mentions(new.written, text):
            continue
        if filler.borrowed:
            stems = [word for word in around.gold_words | asked if len(word) > 3]
            fresh = not any(same_stem(word, stem) for stem in stems for word in own)
        else:
            small = len(own) == 1 and len(text) < 6 and not text.istitle()
            fresh = small or not mentions(around.known, text)
        if fresh:
            return filler
    raise Skip("no fake answer of the right type")


def _true_answer(example: Example, frame: Frame, gold: Span | None) -> Filler:
    if gold is None:
        raise Skip(NO_SPAN)
    text = example.answers[0].text.strip().removesuffix(".")
    if (
        not text
        or text[-1] in ",;:!?"
        or re.search(r"[.!?] [A-Z]\w+ [a-z]|\n", text)
        or text.count('"') % 2
        or text.count("(") != text.count(")")
        or (frame.kind == "count" and text.lower() in ("one", "1"))
    ):
        raise Skip(NO_STATEMENT)
    own = [t for t in gold if t.dep_ not in ("relcl", "acl", "amod", "advcl")]
    shape: Shape = "noun"
    told = gold[0].tag_ == "VB" or frame.asks_how_to
    if told and is_base_verb(gold[0].lower_):
        shape = "verb"
    elif gold[0].tag_ in FINITE and gold[0] in own:
        raise Skip(NO_STATEMENT)
    elif any(t.tag_ in FINITE for t in own):
        shape = "clause"
    elif any(t.like_num or t.text[0].isdigit() for t in gold) and gold.root.pos_ != "PROPN":
        shape = "number"
    elif gold.root.pos_ == "PROPN":
        shape = "name"
    elif gold.root.pos_ in ("ADJ", "ADV"):
        shape = "adjective"
    plural = gold.root.tag_ in ("NNS", "NNPS") or " and " in text
    nominal = shape in ("name", "noun", "number") and frame.kind not in ("count", "amount")
    opener = lost_article(gold) if nominal else ""
    return Filler(f"{opener} {text}".strip(), shape, plural, verbatim=text)


def _differs(distractor: str, original: Doc) -> bool:
    """The semantic difference check: content phrases of the original that the distractor lacks."""
    text = distractor.lower()
    phrases = [[entity.text] for entity in original.ents]
    phrases += [[t.text, t.lemma_] for t in original if t.pos_ in _CONTENT and not t.ent_type_]
    missing = {forms[0] for forms in phrases if not any(mentions(text, form) for form in forms)}
    return len(missing) >= MIN_MISSING_PHRASES
