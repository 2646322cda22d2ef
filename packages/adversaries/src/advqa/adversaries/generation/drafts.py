"""The questions that a writer gives for passages, each with its fault if it has one on its face."""

import re
from collections.abc import Iterable, Sequence, Set

from spacy.tokens import Doc, Token

from advqa.adversaries.generation.answers import Target, pick_targets, prose, tells
from advqa.adversaries.generation.recipe import NO_QUESTION, Draft, Recipe
from advqa.adversaries.generation.writer import Writer
from advqa.adversaries.language.parsing import load_parser
from advqa.core.seeding import generator

# A question may bring these without leaving its passage.
_ASKING = (
    "author writer narrator speaker reviewer person people user customer product item happen need "
    "long kind type way think use like reason cost size color colour time year describe"
)
_EXAM = re.compile(r"\b(?:passage|context|text|sentence|question|answer|title|following|likely)\b")


def draft_questions(texts: Sequence[str], recipe: Recipe, writer: Writer) -> list[list[Draft]]:
    parser = load_parser(recipe.pipeline)
    parsed = [{s.start: parser(text[s.start : s.end]) for s in prose(text)} for text in texts]
    chosen = [
        (place, target)
        for place, text in enumerate(texts)
        for target in pick_targets(parsed[place], recipe.per_passage, generator(recipe.seed, text))
    ]
    questions = writer.ask([target for _, target in chosen], recipe.prompt)
    parser.prepare([*questions, *(target.excerpt for _, target in chosen)])
    known = [_stems(word for doc in own.values() for word in doc) for own in parsed]
    drafts: list[list[Draft]] = [[] for _ in texts]
    for (place, target), question in zip(chosen, questions, strict=True):
        problem = fault(parser(question), target, parser(target.excerpt), known[place])
        drafts[place].append((question, target.answer.text, target.answer.start, problem))
    return drafts


def fault(question: Doc, target: Target, excerpt: Doc, known: Set[str]) -> str:
    """Why no reader need see it, or nothing. `known` has the stems of the whole passage.

    A reader finds the one date of a passage whatever it is asked, so its agreement alone would
    keep "When did the sandstones come out?" on a review of saucepans.
    """
    if not question.text.endswith("?"):
        return NO_QUESTION
    at = excerpt.text.rfind(" ".join(target.answer.text.split()))
    inside = range(at, at + len(target.answer.text))
    answer = _stems(word for word in excerpt if word.idx in inside)
    around = _stems(word for word in excerpt if word.idx not in inside)
    asked = _stems(question)
    if 2 * len(asked & answer) > len(answer):
        return "contains its answer"
    invented = asked - around - answer - known - set(map(_stem, _ASKING.split()))
    exam = any(word not in excerpt.text.lower() for word in _EXAM.findall(question.text.lower()))
    misnames = "the name of" in question.text and target.kind != "name"
    if exam or misnames or len(asked & around) < max(1, 2 * len(invented)):
        return "is not about the passage"
    return ""


def _stems(words: Iterable[Token]) -> set[str]:
    return {_stem(word.lemma_) for word in words if tells(word)}


def _stem(lemma: str) -> str:
    """A word that the tagger takes for a name keeps its ending in its lemma."""
    return lemma.lower().removesuffix("s")[:6]
