import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
from evaluation.translation.toy_translators import PointingReader

from advqa.core import Answer, Example, InputError, Span, bundled_sample, sample
from advqa.evaluation import score
from advqa.evaluation.translation import (
    Alignment,
    FairseqSettings,
    TranslateTest,
    Translation,
    TranslationSettings,
    signatures,
)
from advqa.evaluation.translation.words import split_words
from advqa.reader import Reader
from advqa.reader.confidence import Calibration

GERMAN = TranslationSettings(language="de")
CONTEXT = "  Der Hund schläft.\r\nDie Katze sieht den Hund, 😀 nachts."
EXAMPLES = [Example("a", "Wer schläft?", CONTEXT), Example("b", "Wer sieht?", CONTEXT)]


class Mirror:
    """Gives a sentence's words in capitals and backwards, aligned word for word."""

    signature = "mirror"

    def __init__(self):
        self.batches = []

    def translate(self, sentences):
        self.batches.append(sentences)
        return [Translation(self.english(sentence)) for sentence in sentences]

    def english(self, text):
        return " ".join(text[word.start : word.end].upper() for word in split_words(text)[::-1])

    def align(self, sentences, translations):
        self.batches.append(sentences)
        pairs = zip(map(split_words, sentences), map(split_words, translations), strict=True)
        return [Alignment(a, b, np.eye(len(a))[::-1]) for a, b in pairs]


class Identity:
    """Its tokens are single characters, so words have to be put together from them."""

    signature = "identity"

    def translate(self, sentences):
        return [Translation(sentence) for sentence in sentences]

    def align(self, sentences, translations):
        letters = [[Span(i, i + 1) for i in range(len(sentence))] for sentence in sentences]
        return [Alignment(spans, spans, np.eye(len(spans))) for spans in letters]


def test_an_identity_translator_reproduces_the_english_answers_and_score(tiny_model, tmp_path):
    reader, examples = Reader.load(tiny_model, abstain="never"), sample(bundled_sample(), 60)
    expected = reader.predict(examples)
    test = TranslateTest(TranslationSettings(language="en"), tmp_path, translator=Identity())
    found = test.predict(reader, examples)
    assert found == expected
    assert score(examples, found).f1 == score(examples, expected).f1 > 0


def several_passages():
    examples = sample(bundled_sample(), 8)
    texts = [example.context for example in examples]
    return [
        Example.from_passages(e.id, e.question, [texts[n - 1], "", texts[n], texts[n - 2]])
        for n, e in enumerate(examples)
    ]


def test_an_identity_translator_keeps_each_answer_in_its_passage(tiny_model, tmp_path):
    reader, examples = Reader.load(tiny_model, abstain="never"), several_passages()
    test = TranslateTest(TranslationSettings(language="en"), tmp_path, translator=Identity())
    found = test.predict(reader, examples)
    assert found == reader.predict(examples)
    assert len({prediction.passage for prediction in found}) > 1


def test_a_calibrated_export_keeps_its_confidence_and_may_decline(tiny_model, tmp_path):
    pytest.importorskip("onnxruntime")
    from advqa.reader.exporting import export_onnx

    export_onnx(Reader.load(tiny_model, abstain="never"), tmp_path / "export", int8=False)
    reader, examples = Reader.load(tmp_path / "export"), several_passages()[:3]
    test = TranslateTest(TranslationSettings(language="en"), tmp_path, translator=Identity())
    for threshold, answered in ((0.4, True), (0.6, False)):
        reader.calibration = Calibration({"bias": 0.0}, {"bias": 0.0}, threshold)
        found = test.predict(reader, examples)
        assert found == reader.predict(examples)
        assert {(bool(p.text), p.confidence) for p in found} == {(answered, 0.5)}


def test_the_answer_is_found_by_offset_not_by_its_text(tmp_path):
    reader = PointingReader(
        "HUND", "HUND DEN", "SCHLÄFT HUND DER\r\n. NACHTS 😀 , HUND DEN SIEHT KATZE DIE"
    )
    first, second = TranslateTest(GERMAN, tmp_path, translator=Mirror()).predict(reader, EXAMPLES)
    assert (first.id, second.id, first.confidence, first.null_score) == ("a", "b", 0.5, -2.0)
    assert (first.text, first.start) == ("Hund", CONTEXT.rindex("Hund"))
    assert [c.text for c in first.candidates] == ["Hund", "den Hund", CONTEXT.strip()]
    assert all(CONTEXT[c.start : c.end] == c.text for c in first.candidates)


def test_the_reader_sees_english_and_no_gold(tmp_path):
    example = replace(EXAMPLES[0], answers=(Answer("Hund", 6),))
    reader = PointingReader("HUND")
    TranslateTest(GERMAN, tmp_path, translator=Mirror()).predict(reader, [example])
    [seen] = reader.seen
    assert (seen.id, seen.question, seen.label) == ("a", "? SCHLÄFT WER", "unlabelled")
    assert seen.context.startswith("  . SCHLÄFT HUND DER\r\n. NACHTS")


def test_candidates_that_land_on_one_span_are_merged(tmp_path):
    test = TranslateTest(GERMAN, tmp_path, translator=Mirror())
    [prediction] = test.predict(PointingReader("KATZ", "ATZE"), EXAMPLES[:1])
    assert [(c.text, c.score) for c in prediction.candidates] == [("Katze", 0)]


def test_no_answer_stays_no_answer_and_keeps_its_candidates(tmp_path):
    class Abstaining(PointingReader):
        def predict(self, examples):
            return [replace(p, text="", start=None, end=None) for p in super().predict(examples)]

    test = TranslateTest(GERMAN, tmp_path, translator=Mirror())
    [prediction] = test.predict(Abstaining("KATZE"), EXAMPLES[:1])
    assert (prediction.text, prediction.start, prediction.candidates[0].text) == ("", None, "Katze")


