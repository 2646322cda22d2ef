import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoModelForQuestionAnswering, AutoTokenizer

from advqa.core import Example, InputError, bundled_sample
from advqa.reader import Reader, ReaderSettings
from advqa.reader import reader as reader_module

EXAMPLES = bundled_sample()[:21]
WINDOWS = {"max_length": 48, "overlap": 8, "max_question_tokens": 16, "precision": "fp32"}


def spans(predictions):
    return [(p.id, p.start, p.end) for p in predictions]


def test_answers_depend_on_neither_batches_nor_chunks_nor_threads(tiny_model, monkeypatch):
    reader = Reader.load(tiny_model, abstain="never", **WINDOWS)
    together = reader.predict(EXAMPLES)
    assert [e.context[p.start : p.end] for e, p in zip(EXAMPLES, together, strict=True)] == [
        p.text for p in together
    ]
    monkeypatch.setattr(reader_module, "CHUNK", 3)
    with ThreadPoolExecutor(4) as pool:
        alone = [p for (p,) in pool.map(lambda e: reader.predict([e]), EXAMPLES)]
    assert spans(alone) == spans(together)


def test_the_threshold_decides_abstaining_only_where_that_is_allowed(tiny_model):
    def answer(**settings):
        return Reader.load(tiny_model, **settings).ask("who?", "the town").text

    assert answer(abstain="allow", null_threshold=-99) == ""
    assert answer(abstain="allow", null_threshold=99)
    assert answer(abstain="never", null_threshold=-99)


@pytest.mark.parametrize("context", ["", " \n\u200b"])
def test_a_blank_passage_has_no_answer(tiny_model, context):
    found = Reader.load(tiny_model).ask("who?", context)
    assert (found.text, found.start) == ("", None)


def test_a_saved_model_keeps_its_settings_and_opens_without_us(tiny_model, tmp_path):
    Reader.load(tiny_model, abstain="allow", null_threshold=1.5, **WINDOWS).save(tmp_path)
    settings = Reader.load(tmp_path, overlap=4).settings
    assert (settings.max_length, settings.overlap, settings.null_threshold) == (48, 4, 1.5)
    assert AutoModelForQuestionAnswering.from_pretrained(tmp_path).config.hidden_size == 32
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}
    (tmp_path / "advqa.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="upgrade advqa"):
        Reader.load(tmp_path)


def test_half_precision_weights_load_as_float32_and_bf16_runs(tiny_model, tmp_path):
    shutil.copytree(tiny_model, tmp_path, dirs_exist_ok=True)
    AutoModelForQuestionAnswering.from_pretrained(tiny_model).half().save_pretrained(tmp_path)
    exact, rough = (Reader.load(tmp_path, precision=p) for p in ("fp32", "bf16"))
    assert exact.model.dtype == rough.model.dtype == torch.float32
    first, second = (r.predict(EXAMPLES[:1])[0].candidates[0].score for r in (exact, rough))
    assert first != second
    assert first == pytest.approx(second, abs=0.05)


def test_a_bare_encoder_is_refused_unless_a_new_head_is_wanted(tiny_model, tmp_path):
    AutoModel.from_pretrained(tiny_model).save_pretrained(tmp_path)
    with pytest.raises(InputError, match=r"no tokenizer files|cannot load"):
        Reader.load(tmp_path, new_head=True)
    AutoTokenizer.from_pretrained(tiny_model).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="no trained question-answering head"):
        Reader.load(tmp_path)
    assert Reader.load(tmp_path, new_head=True).settings.abstain == "never"


@pytest.mark.parametrize(
    ("settings", "problem"),
    [({"stride": 1}, "stride"), ({"max_length": 9999}, "512"), ({"device": "abacus"}, "abacus")],
)
def test_wrong_settings_are_named(tiny_model, settings, problem):
    with pytest.raises(InputError, match=problem):
        Reader.load(tiny_model, **settings)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "abstain"),
    [
        ("distilbert/distilbert-base-cased-distilled-squad", "never"),
        ("deepset/roberta-base-squad2", "allow"),
    ],
)
def test_public_models_answer_and_abstain_as_they_were_trained(name, abstain):
    reader = Reader.load(name)
    assert reader.settings.abstain == abstain
    assert reader.ask("When did the ferry open?", "The ferry opened in 1931.").text == "1931"


def test_pickled_weights_are_loaded_only_when_asked_for(tiny_model, tmp_path, monkeypatch):
    original = Reader.load(tiny_model)
    original.save(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save(original.model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="ADVQA_ALLOW_PICKLE=1"):
        Reader.load(tmp_path)
    monkeypatch.setenv("ADVQA_ALLOW_PICKLE", "1")
    assert Reader.load(tmp_path).ask("When?", "In 1931.") == original.ask("When?", "In 1931.")


def test_in_bf16_a_cpu_reads_each_window_alone_so_no_batch_decides_a_near_tie(tiny_model):
    reader = Reader.load(tiny_model, abstain="never", precision="bf16", device="cpu")
    shapes, examples = [], EXAMPLES[:8]
    reader.model.qa_outputs.register_forward_hook(lambda *call: shapes.append(call[2].shape[:2]))
    together = reader.predict(examples)
    assert sorted(shapes) == sorted((1, len(w)) for e in examples for w in reader.windower.cut(e))
    assert together == [reader.predict([example])[0] for example in examples]


def test_a_short_passage_is_not_padded_to_a_long_one_on_a_cpu(tiny_model):
    reader, shapes = Reader.load(tiny_model, abstain="never", device="cpu", precision="fp32"), []
    reader.model.qa_outputs.register_forward_hook(lambda *call: shapes.append(call[2].shape[:2]))
    reader.ask("a", ["a " * 200, "b " * 9, "c " * 6])
    assert shapes == [(1, 204), (2, 13)]


@pytest.mark.parametrize(
    ("family", "config", "typed"),
    [
        ("albert", {}, True),
        ("bert", {"type_vocab_size": 1}, False),
        ("distilbert", {}, False),
        ("funnel", {"block_sizes": [1, 1], "d_head": 4, "d_inner": 8}, True),
        ("xlnet", {"d_head": 4, "d_inner": 8}, True),
    ],
)
@pytest.mark.parametrize("listed", [[], ["token_type_ids"]])
def test_token_types_go_to_the_models_that_have_them(tiny_model, family, config, typed, listed):
    names = ["input_ids", "attention_mask", *listed]
    tokenizer = AutoTokenizer.from_pretrained(tiny_model, model_input_names=names)
    sizes = {"vocab_size": len(tokenizer), "hidden_size": 8, "num_attention_heads": 2}
    model = AutoModelForQuestionAnswering.from_config(
        AutoConfig.for_model(family, **sizes, **config or {"num_hidden_layers": 1})
    ).eval()
    reader = Reader(model, tokenizer, ReaderSettings(abstain="never", precision="fp32"))
    contexts = ["the town is in the north", "the town is a town of the north and the south"]
    windows = [next(reader.windower.cut(Example("q", "who", context))) for context in contexts]
    for row, logits in reader.logits(windows):
        own = tokenizer("who", contexts[row], return_token_type_ids=typed, return_tensors="pt")
        np.testing.assert_allclose(logits[0], model(**own).start_logits[0].detach(), atol=1e-5)


def test_a_family_that_needs_more_than_text_is_refused_by_name(tmp_path):
    AutoConfig.for_model("layoutlmv3").save_pretrained(tmp_path)
    with pytest.raises(InputError, match="layoutlmv3 models need the image"):
        Reader.load(tmp_path)
