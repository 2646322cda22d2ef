"""Translate, answer in English, and map the answer back."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from advqa.core import Example, Span
from advqa.core.errors import require
from advqa.core.key_values import KeyValues
from advqa.core.predictions import Answerer, CandidateSpan, Prediction
from advqa.core.progress import progress
from advqa.core.seeding import digest
from advqa.core.storage import cache_dir
from advqa.evaluation.statistics import Floats
from advqa.evaluation.translation import backends, signatures
from advqa.evaluation.translation.sentences import bounded, split_sentences
from advqa.evaluation.translation.settings import TranslationSettings
from advqa.evaluation.translation.spans import TranslatedPassage
from advqa.evaluation.translation.translator import Translator
from advqa.evaluation.translation.words import split_words, word_attention
from advqa.reader import Reader

log = logging.getLogger(__name__)
FORMAT = 2  # Of the cache. Also covers how words are split: alignments have a row for each.
Placed = TypeVar("Placed", Prediction, CandidateSpan)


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
        require(settings.language, "--translator needs --language, the data's language, such as de")
        self.settings, self.counts, self._own = settings, TranslationCounts(), translator
        name = translator.signature if translator else signatures.signature(settings)
        self.signature = f"translate-test:{FORMAT}|{settings.language}-en|{name}"
        path = Path(cache or cache_dir("translations"), f"translations-v{FORMAT}.sqlite")
        self._cache = KeyValues(path, "translation cache")
        self._known: dict[str, tuple[str, Floats]] = {}  # By sentence, its English and attention.

    def predict(self, reader: Reader, examples: Sequence[Example]) -> list[Prediction]:
        """One prediction for each example, in order, with spans of the original passage."""
        language = str(self.settings.language)
        spans = {e.question: list(bounded(e.question, 0, len(e.question))) for e in examples}
        texts = dict.fromkeys(text for example in examples for text in example.passage_texts)
        spans |= {text: split_sentences(text, language) for text in texts}
        self._learn({text[s.start : s.end] for text, own in spans.items() for s in own})
        translated = {}
        for text, own in spans.items():
            sentences = ((s, *self._known[text[s.start : s.end]]) for s in own)
            translated[text] = TranslatedPassage(text, sentences)
        english = [_in_english(example, translated) for example in examples]
        return [
            _map_back(prediction, [translated[text] for text in example.passage_texts])
            for example, prediction in zip(examples, reader.predict(english), strict=True)
        ]

    def _learn(self, sentences: set[str]) -> None:
        """From the cache, else from the translator. Every batch is stored at once."""
        keys = {s: digest(self.signature, s) for s in sentences - self._known.keys()}
        stored = self._cache.get(keys.values())
        if missing := [sentence for sentence, key in keys.items() if key not in stored]:
            # It is not kept: a search goes on to train, and needs the memory.
            translator = self._own or backends.load_translator(self.settings)
            with progress("Translating", len(missing)) as advance:
                for batch in _batches(missing, self.settings.batch_size):
                    new = {keys[s]: entry for s, entry in _translated(translator, batch)}
                    self._cache.put(new)
                    stored |= new
                    advance(len(batch))
        empty = cut = 0
        for sentence, key in keys.items():
            english, cut_off, attention = json.loads(stored[key])
            unchanged = sentence, np.eye(len(split_words(sentence)))
            self._known[sentence] = (english, np.array(attention)) if attention else unchanged
            empty, cut = empty + (not split_words(english)), cut + cut_off
        self.counts.translated += len(missing)
        self.counts.cached += len(keys) - len(missing)
        self.counts.empty += empty
        self.counts.cut_off += cut
        if empty:
            log.warning("%d of %d translations are empty; the original is used", empty, len(keys))
        if cut:
            log.warning("%d of %d translations were cut off at a length limit", cut, len(keys))


def _translated(translator: Translator, batch: list[str]) -> Iterator[tuple[str, bytes]]:
    """Each sentence's entry in the cache. It has no attention where either side has no word."""
    translations = translator.translate(batch)
    _check_count(translations, batch)
    english = dict(zip(batch, (t.text.strip() for t in translations), strict=True))
    changed = {s: e for s, e in english.items() if s != e and split_words(s) and split_words(e)}
    alignments = translator.align(list(changed), list(changed.values())) if changed else []
    _check_count(alignments, changed)
    attention = {
        sentence: word_attention(alignment, sentence, english[sentence]).round(5).tolist()
        for sentence, alignment in zip(changed, alignments, strict=True)
    }
    for sentence, translation in zip(batch, translations, strict=True):
        entry = english[sentence], translation.cut_off, attention.get(sentence)
        yield sentence, json.dumps(entry, separators=(",", ":")).encode()


def _check_count(results: Sized, sentences: Sized) -> None:
    found, expected = len(results), len(sentences)
    require(found == expected, f"the translator gave {found} results for {expected} sentences")


def _batches(sentences: list[str], size: int) -> Iterator[list[str]]:
    """Longest first. A batch ends early where padding would take a third of a row."""
    batch: list[str] = []
    for sentence in sorted(sentences, key=lambda sentence: (-len(sentence), sentence)):
        if batch and (len(batch) == size or len(sentence) + 30 < (len(batch[0]) + 30) * 2 / 3):
            yield batch
            batch = []
        batch.append(sentence)
    if batch:
        yield batch


def _in_english(example: Example, translated: Mapping[str, TranslatedPassage]) -> Example:
    """As the reader gets it, without labels."""
    question, *texts = (translated[t].english for t in (example.question, *example.passage_texts))
    if example.passages:
        return Example.from_passages(example.id, question, texts, language="en")
    return Example(example.id, question, texts[0], labelled=False, language="en")


def _map_back(prediction: Prediction, passages: Sequence[TranslatedPassage]) -> Prediction:
    """Scores stay the reader's. Of candidates that land on one span, the best is kept."""

    def located(answer: Placed) -> Placed | None:
        passage = passages[answer.passage or 0]
        if span := passage.to_source(Span(answer.start or 0, answer.end or 0)):
            text = passage.source[span.start : span.end]
            return replace(answer, text=text, start=span.start, end=span.end)
        return None

    candidates: dict[object, CandidateSpan] = {}
    for found in filter(None, map(located, prediction.candidates)):
        candidates.setdefault((found.passage, found.start, found.end), found)
    silent = replace(prediction, text="", start=None, end=None, passage=None)
    return replace(located(prediction) or silent, candidates=tuple(candidates.values()))


def translation_for(
    settings: TranslationSettings, examples: Sequence[Example]
) -> TranslateTest | None:
    """Translate-Test for these examples, if a translator is set."""
    if settings.translator is None:
        return None
    language = settings.language or examples[0].language or None
    return TranslateTest(replace(settings, language=language))


def predictor(reader: Reader, translation: TranslateTest | None) -> Answerer:
    return partial(translation.predict, reader) if translation else reader.predict
