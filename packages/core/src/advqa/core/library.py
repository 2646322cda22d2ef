"""Finding passages in a user's documents for questions that come without one."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

from advqa.core.documents import read_documents
from advqa.core.example import Example, Span, find_answers, heading_end, join_passages
from advqa.core.load_report import LoadReport
from advqa.core.predictions import Prediction
from advqa.core.retrieval import Retriever, stems
from advqa.core.sentences import sentence_starts

RETRIEVED = 3
COVERED = 0.35  # Of a query's weight. docs/data.md says how it was chosen.
_NOT_FOUND = "answer in no document: scored on the best passages, not trained on"


class Library:
    """The passages of a file or a folder of documents, to be searched by question."""

    def __init__(self, documents: str | Path) -> None:
        self._titles = {passage.text: passage.title for passage in read_documents(documents)}
        self._retriever = Retriever(list(self._titles), stems)
        self._letters = {text: _letters(text) for text in self._titles}

    def search(self, question: str) -> list[str]:
        """The best few passages. Where none shares a word with the question, one that is empty."""
        best = islice(self._retriever.search(question), RETRIEVED)
        return [text for text in best if self._retriever.coverage(question, text)] or [""]

    def settle(self, question: str, passages: Sequence[str], answer: Prediction) -> Prediction:
        """The best-matching sentence in place of "no answer", if its passage covers the question.

        A reader that can abstain declines most search queries, which ask for no one span.
        """
        if answer.text or not answer.candidates:
            return answer
        best = answer.candidates[0]
        passage, covered = passages[best.passage or 0], partial(self._retriever.coverage, question)
        if covered(passage) < COVERED:
            return answer
        body = heading_end(passage)
        starts = [body + start for start in sentence_starts(passage[body:])]
        start, end = max(
            pairwise((*starts, len(passage))),
            key=lambda at: (covered(passage[at[0] : at[1]]), at[0] <= best.start < at[1]),
        )
        text = passage[start:end].rstrip()
        placed = replace(answer, start=start, end=start + len(text), passage=best.passage)
        return replace(placed, text=text, confidence=None)

    def with_passages(self, example: Example, report: LoadReport) -> Example:
        """The question on the best passage that holds its answer, or else on the best few."""
        if golds := example.gold_texts:
            if found := self._on_its_answer(example, golds):
                return found
            report.note(_NOT_FOUND, f"{example.question!r:.80}", repair=True, every=True)
        context, bounds = join_passages(self.search(example.question))
        return replace(example, context=context, passages=bounds, passage_id="")

    def _on_its_answer(self, example: Example, golds: Sequence[str]) -> Example | None:
        # An answer that was copied from Markdown has marks that its passage has lost.
        unmarked = [re.sub(r"\*\*|`|(?<=\])\(\S+\)|[\[\]]", "", gold) for gold in golds]
        wanted = set(map(_letters, [*golds, *unmarked]))
        for text in self._retriever.search(example.question):
            if not any(map(self._letters[text].__contains__, wanted)):
                continue
            body = Span(heading_end(text), len(text))
            if spans := find_answers(example.question, text, [body], [*golds, *unmarked]):
                accepted = tuple(dict.fromkeys([spans[0].text, *golds])) if golds[1:] else ()
                title = example.title or self._titles[text]
                placed = replace(example, context=text, answers=spans, passage_id="")
                return replace(placed, accepted=accepted, title=title)
        return None


def _letters(text: str) -> str:
    """What all spellings of a text share: far quicker to look for than the spellings."""
    return re.sub(r"\W+", "", unicodedata.normalize("NFKD", text).casefold())
