"""The centroids hide the domain, and the probe says whether they did."""

from dataclasses import replace

import pytest
import torch
from training.toys import assert_same_update, load, toy_examples, weights

from advqa.training import TrainSettings, WindowCache, train
from advqa.training.data.plan import Item, make_plan
from advqa.training.distributed.cluster import Cluster
from advqa.training.loop import assemble
from advqa.training.model.centroids import SUMS
from advqa.training.model.probe import balanced_accuracy

QUICK = TrainSettings("grla", 1e-3, steps=5, log_every=1, centroid_weight=30)


def test_both_objectives_hide_from_a_fresh_probe_what_plain_training_shows(steady_model):
    examples, unseen = toy_examples(1000), toy_examples(50, seed=1)
    accuracy = {}
    for objective in ("plain", "grla", "adva"):
        reader = load(steady_model)
        settings = TrainSettings(
            objective, 3e-3, steps=120, eval_every=120, probe=True, centroid_weight=30
        )
        accuracy[objective] = train(reader, examples, settings).history[-1]["probe_accuracy"]
        answers = zip(reader.predict(unseen), unseen, strict=True)
        assert sum(p.text == e.answers[0].text for p, e in answers) >= 48, objective
    assert accuracy["plain"] > 0.9
    assert max(accuracy["grla"], accuracy["adva"]) < (accuracy["plain"] + 0.5) / 2, accuracy


@pytest.mark.parametrize("objective", ["grla", "adva"])
def test_the_division_of_a_step_into_passes_changes_nothing(steady_model, objective):
    readers = {tokens: load(steady_model) for tokens in (30, 3000)}
    for tokens, reader in readers.items():
        train(reader, toy_examples(80), replace(QUICK, objective=objective, batch_tokens=tokens))
    assert_same_update(*map(weights, readers.values()), load(steady_model))


def test_a_probe_leaves_plain_training_as_it_is_and_reads_unlabelled_domains(tiny_model):
    examples = toy_examples(80, unlabelled_every=2)  # All of one domain.
    probed, unprobed = load(tiny_model), load(tiny_model)
    settings = replace(QUICK, objective="plain", eval_every=2)
    history = train(probed, examples, replace(settings, probe=True)).history
    assert [row["step"] for row in history if "probe_accuracy_first_token" in row] == [2, 4, 5]
    assert "probe_accuracy" not in train(unprobed, examples, settings).history[-1]
    assert torch.equal(weights(probed), weights(unprobed))


def test_every_question_on_a_probed_passage_is_withheld_and_still_trained_on(reader):
    firsts = toy_examples(80)
    examples = firsts + [replace(e, id=f"{e.id}b", question="a ?") for e in firsts]
    cache = WindowCache(reader)
    plan = make_plan(examples, TrainSettings("grla"), 0, cache)
    passage = {cache.windows(e)[0]: e.passage_id for e in examples}
    probed = {passage[item.window] for item in plan.probed}
    trained = {item.window for step in plan.steps for item in step}
    withheld = {item.window for item in plan.items if item.withheld}
    assert (len(probed), len(trained), len(withheld)) == (20, 160, 40)
    assert withheld == {window for window in trained if passage[window] in probed}


@pytest.mark.parametrize("objective", ["grla", "adva"])
@pytest.mark.parametrize("withheld", [{0}, {0, 2}, {0, 1, 2, 3}])
def test_a_withheld_window_reaches_no_discriminator(reader, objective, withheld):
    items = [
        Item(next(reader.windower.cut(example)), row % 2, labelled=False)
        for row, example in enumerate(toy_examples(5))
    ]

    def outcome(first):
        cluster = Cluster(torch.device("cpu"))
        module, batcher = assemble(reader, replace(QUICK, objective=objective), 2, 0, cluster)
        for _ in range(2):
            module.end_step(module(batcher(items, 0)[0])[1])
        step = [replace(x, withheld=row in withheld) for row, x in enumerate([first, *items[1:4]])]
        loss, metrics = module(batcher(step, 0)[0])
        loss.backward()
        return metrics[SUMS], [parameter.grad for parameter in module.parameters()]

    torch.testing.assert_close(outcome(items[0]), outcome(items[4]), rtol=1e-3, atol=1e-4)


def test_too_little_data_for_the_probe_or_the_centroids_is_said(reader, caplog):
    history = train(reader, toy_examples(8), replace(QUICK, batch_size=1)).history
    assert "probe_accuracy" not in history[-1]
    assert "no probe is logged" in caplog.text and "5 of 5 steps hold one domain" in caplog.text


def test_the_probe_is_at_chance_on_noise_and_finds_a_faint_feature_of_a_small_domain():
    labels = torch.tensor([0] * 300 + [1] * 60 + [2] * 60)
    features = torch.randn(420, 200, generator=torch.Generator().manual_seed(0))
    assert balanced_accuracy(features, labels) == pytest.approx(1 / 3, abs=0.08)
    features[:, :40] = 1e-4 * (features[:, :40] + 4 * (labels[:, None] == torch.arange(40) % 3))
    assert balanced_accuracy(features, labels) > 0.95
