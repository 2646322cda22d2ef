"""Translate, answer in English, and map the answer back."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from advqa.core import Example, Span
from advqa.core.answerer import Answerer
from advqa.core.errors import require
from advqa.core.predictions import CandidateSpan, Prediction
from advqa.core.seeding import digest
from advqa.core.storage import cache_dir
from advqa.evaluation.translation import backends, signatures
from advqa.evaluation.translation.cache import FORMAT, Cache
from advqa.evaluation.translation.sentences import bounded, split_sentences
from advqa.evaluation.translation.settings import TranslationSettings
from advqa.evaluation.translation.spans import AlignedSentence, TranslatedPassage
from advqa.evaluation.translation.translator import Translator
from advqa.evaluation.translation.words import split_words, word_attention
from advqa.reader import Reader

log = logging.getLogger(__name__)


@dataclass
class TranslationCounts:
    """Distinct sentences and questions that a `TranslateTest` has met.

    Attributes:
        translated: Sent to the translator.
        cached: Found on disk.
        empty: Of both, those without a translation; the reader gets their original text.
        cut_off: Of both, those whose translation reached a length limit.
    """

    translated: int = 0
    cached: int = 0
    empty: int = 0
    cut_off: int = 0


class TranslateTest:
    """Lets an English reader answer in `settings.language`. A sentence is translated only once.

    Args:
        cache: The folder of translations on disk; by default one in the user's cache.
        translator: Your own, in place of the one that the settings name.
    """

    def __init__(
        self,
        settings: TranslationSettings,
        cache: Path | None = None,
        *,
        translator: Translator | None = None,
    ) -> None:
        require(translator or settings.translator, "no translator is set: give --translator auto")
        require(settings.language, "a translator needs the data's language: give --language")
        self.settings = settings
        self.counts = TranslationCounts()
        self._language = str(settings.language)
        self._own = translator
        self._loaded: Translator | None = None
        self._cache = Cache(Path(cache or cache_dir("translations")), settings.batch_size)
        self._name = translator.signature if translator else signatures.signature(settings)
        self.signature = f"translate-test:{FORMAT}|{self._language}-en|{self._name}"
        if not translator:  # Another attention layer needs new alignments, but no new translations.
            layer = settings.attention_layer
            self.signature += f"|layer:{'default' if layer is None else layer}"
        self._english: dict[str, str] = {}
        self._passages: dict[str, TranslatedPassage] = {}

    def predict(self, reader: Reader, examples: Sequence[Example]) -> list[Prediction]:
        """One prediction for each example, in order, with spans of the original passage."""
        english = self.in_english(examples)
        return [
            _map_back(prediction, asked, [self._passages[text] for text in example.passage_texts])
            for example, asked, prediction in zip(
                examples, english, reader.predict(english), strict=True
            )
        ]

    def in_english(self, examples: Sequence[Example]) -> list[Example]:
        """The examples as the reader gets them, without labels. This fills the cache."""
        contexts = dict.fromkeys(
            text for e in examples for text in e.passage_texts if text not in self._passages
        )
        spans = {context: split_sentences(context, self._language) for context in contexts}
        sentences = [text for context in contexts for text in _texts(context, spans[context])]
        questions = [_texts(e.question, bounded(e.question, 0, len(e.question))) for e in examples]
        try:
            self._translate([*sentences, *(part for parts in questions for part in parts)])
            attention = self._align(sentences)
        finally:
            self._loaded = None  # A search goes on to train, and needs the memory.
        for context in contexts:
            aligned = [
                AlignedSentence(span, self._english[text], attention[text])
                for span, text in zip(spans[context], _texts(context, spans[context]), strict=True)
            ]
            self._passages[context] = TranslatedPassage(context, aligned)
        return list(map(self._asked, examples, questions))

    def _asked(self, example: Example, parts: Sequence[str]) -> Example:
        question = " ".join(self._english[part] for part in parts)
        texts = [self._passages[text].english for text in example.passage_texts]
        if example.passages:
            return Example.from_passages(example.id, question, texts, language="en")
        return Example(example.id, question, texts[0], labelled=False, language="en")

    def _translator(self) -> Translator:
        self._loaded = self._loaded or self._own or backends.load_translator(self.settings)
        return self._loaded

    def _translate(self, sentences: Iterable[str]) -> None:
        def compute(batch: list[str]) -> list[Any]:
            return [(t.text.strip(), t.cut_off) for t in self._translator().translate(batch)]

        keys = {
            s: digest((self._language, self._name), s) for s in sentences if s not in self._english
        }
        found, computed = self._cache.fill("Translating", keys, compute)
        empty = cut = 0
        for sentence, (text, cut_off) in found.items():
            blank = not split_words(text)
            # Nothing in the original could stand for text that was made from no word.
            self._english[sentence] = sentence if blank or not split_words(sentence) else text
            empty, cut = empty + blank, cut + cut_off
        self.counts.translated += computed
        self.counts.cached += len(found) - computed
        self.counts.empty += empty
        self.counts.cut_off += cut
        if found:
            log.info("Translated %d sentences; %d were cached", computed, len(found) - computed)
        if empty:
            log.warning("%d of %d translations are empty; the original is used", empty, len(found))
        if cut:
            log.warning("%d of %d translations were cut off at a length limit", cut, len(found))

    def _align(self, sentences: Sequence[str]) -> dict[str, Any]:
        def compute(batch: list[str]) -> list[Any]:
            english = [self._english[sentence] for sentence in batch]
            alignments = self._translator().align(batch, english)
            return [
                word_attention(*parts).round(5).tolist()
                for parts in zip(alignments, batch, english, strict=False)
            ]

        changed = (sentence for sentence in sentences if self._english[sentence] != sentence)
        keys = {s: digest(self.signature, s, self._english[s]) for s in changed}
        found, _ = self._cache.fill("Aligning", keys, compute)
        return {
            s: np.array(found[s]) if s in found else np.eye(len(split_words(s))) for s in sentences
        }


def _texts(text: str, spans: Iterable[Span]) -> list[str]:
    return [text[span.start : span.end] for span in spans]


def _map_back(
    prediction: Prediction, english: Example, passages: Sequence[TranslatedPassage]
) -> Prediction:
    """Scores stay the reader's. Of candidates that land on one span, the best is kept."""

    def located(passage: int | None, start: int, end: int) -> dict[str, Any]:
        within = english.context_span(passage, start, end)
        index = english.passage_at(within.start)
        shift = english.passages[index].start if english.passages else 0
        span = passages[index].to_source(Span(within.start - shift, within.end - shift))
        if span is None:
            return {}
        return {
            "text": passages[index].source[span.start : span.end],
            "start": span.start,
            "end": span.end,
            "passage": index if english.passages else None,
        }

    candidates: dict[tuple[Any, ...], CandidateSpan] = {}
    for candidate in prediction.candidates:
        if place := located(candidate.passage, candidate.start, candidate.end):
            candidates.setdefault(tuple(place.values()), replace(candidate, **place))
    answer: dict[str, Any] = {"text": "", "start": None, "end": None, "passage": None}
    if prediction.start is None or prediction.end is None:
        require(not prediction.text, f"the reader's answer to {prediction.id!r} has no offsets")
    else:
        answer |= located(prediction.passage, prediction.start, prediction.end)
    return replace(prediction, candidates=tuple(candidates.values()), **answer)


def translation_for(
    settings: TranslationSettings, examples: Sequence[Example]
) -> TranslateTest | None:
    """Translate-Test for these examples, if a translator is set."""
    if settings.translator is None:
        return None
    language = settings.language or examples[0].language
    require(language, "--translator needs --language, the data's language, such as de")
    return TranslateTest(replace(settings, language=language))


def predictor(reader: Reader, translation: TranslateTest | None) -> Answerer:
    return partial(translation.predict, reader) if translation else reader.predict
