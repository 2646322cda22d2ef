"""Each family loads, answers, trains under each objective, saves and reloads.

The reference is transformers alone: its own model, on its tokenizer's own encoding of one pair.
"""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from conformance.families import FAMILIES, save_family
from tokenizers import Regex, pre_tokenizers
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from advqa.core import Answer, Edit, Example, apply_edits
from advqa.core.edits import as_variant
from advqa.reader import Reader
from advqa.training import TrainSettings, WindowCache, train
from advqa.training.data.plan import Item, make_plan
from advqa.training.distributed.cluster import Cluster
from advqa.training.loop import assemble
from advqa.training.model.anatomy import word_embeddings
from advqa.training.model.student import read

# Of unlike lengths, so that a batch has padding; the first is long enough for sparse attention.
EXAMPLES = [
    Example(f"q{number}", question, context, (Answer(gold, context.index(gold)),), domain=gold)
    for number, (question, context, gold) in enumerate(
        [
            (
                "when was the mill built?",
                "the old mill by the river Avon was built in 1874.",
                "1874",
            ),
            ("who built the mill?", "the mill was built by Holt.", "Holt"),
            ("who?", "by old Holt", "Holt"),
        ]
    )
]
STEP = TrainSettings(
    learning_rate=1e-2, steps=1, batch_size=3, dropout=0, weight_decay=0, centroid_weight=30
)
TYPED = ("bert", "electra", "albert", "mobilebert", "xlnet", "funnel")


@pytest.fixture(scope="module", params=FAMILIES)
def folder(request, tmp_path_factory):
    return save_family(request.param, tmp_path_factory.mktemp(request.param))


@pytest.fixture(scope="module")
def reference(folder):
    """For each example: the logits, (2, length), and the encoding with its context's positions."""
    model = AutoModelForQuestionAnswering.from_pretrained(folder)
    if model.config.model_type == "big_bird":  # Or it would switch at the first short input.
        model.base_model.set_attention_type("original_full")
    tokenizer, found = AutoTokenizer.from_pretrained(folder), []
    slot = int(tokenizer.padding_side == "right")
    for example in EXAMPLES:
        pair = (example.question, example.context)[:: 1 if slot else -1]
        typed = model.config.model_type in TYPED
        inputs = tokenizer(*pair, return_token_type_ids=typed, return_tensors="pt")
        output = model(**inputs)
        context = [n for n, sequence in enumerate(inputs.sequence_ids()) if sequence == slot]
        found.append(
            (torch.cat([output.start_logits, output.end_logits]).detach(), inputs, context)
        )
    return found


def load(folder, precision="fp32"):
    return Reader.load(folder, abstain="never", precision=precision, device="cpu")


def weights(reader):
    return {name: value.detach().clone() for name, value in reader.model.named_parameters()}


def unchanged(before, reader):
    """The matrices that training left as they were."""
    after = weights(reader)
    return {n for n, value in before.items() if value.ndim > 1 and torch.equal(value, after[n])}


def test_answers_have_the_scores_of_the_tokenizers_own_encoding(folder, reference):
    predictions = load(folder).predict(EXAMPLES)
    for example, answer, (logits, inputs, context) in zip(
        EXAMPLES, predictions, reference, strict=True
    ):
        assert answer.text == example.context[answer.start : answer.end] != ""
        offsets = inputs.encodings[0].offsets
        for span in answer.candidates:
            firsts = [n for n in context if offsets[n][0] <= span.start < offsets[n][1]]
            lasts = [n for n in context if offsets[n][0] < span.end <= offsets[n][1]]
            expected = [float(logits[0, a] + logits[1, b]) for a in firsts for b in lasts]
            assert min(abs(span.score - score) for score in expected) < 1e-4


def test_training_sees_the_logits_of_the_tokenizers_own_encoding(folder, reference):
    reader = load(folder)
    # Funnel pools padding into real tokens, as in any fine-tuning of it: it gets a window a pass.
    settings = replace(STEP, batch_tokens=1 if reader.model.config.model_type == "funnel" else None)
    objective, batcher = assemble(reader, settings, 1, 0, Cluster(torch.device("cpu")))
    items = [Item(window) for example in EXAMPLES for window in reader.windower.cut(example)]
    rows = [row for batch in batcher(items, 0) for row in read(objective.model, batch).log_probs]
    for ours, (logits, *_) in zip(rows, reference, strict=True):
        expected = logits.log_softmax(1)
        torch.testing.assert_close(ours[:, : logits.shape[1]], expected, atol=1e-4, rtol=1e-5)


