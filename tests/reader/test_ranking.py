import json
import shutil
import subprocess
import sys
from copy import copy, deepcopy
from itertools import permutations

import pytest
import torch
from tiny import save_tiny_model, tiny_tokenizer
from transformers import AutoModelForQuestionAnswering, BertForSequenceClassification

from advqa.core import InputError
from advqa.reader import Reader, ranking
from advqa.reader.exporting import export_onnx

QUESTION = "who built the town?"
PASSAGES = ["The king built the town.", "It is a river.", "Many people live in the city."]


@pytest.fixture(scope="module")
def ranker(tmp_path_factory):
    folder = save_tiny_model(tmp_path_factory.mktemp("ranker"), initializer_range=0.2)
    BertForSequenceClassification.from_pretrained(folder, num_labels=1).save_pretrained(folder)
    return folder


@pytest.fixture
def reader(tiny_model, ranker):
    reader = Reader.load(tiny_model, abstain="never", precision="fp32")
    reader.defend(ranker=ranker)
    return reader


def test_a_score_is_the_cross_encoders_logit(reader, ranker):
    model = BertForSequenceClassification.from_pretrained(ranker)
    inputs = tiny_tokenizer()(QUESTION, PASSAGES[0], return_token_type_ids=True)
    wanted = model(**{name: torch.tensor([ids]) for name, ids in inputs.items()}).logits.item()
    scores = reader.defences.ranker.scores(QUESTION, PASSAGES)
    assert scores[PASSAGES[0]] == pytest.approx(wanted, abs=1e-5)


def test_the_ranker_decides_between_spans_and_passages_far_behind_are_not_read(reader):
    scores = dict(zip(PASSAGES, (1.0, 3.0, 2.9 - ranking.FAR), strict=True))
    reader.defences.ranker.scores = lambda *_: scores
    for order in map(list, permutations(PASSAGES)):
        found = reader.answers(QUESTION, order, 50)
        assert order[found[0].passage] == PASSAGES[1]
        assert {order[span.passage] for span in found} == set(PASSAGES[:2])
    behind = next(span for span in found if order[span.passage] == PASSAGES[0])
    alone = next(s for s in reader.answers(QUESTION, PASSAGES[0], 50) if s.text == behind.text)
    assert behind.score == pytest.approx(alone.score - 2 * ranking.WEIGHT, abs=1e-5)


def test_copies_rank_a_passage_once_and_a_lone_passage_never(reader):
    encoder, read = reader.defences.ranker.encoder, []
    logits = encoder.logits
    encoder.logits = lambda windows: read.extend(windows) or logits(windows)
    reader.ask(QUESTION, [PASSAGES[0], " ", PASSAGES[0]])
    assert not read
    for other in (reader, copy(reader), deepcopy(reader)):
        other.ask(QUESTION, PASSAGES)
    assert len(read) == len(PASSAGES)


def test_a_copy_without_defences_answers_as_the_plain_model(reader, tiny_model):
    bare = copy(reader)
    bare.defences = reader.defences.without("rank")
    assert (reader.defences.names, bare.defences.names) == (("repair", "rank"), ("repair",))
    plain = Reader.load(tiny_model, abstain="never", precision="fp32")
    assert plain.defences.names == ()
    assert plain.ask(QUESTION, PASSAGES) == bare.ask(QUESTION, PASSAGES)
    assert plain.ask(QUESTION, PASSAGES) != reader.ask(QUESTION, PASSAGES)


def test_defences_are_saved_with_the_model_and_replaced_with_it(reader, tmp_path):
    for _ in range(2):
        reader.save(tmp_path)
    again = Reader.load(tmp_path, precision="fp32")
    assert again.ask(QUESTION, PASSAGES) == reader.ask(QUESTION, PASSAGES)
    assert again.defences.names == reader.defences.names
    assert AutoModelForQuestionAnswering.from_pretrained(tmp_path).config.hidden_size == 32
    again.defend([])
    again.save(tmp_path)
    assert Reader.load(tmp_path).defences.names == ()
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}


def test_an_export_has_the_defences_without_torch(reader, ranker, tmp_path):
    export_onnx(reader, tmp_path / "export")
    Reader.load(tmp_path / "export").save(tmp_path / "copy")
    program = f"""
import json, sys
sys.modules.update(torch=None, transformers=None, onnx=None, huggingface_hub=None)
from advqa.reader import Reader
found = Reader.load(sys.argv[1]).ask("where no {QUESTION}", {PASSAGES})
print(json.dumps([found.read_as, [span.score for span in found.candidates]]))
"""
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "copy"])
    scores = [span.score for span in reader.ask(QUESTION, PASSAGES).candidates]
    assert json.loads(printed) == [QUESTION, pytest.approx(scores, abs=1e-3)]
    with pytest.raises(InputError, match="defend the model, then export it"):
        Reader.load(tmp_path / "export").defend(ranker=ranker)


def test_what_cannot_defend_is_refused(reader, tiny_model, tmp_path):
    with pytest.raises(InputError, match="unknown defence 'rnak'"):
        reader.defend(["rnak"])
    with pytest.raises(InputError, match="is no ranker"):
        reader.defend(ranker=tiny_model)
    reader.save(tmp_path)
    shutil.rmtree(tmp_path / "advqa-ranker")
    with pytest.raises(InputError, match="lacks part of its defences"):
        Reader.load(tmp_path)
    (tmp_path / "advqa-defences.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="format 2"):
        Reader.load(tmp_path)
