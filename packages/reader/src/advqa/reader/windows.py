"""Cutting a question and its passage into model inputs.

Each context is tokenised once and cut here. The tokenizer's own overflow loses windows in some
versions, and keeps truncation settings that threads would share.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from advqa.core import Answer, Example
from advqa.core.errors import require
from advqa.reader.settings import ReaderSettings
from advqa.reader.shortening import shortened

Ints = NDArray[np.int32]
# Rather too many than too few: a planted sentence that is joined to an honest one goes unseen.
_SENTENCE_END = re.compile(r"""(?:(?<!\b[A-Z])[.!?]|[:\]…؟।])["'”’»)]*\s|[。！？\n]""")


@dataclass(frozen=True, slots=True, eq=False)
class Window:
    """One model input.

    Attributes:
        context_start: The position of the first context token.
        offsets: (context tokens, 2) code points in the context, without surrounding blanks. A
            token that is all blank has an empty range.
        sentences: (context tokens,) the number of each one's sentence in its passage.
        null_index: The position that stands for "no answer here".
        answer: The first and last position of the first gold answer, if all of it is inside.
        passage: The index of the one passage that it holds text of.
    """

    input_ids: Ints
    token_type_ids: NDArray[np.int8]
    context_start: int
    offsets: Ints
    sentences: Ints
    null_index: int
    answer: tuple[int, int] | None
    passage: int = 0

    def __len__(self) -> int:
        return len(self.input_ids)

    @property
    def context(self) -> slice:
        """The positions of the context tokens."""
        return slice(self.context_start, self.context_start + len(self.offsets))

    @property
    def target(self) -> tuple[int, int]:
        """The start and end positions to train toward."""
        return self.answer or (self.null_index, self.null_index)


