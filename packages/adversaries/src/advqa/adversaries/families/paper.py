"""The six adversaries of Maharana & Bansal (2020): four with a distractor, and two rewordings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from advqa.adversaries.adversary import Adversary, Draft, Traits
from advqa.adversaries.distractors.insertion import insert, remove_answer, require_unasked
from advqa.adversaries.kit import Tool
from advqa.adversaries.language.passages import answer_text, question_text
from advqa.adversaries.tools import LANGUAGE_MODEL, PARAPHRASER, PARSER, VECTORS, WRITER

Write = Callable[[Draft], None]


def add_sentences(draft: Draft, *, several: bool = False, true_answer: bool = False) -> None:
    """Each has a fake answer (Jia & Liang 2017; Wang & Bansal 2018), or the true one's text."""
    settings = draft.kit.settings
    count = settings.k if several else 1
    texts = draft.kit[WRITER].write(draft.example, draft.rng, count, true_answer=true_answer)
    draft.edits += insert(draft.example, texts, settings.position, draft.rng)


def invalidate_answer(draft: Draft) -> None:
    """A distractor in place of the answer's sentence."""
    rest = remove_answer(draft.example, "")  # Where the answer would stay, nothing is written.
    question = draft.kit[PARSER](question_text(draft.example))
    asked = [t.text for t in question if t.text[0].isalnum() and not t.is_stop]
    require_unasked(draft.example, rest, asked)
    (text,) = draft.kit[WRITER].write(draft.example, draft.rng, alone=True)
    draft.example = remove_answer(draft.example, text)


def perturb_answer(draft: Draft) -> None:
    """Variant 0 has the paper's synonyms. The next ones move the answer, while ways last."""
    from advqa.adversaries.rewordings.references import moves  # Both import spaCy.
    from advqa.adversaries.rewordings.synonyms import reword

    parse, (offset, text) = draft.kit[PARSER], answer_text(draft.example)
    sentence = parse(text)
    # No draw is keyed by the combination, so that all of them share the language model's work.
    if draft.number:
        ways = moves(draft.example, sentence, offset, parse(question_text(draft.clean)))
        draft.generator("perturb-answer").shuffle(ways)
        if draft.number <= len(ways):
            draft.edits += ways[draft.number - 1]
            return
    rng = draft.generator("perturb-answer", draft.number) if draft.number else None
    vectors, scores = draft.kit[VECTORS], draft.kit[LANGUAGE_MODEL].scores
    draft.edits += reword(draft.example, sentence, offset, vectors, scores, rng)


def perturb_question(draft: Draft) -> None:
    rng = draft.generator(draft.adversary)
    question = draft.kit[PARAPHRASER].paraphrase(draft.example, draft.number, rng)
    draft.example = replace(draft.example, question=question)


def _distracting(name: str, write: Write, *settings: str, **traits: Any) -> Adversary:
    """All share the writer of distractors, and so its version."""
    described = Traits(name, ("passage",), **traits)
    return Adversary(name, "7", described, write, (PARSER, VECTORS, WRITER), settings)


def _rewording(name: str, write: Write, tool: Tool[Any], **traits: Any) -> Adversary:
    """Both share the thesaurus, and so its version."""
    described = Traits("rewording", rewords=True, **traits)
    return Adversary(name, "6", described, write, (PARSER, VECTORS, tool))


_SPAN = ("english", "label", "span")
PAPER = (
    _distracting("add-sent", add_sentences, "position"),
    _distracting("add-k-sent", partial(add_sentences, several=True), "position", "k"),
    _distracting(
        "add-answer-position", partial(add_sentences, true_answer=True), "position", needs=_SPAN
    ),
    _distracting("invalidate-answer", invalidate_answer, changes_label=True, needs=_SPAN),
    _rewording("perturb-answer", perturb_answer, LANGUAGE_MODEL, edits=("passage",), needs=_SPAN),
    _rewording("perturb-question", perturb_question, PARAPHRASER, edits=("question",)),
)
