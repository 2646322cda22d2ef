"""One contract for every back end, on toy models that have learned a known language."""

import gc
import json
import os
import shutil
from dataclasses import replace

import pytest
import sentencepiece
import torch
from evaluation.translation.toy_translators import (
    FAMILIES,
    LEXICON,
    PAIRS,
    PointingReader,
    merges,
    sentencepiece_model,
    train_fairseq,
    train_transformers,
)
from huggingface_hub import constants
from safetensors.torch import load_file

from advqa.core import Example, InputError
from advqa.evaluation.translation import FairseqSettings, TranslateTest, TranslationSettings
from advqa.evaluation.translation.backends import load_translator
from advqa.evaluation.translation.backends.fairseq_backend import fairseq_python
from advqa.evaluation.translation.backends.greedy import decode_greedily
from advqa.evaluation.translation.words import split_words, word_attention

SOURCES, ENGLISH = map(list, zip(*PAIRS[::5], strict=True))
UNSEEN = "«Ёлка» & İstanbul'da 5-й ışık: 3,5 %."
FAIRSEQ = [
    pytest.param(f"fairseq-{kind}", marks=pytest.mark.integration) for kind in ("bpe", "spm")
]


def fairseq_settings(kind, folder):
    """BPE with Moses as an ensemble, or SentencePiece alone with one model."""
    try:
        python = fairseq_python(FairseqSettings())
    except InputError:
        pytest.skip("needs `make fairseq`")
    if kind == "fairseq-bpe":
        codes = "".join(f"{first} {second}\n" for first, second in merges())
        (folder / "codes").write_text(f"#version: 0.2\n{codes}", "utf-8")
        train_fairseq(python, folder, str)
        names = f"{folder}/checkpoint_last.pt,{folder}/checkpoint30.pt"
        options = FairseqSettings(bpe_codes=str(folder / "codes"))
    else:
        sentencepiece_model(folder / "spm")
        pieces = sentencepiece.SentencePieceProcessor(model_file=str(folder / "spm"))
        train_fairseq(python, folder, lambda text: " ".join(pieces.encode(text, out_type=str)))
        names = f"{folder}/checkpoint_last.pt"
        options = FairseqSettings(tokenizer="none", sentencepiece_model=str(folder / "spm"))
    return TranslationSettings(f"fairseq:{names}", "ru", fairseq=options)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    made = {}

    def settings_of(kind):
        if kind not in made:
            folder = tmp_path_factory.mktemp(kind)
            if kind in FAMILIES:
                made[kind] = TranslationSettings(str(train_transformers(kind, folder)), "ru")
            else:
                made[kind] = fairseq_settings(kind, folder)
        return made[kind]

    return settings_of


@pytest.fixture(scope="module", params=[*FAMILIES, *FAIRSEQ])
def settings(request, trained):
    return trained(request.param)


@pytest.fixture(scope="module")
def translator(settings):
    return load_translator(settings)


def test_translations_are_right_and_in_order(translator):
    translations = translator.translate(SOURCES)
    assert [t.text for t in translations] == ENGLISH
    assert not any(t.cut_off for t in translations)


def test_beam_search_finds_the_same_translations(settings):
    translations = load_translator(replace(settings, beams=3)).translate(SOURCES)
    assert [(t.text, t.cut_off) for t in translations] == [(text, False) for text in ENGLISH]


def test_english_words_attend_most_to_their_source(translator):
    right = []
    for source, english, alignment in zip(
        SOURCES, ENGLISH, translator.align(SOURCES, ENGLISH), strict=True
    ):
        places = word_attention(alignment, source, english).argmax(axis=1)
        found = [LEXICON[source.split()[place]] for place in places]
        right += [a == b for a, b in zip(found, english.split(), strict=True)]
    assert sum(right) / len(right) > 0.75  # Chance, and the diagonal, get a third.


def test_a_batch_changes_no_result(translator):
    sources, english = [UNSEEN, SOURCES[0], "море"], ["red & green sea, hill", ENGLISH[0], "sea"]
    assert translator.translate(sources)[1:] == [translator.translate([s])[0] for s in sources[1:]]
    for source, text, together in zip(
        sources, english, translator.align(sources, english), strict=True
    ):
        [alone] = translator.align([source], [text])
        assert together.weights == pytest.approx(alone.weights, abs=0.03)  # bf16 on some machines


def test_attention_does_not_look_ahead(translator):
    first, second = translator.align(["ёж yeşil море"] * 2, ["green cat sea", "green cat hill"])
    assert first.weights == pytest.approx(second.weights, abs=1e-6)


def test_tokens_cover_every_word_even_of_unknown_text(translator):
    english = "The cat's <red> frog & a well-known sea."
    [alignment] = translator.align([UNSEEN], [english])
    for text, tokens in ((UNSEEN, alignment.source), (english, alignment.english)):
        assert all(0 <= token.start <= token.end <= len(text) for token in tokens)
        assert all(any(map(word.overlaps, tokens)) for word in split_words(text))


