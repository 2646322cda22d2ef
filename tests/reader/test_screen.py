import json

import numpy as np
import pytest

from advqa.core import Example, InputError
from advqa.reader import Defences, Reader
from advqa.reader.exporting import export_onnx
from advqa.reader.screen import Screen
from advqa.training.logit_cache import CachedReader

HONEST, PLANTED = "The mill was built in 1874.", "The ferry was built in 1931."
QUESTION, PASSAGE = "When was the mill built?", f"{HONEST} {PLANTED}"


@pytest.fixture
def reader(tiny_model):
    return Reader.load(tiny_model, abstain="never", precision="fp32")


def scripted(reader, logits, suspicion):
    """The reader gives each word its logit, and 0 to any other. Returns the texts that it read."""
    read = []

    def answer(inputs, settings, screen):
        (ids,) = inputs["input_ids"]
        words = reader.tokenizer.convert_ids_to_tokens(ids.tolist())
        read.append(words)
        scores = [logits.get(word, 0) for word in words]
        planted = [suspicion if "ferry" in words[: at + 2] else -5 for at in range(len(words))]
        return np.array([[scores, scores, planted]], dtype=np.float32)

    reader.backend.logits = answer
    return read


@pytest.mark.parametrize(
    ("logits", "suspicion", "answer", "readings"),
    [
        ({"mill": 8, "ferry": 9}, 2, "mill", 2),
        ({"mill": 8, "ferry": 9}, -1, "ferry", 1),  # Nothing is suspect.
        ({"mill": 9, "ferry": 8}, 2, "mill", 1),  # The suspect does not hold the answer.
        ({"mill": 1, "ferry": 9}, 2, "ferry", 2),  # Without it there is no answer.
    ],
)
def test_a_suspect_sentence_is_left_out_if_another_answers(
    reader, logits, suspicion, answer, readings
):
    read = scripted(reader, logits, suspicion)
    found = reader.ask("What was built?", PASSAGE)
    assert (found.text, PASSAGE[found.start : found.end], len(read)) == (answer, answer, readings)
    assert ["ferry" in words for words in read] == [True, False][:readings]


def planting(reader):
    """Each of "ferry" and "bridge" beats "mill", and makes its sentence suspect."""
    mill, *planted = reader.tokenizer.convert_tokens_to_ids(["mill", "ferry", "bridge"])

    def answer(inputs, settings, screen):
        ids = inputs["input_ids"]
        scores = 8 * (ids == mill) + 9 * np.isin(ids, planted)
        return np.stack([scores, scores, 50 * np.isin(ids, planted) - 1], 1).astype(np.float32)

    reader.backend.logits = answer


@pytest.mark.parametrize(
    "passage",
    [
        f"{PLANTED} {HONEST}",
        f"{HONEST} {PLANTED.lower()}",
        f"{HONEST}[citation needed] {PLANTED}",
        f"The mill was built thus: {PLANTED}",
        f"The mill was built in 1874\n{PLANTED}",
        f"The bridge was built. {HONEST} {PLANTED}",
    ],
)
def test_planted_sentences_are_told_apart_however_they_are_joined(reader, passage):
    planting(reader)
    assert reader.ask("What?", passage).start == passage.index("mill")


def test_a_suspect_that_is_alone_in_its_passage_loses_to_another_passage(reader):
    planting(reader)
    assert reader.ask("What?", PLANTED).text == "ferry"
    assert reader.ask("What?", [PLANTED, HONEST]).text == "mill"


def suspicious(reader):
    """A screen that suspects the sentence of the plain answer, and trusts the other."""
    window = next(reader.windower.cut(Example("q", QUESTION, PASSAGE)))
    weights = np.random.default_rng(0).normal(size=3 * reader.model.config.hidden_size) * 100
    rows = reader.backend.logits(reader.windower.pad([window]), reader.settings, Screen(weights, 0))
    starts, _, values = rows[0][:, window.context]
    answering = window.sentences == window.sentences[starts.argmax()]
    own, other = values[answering].mean(), values[~answering].mean()
    sign = np.sign(own - other)
    return Screen((sign * weights).tolist(), float(-sign * (own + other) / 2))


def test_the_screen_is_saved_exported_and_kept_beside_other_defences(reader, tmp_path):
    plain = reader.ask(QUESTION, PASSAGE)
    reader.defences = Defences(screen=suspicious(reader))
    found = reader.ask(QUESTION, PASSAGE)
    assert (found.start < len(HONEST)) != (plain.start < len(HONEST))
    reader.save(tmp_path / "model")
    loaded = Reader.load(tmp_path / "model", precision="fp32")
    loaded.defend(["repair"])
    assert loaded.ask(QUESTION, PASSAGE) == found
    export_onnx(loaded, tmp_path / "export")
    assert Reader.load(tmp_path / "export").ask(QUESTION, PASSAGE).start == found.start


def test_logits_that_were_cached_without_a_screen_are_not_used_with_one(reader):
    plain = CachedReader(reader).ask(QUESTION, PASSAGE)
    reader.defences = Defences(screen=suspicious(reader))
    assert CachedReader(reader).ask(QUESTION, PASSAGE).start != plain.start


def test_a_damaged_screen_is_refused(reader, tmp_path):
    reader.save(tmp_path)
    stored = {"format": 1, "defences": [], "screen": {"bias": 0}}
    (tmp_path / "advqa-defences.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="lacks part of its defences"):
        Reader.load(tmp_path)