class Windower:
    """Cuts examples into windows for one tokenizer. Safe to share between threads.

    Attributes:
        input_names: The inputs that the model takes; by default those that the tokenizer lists.
    """

    def __init__(
        self, tokenizer: Any, settings: ReaderSettings, input_names: Sequence[str] | None = None
    ) -> None:
        self.input_names = tuple(input_names or tokenizer.model_input_names)
        self._settings = settings
        self._pad_id = tokenizer.pad_token_id or 0
        original = tokenizer.backend_tokenizer
        self._backend = type(original).from_str(original.to_str())
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # "[SEP]" in a passage is text.
        self._cls_id = tokenizer.cls_token_id
        # Models that pad on the left are fine-tuned with the context first.
        self._context_slot = 0 if tokenizer.padding_side == "left" else 1
        self._template = self._pair_template()
        self._specials = len(self._template) - 2
        room = settings.max_length - settings.max_question_tokens - self._specials
        require(
            room > settings.overlap,
            f"reader.max_length={settings.max_length} leaves {room} context tokens beside a "
            f"question of reader.max_question_tokens={settings.max_question_tokens}, which must "
            f"be more than reader.overlap={settings.overlap}",
        )
        self._context = lru_cache(maxsize=32)(self._tokenise)

    def size(self, text: str) -> int:
        """The number of its tokens."""
        return len(self._backend.encode(text, add_special_tokens=False))

    def question(self, example: Example) -> str:
        """The question that its windows hold: shortened, if it has over `max_question_tokens`."""
        room = self._settings.max_question_tokens
        if self.size(example.question.strip()) <= room:
            return example.question
        return shortened(example.question, example.context, room, self.size)

    def cut(self, example: Example) -> Iterator[Window]:
        """At least one window; every context token is in some window.

        Passages are cut one by one, in the order of their text and without repeats, so that the
        order in which they were given changes nothing.
        """
        asked = self.question(example)
        whole = self._backend.encode(asked.strip(), add_special_tokens=False).ids
        question = np.array(whole[: self._settings.max_question_tokens], dtype=np.int32)
        room = self._settings.max_length - len(question) - self._specials
        overlap = self._settings.overlap
        texts = example.passage_texts
        shifts = [bound.start for bound in example.passages] or [0]
        home = example.passage_at(example.answers[0].start) if example.answers else None
        for text in sorted(set(texts)):
            passage = texts.index(text)
            ids, offsets, sentences = self._context(text)
            gold = None
            if home is not None and texts[home] == text:
                gold = _covering_tokens(example.answers[0], offsets + shifts[home])
            if shifts[passage]:
                offsets = offsets + shifts[passage]
            for first in range(0, max(len(ids) - overlap, 1), room - overlap):
                last = min(first + room, len(ids))
                tokens, types, start, null = self._assemble(question, ids[first:last])
                answer = None
                if gold and first <= gold[0] and gold[1] < last:
                    answer = (gold[0] - first + start, gold[1] - first + start)
                places = offsets[first:last], sentences[first:last]
                yield Window(tokens, types, start, *places, null, answer, passage)

    def pad(self, windows: Sequence[Window]) -> dict[str, NDArray[np.int64]]:
        """The model's keyword arguments, each (windows, length), padded on the right."""
        shape = (len(windows), max(map(len, windows)))
        arrays = {
            "input_ids": np.full(shape, self._pad_id, dtype=np.int64),
            "attention_mask": np.zeros(shape, dtype=np.int64),
            "token_type_ids": np.zeros(shape, dtype=np.int64),
        }
        for row, window in enumerate(windows):
            arrays["input_ids"][row, : len(window)] = window.input_ids
            arrays["attention_mask"][row, : len(window)] = 1
            arrays["token_type_ids"][row, : len(window)] = window.token_type_ids
        if "token_type_ids" not in self.input_names:
            del arrays["token_type_ids"]
        return arrays

    def _pair_template(self) -> list[tuple[int | None, int, int]]:
        """(sequence or None for a special token, token id, type id), one entry a sequence."""
        pair = self._backend.encode("a", "b")
        template: list[tuple[int | None, int, int]] = []
        for entry in zip(pair.sequence_ids, pair.ids, pair.type_ids, strict=True):
            if entry[0] is None or not template or template[-1][0] != entry[0]:
                template.append(entry)
        return template

    def _assemble(self, question: Ints, context: Ints) -> tuple[Ints, NDArray[np.int8], int, int]:
        parts: list[Ints] = []
        position = context_start = null_index = 0
        for sequence, token_id, _ in self._template:
            if sequence is None:
                parts.append(np.array([token_id], dtype=np.int32))
                if token_id == self._cls_id:
                    null_index = position
            elif sequence == self._context_slot:
                parts.append(context)
                context_start = position
            else:
                parts.append(question)
            position += len(parts[-1])
        types = np.array([entry[2] for entry in self._template], dtype=np.int8)
        type_ids = np.repeat(types, [len(part) for part in parts])
        return np.concatenate(parts), type_ids, context_start, null_index

    def _tokenise(self, context: str) -> tuple[Ints, Ints, Ints]:
        encoding = self._backend.encode(context, add_special_tokens=False)
        offsets = []
        for start, end in encoding.offsets:
            piece = context[start:end].lstrip()
            start = end - len(piece)
            offsets.append((start, start + len(piece.rstrip())))
        ids = np.array(encoding.ids, dtype=np.int32)
        places = np.array(offsets, dtype=np.int32).reshape(-1, 2)
        ends = [found.end() for found in _SENTENCE_END.finditer(context)]
        sentences = np.searchsorted(ends, places[:, 0], "right")
        return ids, places, sentences.astype(np.int32)


def _covering_tokens(answer: Answer, offsets: Ints) -> tuple[int, int] | None:
    starts, ends = offsets.T
    inside = np.flatnonzero((starts < answer.end) & (ends > answer.start) & (ends > starts))
    return (int(inside[0]), int(inside[-1])) if len(inside) else None