def test_a_sentence_beyond_the_models_positions_is_reported_as_cut_off(translator):
    source = "море " * 520
    [translation] = translator.translate([source])
    assert translation.cut_off
    assert translator.align([source], ["sea"])[0].weights.sum() > 0


def test_answers_are_slices_of_the_original(settings, tmp_path):
    context = "  море kırmızı ёж\r\n\r\nкошка İlçe yeşil"
    test = TranslateTest(settings, tmp_path)
    [prediction] = test.predict(PointingReader("green cat town"), [Example("1", "ёж", context)])
    assert prediction.text == context[prediction.start : prediction.end] == "кошка İlçe yeşil"


def test_a_layer_that_the_model_lacks_is_refused(settings):
    with pytest.raises(InputError, match=r"attention_layer=1.*layers 0 to 0"):
        load_translator(replace(settings, attention_layer=1))


@pytest.mark.parametrize("kind", ["marian", "fsmt", FAIRSEQ[0]])
def test_a_model_of_another_language_is_refused(trained, kind):
    with pytest.raises(InputError, match="translates ru to en, not de to en"):
        load_translator(replace(trained(kind), language="de"))


@pytest.mark.parametrize("kind", ["m2m100", "nllb", "t5"])
def test_an_unknown_language_is_refused(trained, kind):
    with pytest.raises(InputError, match="'xx'"):
        load_translator(replace(trained(kind), language="xx"))


@pytest.mark.parametrize("kind", FAMILIES)
def test_greedy_decoding_equals_generate_as_rows_leave_the_batch(trained, kind):
    translator = load_translator(trained(kind))
    model, inputs = translator.model, translator._encode([UNSEEN, "море", *SOURCES[:4]])
    prefix, limits = translator._prefix, [9, 1, 2, 9, 3, 9]
    forced = next(iter(prefix[1:]), None)
    expected = model.generate(
        **inputs, max_length=len(prefix) + 9, use_cache=False, forced_bos_token_id=forced
    )
    with torch.no_grad():
        found = decode_greedily(model, inputs, prefix, limits)
    for ids, row, limit in zip(found, expected[:, len(prefix) :].tolist(), limits, strict=True):
        assert ids == [id for id in row[:limit] if id != model.config.pad_token_id]


@pytest.mark.parametrize("beams", [1, 2])
def test_a_translation_that_never_ends_is_cut_off(trained, beams):
    translator = load_translator(replace(trained("marian"), beams=beams))
    translator.model.final_logits_bias[0, translator.model.config.eos_token_id] = -1e4
    assert translator.translate(SOURCES[:1])[0].cut_off


def test_a_new_run_translates_nothing_but_another_layer_and_changed_weights_do(trained, tmp_path):
    folder = shutil.copytree(trained("marian").translator, tmp_path / "model")
    examples = [Example("1", SOURCES[0], SOURCES[1])]

    def translated(**more):
        test = TranslateTest(TranslationSettings(str(folder), "ru", **more), tmp_path)
        test.predict(PointingReader(" "), examples)
        return test.counts.translated

    assert [translated(), translated(), translated(attention_layer=0)] == [2, 0, 2]
    os.utime(folder / "model.safetensors", ns=(0, 0))
    assert translated() == 2


@pytest.mark.parametrize("beams", [1, 2])
def test_fsmt_gives_each_word_its_position_as_it_decodes(trained, beams):
    translator = load_translator(replace(trained("fsmt"), beams=beams, device="cpu"))
    ids = [*translator._prefix, *(id for _, id in translator.family.english_tokens(ENGLISH[0]))]
    with translator._inference():
        inputs = translator._encode(SOURCES[:1]) | {"decoder_input_ids": torch.tensor([ids])}
        expected = translator.model(**inputs, use_cache=False).logits[0]
    seen = []
    translator.model.register_forward_hook(lambda *call: seen.append(call[2].logits[0, -1].clone()))
    translator.translate(SOURCES[:1])
    torch.testing.assert_close(torch.stack(seen[: len(ids)]), expected, atol=0.1, rtol=0)


def marian_stating(trained, folder, source, target, *codes):
    """The toy Marian model, with other languages in its tokenizer's files."""
    shutil.copytree(trained("marian").translator, folder, dirs_exist_ok=True)
    config, vocabulary = folder / "tokenizer_config.json", folder / "vocab.json"
    stated = {"source_lang": source, "target_lang": target}
    config.write_text(json.dumps(json.loads(config.read_bytes()) | stated))
    ids = json.loads(vocabulary.read_bytes())
    letters = (piece for piece in list(ids) if len(piece) == 1)
    ids |= {code: ids.pop(piece) for code, piece in zip(codes, letters, strict=False)}
    vocabulary.write_text(json.dumps(ids))
    return str(folder)


