"""A model that answers."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import fields, replace
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from advqa.core import Example
from advqa.core.errors import InputError, require, unknown
from advqa.core.predictions import CandidateSpan, Prediction
from advqa.core.progress import progress
from advqa.reader import confidence, defences, families, loading
from advqa.reader.abstention import PROBES
from advqa.reader.backends import Backend, Logits
from advqa.reader.confidence import Calibration
from advqa.reader.decoding import Decoder
from advqa.reader.defences import DEFAULT_RANKER, NAMES, Defences
from advqa.reader.folders import writing_model
from advqa.reader.ranking import Ranker
from advqa.reader.repair import repairs
from advqa.reader.screen import screened
from advqa.reader.settings import FILE_NAME, ReaderSettings, read_saved
from advqa.reader.windows import Window, Windower

log = logging.getLogger(__name__)
CHUNK = 1024  # Windows held and sorted at a time; this bounds memory on long documents.


class Reader:
    """An extractive QA model with its tokenizer and settings. Safe to share between threads.

    Attributes:
        backend: What computes the logits; its `name` is `torch`, `onnx` or `onnx-int8`.
        calibration: If set, it gives each prediction its `confidence`, and may decline it.
        defences: What `predict` and `ask` do around the weights. `logits` only screens.
    """

    def __init__(self, model: Any, tokenizer: Any, settings: ReaderSettings | None = None) -> None:
        """`model` is a transformers model, or a back end."""
        settings = settings or ReaderSettings()
        self.backend: Backend
        if isinstance(model, Backend):
            self.backend, names = model, tokenizer.model_input_names
        else:
            from advqa.reader.backends.torch import TorchBackend

            self.backend, names = TorchBackend(model), families.input_names(model, tokenizer)
        longest = int(min(self.backend.longest, tokenizer.model_max_length))
        require(
            settings.max_length <= longest,
            f"reader.max_length={settings.max_length} is more than the model takes ({longest})",
        )
        self.tokenizer = tokenizer
        self.settings = settings
        self.windower = Windower(tokenizer, settings, names)
        self.calibration: Calibration | None = None
        self.defences = Defences()
        if settings.abstain == "auto":
            abstains = median(found.null_score or 0 for found in self.predict(PROBES)) > 0
            self.settings = replace(settings, abstain="allow" if abstains else "never")

    @property
    def model(self) -> Any:
        """The transformers model, in float32. An ONNX export has none, and refuses."""
        if not hasattr(self.backend, "model"):
            raise InputError(loading.NOT_TRAINABLE)
        return self.backend.model

    @classmethod
    def load(cls, name: str | Path, *, new_head: bool = False, **settings: Any) -> "Reader":
        """Open a Hugging Face Hub name, a folder or an ONNX export.

        Args:
            new_head: Accept a bare encoder, and give it an untrained head.
            settings: Fields of `ReaderSettings`; they override those saved with the model.
        """
        known = [field.name for field in fields(ReaderSettings)]
        for key in settings.keys() - known:
            raise unknown("reader setting", key, known)
        name = str(name)
        model, tokenizer, trained = loading.open_model(name, new_head)
        if not trained:  # A new head has learned nothing, abstaining included.
            chosen = ReaderSettings(**{"abstain": "never", **settings})
            return cls(loading.on_device(model, chosen), tokenizer, chosen)
        stored = loading.file_beside(name, FILE_NAME)
        chosen = ReaderSettings(**(read_saved(stored) if stored else {}) | settings)
        reader = cls(loading.on_device(model, chosen), tokenizer, chosen)
        if fitted := loading.file_beside(name, confidence.FILE_NAME):
            reader.calibration = Calibration.read(fitted)
        if listed := loading.file_beside(name, defences.FILE_NAME):
            names, ranker, screen = loading.saved_defences(name, listed)
            reader.defences = Defences(screen=screen)
            reader.defend(names, ranker)
        if not stored:
            used = ", ".join(f"{key}={value}" for key, value in reader.settings.saved().items())
            log.info("%s has no %s; assuming %s", name, FILE_NAME, used)
        return reader

    def defend(self, names: Sequence[str] = NAMES, ranker: str | Path = DEFAULT_RANKER) -> None:
        """Apply these defences from now on, beside any screen. They change scores: calibrate after.

        Args:
            names: Any of `repair` and `rank`.
            ranker: The Hub name or the folder of the cross-encoder that `rank` uses.
        """
        for name in names:
            if name not in NAMES:
                raise unknown("defence", str(name), NAMES)
        ranking = None
        if "rank" in names:
            require(
                self.backend.name == "torch" or loading.is_onnx(ranker),
                "an ONNX export takes only an exported ranker: defend the model, then export it",
            )
            ranking = Ranker(Reader(*loading.load_ranker(str(ranker), self.settings)))
        self.defences = Defences("repair" in names, ranking, self.defences.screen)

    def save(self, folder: str | Path) -> None:
        """Write a Hugging Face folder or an export, with the settings, defences and calibration.

        If that fails, as on a full disk, an `OSError` says so and the folder is as it was.
        """
        with writing_model(Path(folder)) as staging:
            self.backend.save(staging)
            self.tokenizer.save_pretrained(staging)
            self.settings.save(staging)
            self.defences.save(staging)
            if self.calibration:
                self.calibration.save(staging)

    def ask(self, question: str, context: str | Sequence[str]) -> Prediction:
        """Answer from a passage, or from a list of them, of which the answer then names one."""
        return self.predict([_example(question, context)])[0]

    def answers(
        self, question: str, context: str | Sequence[str], k: int = 3
    ) -> list[CandidateSpan]:
        """The best `k` spans, best first, of which none overlaps or repeats another.

        They are given even where `ask` declines, and their `probability` is not calibrated.
        """
        return self.predict_with_answers([_example(question, context)], k)[0][1]

    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        """One prediction for each example, in order."""
        return list(map(self._prediction, examples, self._decode(examples)))

    def predict_with_answers(
        self, examples: Sequence[Example], k: int
    ) -> list[tuple[Prediction, list[CandidateSpan]]]:
        """For each example, what `predict` and `answers` give, from one reading."""
        require(isinstance(k, int) and k > 0, f"k must be a whole number above 0, not {k!r}")
        pairs = zip(examples, self._decode(examples, k), strict=True)
        return [(self._prediction(*pair), pair[1].answers()) for pair in pairs]

    def logits(self, windows: Sequence[Window]) -> Iterator[tuple[int, Logits]]:
        """Each window's index with its start and end logits, (2, length), in any order."""

        def read(rows: list[int]) -> list[tuple[int, Logits]]:
            firsts = self._run([windows[row] for row in rows])
            return [
                (row, screened(windows[row], first, lambda rest: self._run([rest])[0]))
                for row, first in zip(rows, firsts, strict=True)
            ]

        for batch in self.backend.plan(self.settings).map(read, list(map(len, windows))):
            yield from batch

    def _run(self, batch: Sequence[Window]) -> list[Logits]:
        padded = self.backend.logits(self.windower.pad(batch), self.settings, self.defences.screen)
        return [own[:, : len(window)] for window, own in zip(batch, padded, strict=True)]

    def _prediction(self, example: Example, decoder: Decoder) -> Prediction:
        found = decoder.prediction()
        if decoder.example.question != example.question:
            found = replace(found, read_as=decoder.example.question)
        return self.calibration.apply(example, found) if self.calibration else found

    def _decode(self, examples: Sequence[Example], distinct: int = 0) -> list[Decoder]:
        """Each example's decoder, for the form of its question that the model is surest of."""
        forms = [self._forms(example) for example in examples]
        decoders = iter(self._read_all([form for own in forms for form in own], distinct))
        return [max(islice(decoders, len(own)), key=lambda d: d.highest) for own in forms]

    def _forms(self, example: Example) -> list[Example]:
        """The example as it is to be read, and then with any doubtful repair."""
        questions = [self.windower.question(example)]
        if self.defences.repair:
            questions = repairs(questions[0], example, self._is_common)
        if questions == [example.question]:
            return [example]
        return [replace(example, question=question) for question in questions]

    def _is_common(self, word: str) -> bool:
        return self.windower.size(f" {word}") == 1

    def _read_all(self, examples: Sequence[Example], distinct: int) -> list[Decoder]:
        ranker = self.defences.ranker
        with progress("Answering", len(examples)) as advance:
            decoders = [
                Decoder(e, self.settings, distinct, ranker.penalties(e) if ranker else None)
                for e in examples
            ]
            self._feed(decoders, advance)
        return decoders

    def _feed(self, decoders: list[Decoder], advance: Callable[[float], None]) -> None:
        stream = (
            (index, window)
            for index, decoder in enumerate(decoders)
            for window in self.windower.cut(decoder.example)
            if decoder.wants(window)
        )
        while chunk := list(islice(stream, CHUNK)):
            indices, windows = zip(*chunk, strict=True)
            for row, pair in self.logits(windows):
                decoders[indices[row]].add(windows[row], *pair)
                advance((indices[-1] - indices[0] + 1) / len(chunk))


def _example(question: str, context: str | Sequence[str]) -> Example:
    require(isinstance(question, str), f"the question must be a string, not {question!r:.60}")
    require(question.strip(), "the question is empty")
    if isinstance(context, str):
        return Example("question", question, context, labelled=False)
    require(
        isinstance(context, Iterable) and not isinstance(context, Mapping | Set),
        f"the context must be a string or a list of strings, not {context!r:.60}",
    )
    return Example.from_passages("question", question, list(context) or [""])