def test_a_blank_passage_has_no_answer(tiny_model, tmp_path):
    test = TranslateTest(GERMAN, tmp_path, translator=Mirror())
    [prediction] = test.predict(Reader.load(tiny_model), [Example("a", "Wer?", " \n")])
    assert prediction.text == ""


def test_a_second_call_and_a_second_run_translate_nothing(tmp_path):
    translator, reader = Mirror(), PointingReader("KATZE")
    first = TranslateTest(GERMAN, tmp_path, translator=translator)
    expected = first.predict(reader, EXAMPLES)
    translator.batches.clear()
    second = TranslateTest(GERMAN, tmp_path, translator=translator)
    assert first.predict(reader, EXAMPLES) == second.predict(reader, EXAMPLES) == expected
    assert translator.batches == []
    assert asdict(first.counts) == {"translated": 4, "cached": 0, "empty": 0, "cut_off": 0}
    assert asdict(second.counts) == {"translated": 0, "cached": 4, "empty": 0, "cut_off": 0}


def test_another_language_does_not_share_the_cache(tmp_path):
    for language in ("de", "tr"):
        test = TranslateTest(TranslationSettings(language=language), tmp_path, translator=Mirror())
        test.predict(PointingReader("HUND"), EXAMPLES)
        assert test.counts.cached == 0


def test_an_interrupted_run_keeps_its_finished_batches(tmp_path):
    class Interrupted(Mirror):
        def translate(self, sentences):
            if len(self.batches) == 6:
                raise KeyboardInterrupt
            return super().translate(sentences)

    settings = replace(GERMAN, batch_size=1)
    with pytest.raises(KeyboardInterrupt):
        TranslateTest(settings, tmp_path, translator=Interrupted()).predict(
            PointingReader("HUND"), EXAMPLES
        )
    test = TranslateTest(settings, tmp_path, translator=Mirror())
    test.predict(PointingReader("HUND"), EXAMPLES)
    assert (test.counts.cached, test.counts.translated) == (3, 1)


def test_empty_and_cut_off_translations_are_reported_also_from_the_cache(tmp_path, caplog):
    class Faulty(Mirror):
        def translate(self, sentences):
            return [
                Translation(" " if "Katze" in s else self.english(s), cut_off="Wer" in s)
                for s in sentences
            ]

    for _ in range(2):
        caplog.clear()
        test = TranslateTest(GERMAN, tmp_path, translator=Faulty())
        prediction, _ = test.predict(PointingReader("Katze"), EXAMPLES)
        assert (prediction.text, prediction.start) == ("Katze", CONTEXT.index("Katze"))
        assert (test.counts.empty, test.counts.cut_off) == (1, 2)
        assert "1 of 4 translations are empty" in caplog.text
        assert "2 of 4 translations were cut off" in caplog.text


@pytest.mark.parametrize("method", ["translate", "align"])
def test_a_translator_that_drops_a_sentence_is_refused(tmp_path, method):
    translator = Mirror()
    whole = getattr(translator, method)
    setattr(translator, method, lambda *arguments: whole(*arguments)[1:])
    with pytest.raises(InputError, match=r"gave \d results for \d sentences"):
        TranslateTest(GERMAN, tmp_path, translator=translator).predict(
            PointingReader("HUND"), EXAMPLES
        )


def test_a_damaged_cache_is_named(tmp_path):
    (tmp_path / "translations-v2.sqlite").write_text("not a database " * 20)
    with pytest.raises(InputError, match=r"translations-v2\.sqlite.*delete it"):
        TranslateTest(GERMAN, tmp_path, translator=Mirror()).predict(
            PointingReader("HUND"), EXAMPLES
        )


def test_the_signature_names_the_default_model_and_what_changes_results(tmp_path, monkeypatch):
    monkeypatch.setattr(signatures, "hf_hub_download", lambda _, file: f"commit/{file}")
    settings = TranslationSettings("auto", "tr")
    changes = [{}, {"beams": 4}, {"attention_layer": 0}, {"language": "ru"}, {"batch_size": 1}]
    found = [TranslateTest(replace(settings, **c), tmp_path).signature for c in changes]
    assert "opus-mt-tr-en" in found[0] and "wmt19-ru-en" in found[3]
    assert len(set(found)) == 4 and found[0] == found[4]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: TranslationSettings(beams=0), "beams must be positive"),
        (lambda: TranslationSettings(language="German"), "a code such as de"),
        (lambda: TranslationSettings("fairseq:"), "names no model"),
        (lambda: FairseqSettings(bpe_codes="a", sentencepiece_model="b"), "keep one"),
        (lambda: TranslateTest(TranslationSettings("auto")), "--language"),
        (lambda: TranslateTest(GERMAN), "--translator"),
        (lambda: TranslateTest(TranslationSettings("fairseq:none.pt", "de")), "none.pt"),
        (lambda: Alignment([Span(0, 1)], [], np.ones((1, 1))), r"not \(0, 1\)"),
        (lambda: Alignment([Span(0, 1)], [Span(0, 1)], -np.ones((1, 1))), "not negative"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_nothing_heavy_is_imported_before_a_cache_miss(tmp_path):
    code = (
        "import sys; from advqa.evaluation.translation import *;"
        "TranslateTest(TranslationSettings(sys.argv[1], 'de'), sys.argv[1])._learn(set());"
        "assert not {'torch', 'transformers'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 0
