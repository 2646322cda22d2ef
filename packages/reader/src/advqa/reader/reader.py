"""A model that answers."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from advqa.core import Example
from advqa.core.errors import require, unknown
from advqa.core.predictions import Prediction
from advqa.core.progress import progress
from advqa.reader.abstention import PROBES, trained_to_abstain
from advqa.reader.decoding import Decoder
from advqa.reader.forward import read_windows
from advqa.reader.hardware import pick_device
from advqa.reader.loading import load_pretrained, longest_input
from advqa.reader.settings import FILE_NAME, ReaderSettings
from advqa.reader.windows import Window, Windower

log = logging.getLogger(__name__)
CHUNK = 1024  # Windows held and sorted at a time; this bounds memory on long documents.


class Reader:
    """An extractive QA model with its tokenizer and settings.

    The weights stay in float32, so a reader can be trained; bf16 is applied by autocast.
    """

    def __init__(self, model: Any, tokenizer: Any, settings: ReaderSettings | None = None) -> None:
        settings = settings or ReaderSettings()
        longest = longest_input(model, tokenizer)
        require(
            settings.max_length <= longest,
            f"reader.max_length={settings.max_length} is more than the model takes ({longest})",
        )
        self.model = model
        self.tokenizer = tokenizer
        self.settings = settings
        self.windower = Windower(tokenizer, settings)
        if settings.abstain == "auto":
            abstains = trained_to_abstain(self.predict(PROBES))
            self.settings = replace(settings, abstain="allow" if abstains else "never")

    @classmethod
    def load(cls, name: str | Path, *, new_head: bool = False, **settings: Any) -> "Reader":
        """Open a Hugging Face Hub name or a folder.

        Args:
            new_head: Accept a bare encoder, and give it an untrained head.
            settings: Fields of `ReaderSettings`; they override those saved with the model.
        """
        known = [field.name for field in fields(ReaderSettings)]
        for key in settings.keys() - known:
            raise unknown("reader setting", key, known)
        model, tokenizer, saved = load_pretrained(str(name), new_head)
        chosen = ReaderSettings(**{**saved, **settings})
        reader = cls(model.to(pick_device(chosen.device)), tokenizer, chosen)
        if not saved:
            used = ", ".join(f"{key}={value}" for key, value in reader.settings.saved().items())
            log.info("%s has no %s; assuming %s", name, FILE_NAME, used)
        return reader

    def save(self, folder: str | Path) -> None:
        """Write an ordinary Hugging Face folder, and the settings beside it."""
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        self.settings.save(Path(folder))

    def ask(self, question: str, context: str) -> Prediction:
        require(question.strip(), "the question is empty")
        return self.predict([Example("question", question, context, labelled=False)])[0]

    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        """One prediction for each example, in order."""
        decoders = [Decoder(example, self.settings) for example in examples]
        stream = self._windows(examples)

        def take(row: int, logits: torch.Tensor) -> None:
            index, window = chunk[row]
            decoders[index].add(window, logits[0].numpy(), logits[1].numpy())
            advance((chunk[-1][0] - chunk[0][0] + 1) / len(chunk))

        with progress("Answering", len(examples)) as advance:
            while chunk := list(islice(stream, CHUNK)):
                windows = [window for _, window in chunk]
                read_windows(self.model, self.tokenizer, self.settings, windows, take)
        return [decoder.prediction() for decoder in decoders]

    def _windows(self, examples: Sequence[Example]) -> Iterator[tuple[int, Window]]:
        cut = set()
        for index, example in enumerate(examples):
            for window in self.windower.cut(example):
                if window.question_cut:
                    cut.add(example.id)
                yield index, window
        if cut:
            log.warning(
                "%d questions were cut to reader.max_question_tokens=%d (such as %r)",
                len(cut),
                self.settings.max_question_tokens,
                min(cut),
            )