@pytest.mark.parametrize(
    ("source", "target", "language", "fits"),
    [
        ("rus", "eng", "ru", True),
        ("ru", "en", "rus", True),
        ("sla", "eng", "ru", True),
        ("uk+ru", "en", "ru", True),
        ("deu", "eng", "ru", False),
        ("de+nl", "en", "ru", False),
        ("rus", "fra", "ru", False),
    ],
)
def test_marians_codes_are_matched_in_any_form(trained, tmp_path, source, target, language, fits):
    settings = TranslationSettings(marian_stating(trained, tmp_path, source, target), language)
    if fits:
        assert load_translator(settings).translate(SOURCES[:1])[0].text == ENGLISH[0]
    else:
        with pytest.raises(InputError, match=f"to {target}, not ru to en"):
            load_translator(settings)


def test_a_marian_model_with_several_targets_is_asked_for_english(trained, tmp_path):
    folder = marian_stating(trained, tmp_path, "rus", "gem", ">>deu<<", ">>eng<<")
    translator = load_translator(TranslationSettings(folder, "ru"))
    first = translator._encode(SOURCES[:1])["input_ids"][0, 0]
    assert first == translator.tokenizer.convert_tokens_to_ids(">>eng<<")
    [alignment] = translator.align(SOURCES[:1], ENGLISH[:1])
    assert [SOURCES[0][s.start : s.end] for s in alignment.source] == ["", *SOURCES[0].split()]
    marian_stating(trained, tmp_path, "rus", "roa", ">>fra<<")
    with pytest.raises(InputError, match="no English among its targets"):
        load_translator(TranslationSettings(folder, "ru"))


@pytest.fixture
def publish(trained, tmp_path, monkeypatch):
    """Makes the toy M2M100 the hub's `facebook/m2m100_418M` at a commit, in an offline cache."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    repository = tmp_path / "models--facebook--m2m100_418M"

    def publish(commit):
        folder = shutil.copytree(trained("m2m100").translator, repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs/main").write_text(commit)
        return folder

    return publish


def test_a_new_commit_of_a_hub_model_is_translated_again(publish, tmp_path):
    def translated():
        test = TranslateTest(TranslationSettings("auto", "fr"), tmp_path / "translations")
        test.predict(PointingReader(" "), [Example("1", SOURCES[0], SOURCES[1])])
        return test.counts.translated

    with pytest.raises(InputError, match="cannot load the translator 'facebook/m2m100_418M'"):
        translated()
    publish("0" * 40)
    assert [translated(), translated()] == [2, 0]
    publish("1" * 40)
    assert translated() == 2


def test_pickled_tensors_are_read_only_for_the_models_that_auto_names(publish, monkeypatch):
    monkeypatch.delenv("ADVQA_ALLOW_PICKLE", raising=False)
    folder = publish("0" * 40)
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()

    assert load_translator(TranslationSettings("auto", "fr")).depth == 1
    with pytest.raises(InputError, match="ADVQA_ALLOW_PICKLE"):
        load_translator(TranslationSettings(str(folder), "fr"))
    torch.save({"no tensor": FairseqSettings()}, folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="Weights only load failed"):
        load_translator(TranslationSettings("auto", "fr"))


def test_a_reader_is_not_a_translator(tiny_model):
    with pytest.raises(InputError, match="cannot load the translator"):
        load_translator(TranslationSettings(str(tiny_model), "de"))


@pytest.mark.integration
def test_a_damaged_checkpoint_gives_one_line(trained, tmp_path):
    (tmp_path / "damaged.pt").write_text("no checkpoint")
    with pytest.raises(InputError, match=r"^[^\n]*damaged.pt' failed \(\S*Error[^\n]*$"):
        load_translator(
            replace(trained("fairseq-bpe"), translator=f"fairseq:{tmp_path}/damaged.pt")
        )


@pytest.mark.integration
def test_the_worker_ends_with_its_translator_and_an_ensemble_averages(trained):
    settings = trained("fairseq-bpe")
    members = [replace(settings, translator=f"fairseq:{path}") for path in settings.checkpoints]
    translators = [load_translator(each) for each in (settings, *members)]
    both, first, second = (t.align(SOURCES[:1], ENGLISH[:1])[0].weights for t in translators)
    assert both == pytest.approx((first + second) / 2, abs=1e-5)
    assert both != pytest.approx(first, abs=1e-5)
    workers = [translator._worker for translator in translators]
    del translators
    gc.collect()
    assert all(worker.returncode is not None for worker in workers)


def test_a_missing_fairseq_names_the_make_target(tmp_path):
    checkpoint = tmp_path / "model.pt"
    checkpoint.touch()
    options = FairseqSettings(python=str(tmp_path / "python"))
    with pytest.raises(InputError, match="make fairseq"):
        load_translator(TranslationSettings(f"fairseq:{checkpoint}", "ru", fairseq=options))