def test_a_perturbation_moves_the_word_embedding_of_its_own_token(folder):
    reader = load(folder)
    objective, batcher = assemble(reader, STEP, 1, 0, Cluster(torch.device("cpu")))
    model, table = objective.model, word_embeddings(objective.model).weight
    items = [Item(window) for example in EXAMPLES for window in reader.windower.cut(example)]
    batch = batcher(items, 0)[0]
    ids = batch.inputs["input_ids"][batch.real]
    change = torch.zeros(len(ids), table.shape[1], requires_grad=True)
    if model.config.is_encoder_decoder:  # Only the encoder's input is perturbed.
        model.get_decoder().embed_tokens.register_forward_hook(lambda *call: call[2].detach())
    reading = read(model, batch, change)
    assert reading.features.shape == (len(batch.lengths), model.config.hidden_size)
    by_token, by_word = torch.autograd.grad(reading.log_probs[:, :, 0].sum(), [change, table])
    assert by_token.any()
    torch.testing.assert_close(torch.zeros_like(table).index_add(0, ids, by_token), by_word)


@pytest.mark.parametrize("objective", ["plain", "grla", "adva", "alum"])
def test_each_objective_takes_a_step(folder, objective):
    reader = load(folder)
    before = weights(reader)
    (record,) = train(
        reader, EXAMPLES, replace(STEP, objective=objective, alum_epsilon=0.1)
    ).history
    assert (record["loss"] > record["qa_loss"]) == (objective != "plain")
    still = unchanged(before, reader)
    assert len(still) < sum(value.ndim > 1 for value in before.values()) / 4
    table = word_embeddings(reader.model).weight
    assert not any(reader.model.get_parameter(name) is table for name in still)


def test_anchored_and_whitened_training_in_bf16_moves_the_linear_layers(folder):
    reader = load(folder, "bf16")
    before = weights(reader)
    (record,) = train(reader, EXAMPLES, replace(STEP, anchor=2, whiten=True)).history
    assert math.isfinite(record["loss"])
    assert len(unchanged(before, reader)) < sum(value.ndim > 1 for value in before.values()) - 4


def test_a_presets_recipe_in_bf16_freezes_distils_saves_and_reloads(folder, tmp_path):
    reader = load(folder, "bf16")
    before = weights(reader)
    recipe = replace(STEP, objective="adva+alum", freeze_layers=1, distill=0.5, dropout=None)
    assert math.isfinite(train(reader, EXAMPLES, recipe).history[0]["loss"])
    still = unchanged(before, reader)
    table = word_embeddings(reader.model).weight
    assert any(reader.model.get_parameter(name) is table for name in still)
    matrices = [name for name, value in before.items() if value.ndim > 1]
    lowest = next(name for name in matrices if ".0." in name)
    assert (lowest in still) == (reader.model.config.model_type != "albert")
    assert not {name for name in still if "qa_" in name} and len(still) < 0.7 * len(matrices)

    reader.save(tmp_path)
    assert load(tmp_path, "bf16").predict(EXAMPLES) == reader.predict(EXAMPLES)


def test_it_teaches_in_characters_what_a_student_of_single_letters_can_place(
    folder, reference, letters
):
    """The teacher's contract: the mass of each of its tokens lands on that token's characters."""
    parent, (logits, inputs, context) = EXAMPLES[1], reference[1]
    variant = as_variant(apply_edits(parent, [Edit(0, 0, "x y ")]), "add-sent")
    cache = WindowCache(letters)
    plan = make_plan([parent, variant], TrainSettings(distill=1), 0, cache, load(folder))
    (window,) = cache.windows(variant)
    (taught,) = [item.teacher for item in plan.items if item.window is window]

    ids, tokenizer = inputs["input_ids"][0].tolist(), AutoTokenizer.from_pretrained(folder)
    null = ids.index(tokenizer.cls_token_id) if tokenizer.cls_token_id in ids else 0
    expected = np.zeros_like(taught)
    expected[:, window.null_index] = logits[:, null].exp()
    for position in context:
        start, end = inputs.encodings[0].offsets[position]
        places = [4 + n for n in range(start, end) if parent.context[n] != " "]
        for side, place in enumerate(places[:1] + places[-1:]):
            token = window.context_start + window.offsets[:, 0].tolist().index(place)
            expected[side, token] += logits[side, position].exp()
    np.testing.assert_allclose(taught, expected / expected.sum(1, keepdims=True), atol=1e-5)


@pytest.fixture(scope="module")
def letters(tiny_model):
    """A reader whose every token is one character."""
    reader = load(tiny_model)
    reader.tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Split(Regex("."), "isolated")]
    )
    return Reader(reader.model, reader.tokenizer, reader.settings)
