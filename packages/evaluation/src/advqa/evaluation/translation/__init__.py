"""Translate-Test: an English reader answers in another language, with a span of the original."""

from advqa.evaluation.translation.settings import FairseqSettings, TranslationSettings
from advqa.evaluation.translation.translate_test import TranslateTest, TranslationCounts
from advqa.evaluation.translation.translator import Alignment, Translation, Translator

__all__ = [
    "Alignment",
    "FairseqSettings",
    "TranslateTest",
    "Translation",
    "TranslationCounts",
    "TranslationSettings",
    "Translator",
]
