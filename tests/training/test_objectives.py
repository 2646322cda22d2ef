"""Each objective against a reference that reads one unpadded window at a time."""

from copy import deepcopy
from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.nn import functional
from training.toys import load, toy_examples

from advqa.training import TrainSettings, train
from advqa.training.data.plan import Item
from advqa.training.model.batches import Batcher
from advqa.training.model.objectives import Objective
from advqa.training.model.student import make_student

LAMBDA, ALPHA, EPSILON = 0.3, 2.0, 0.02


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(context, features):
        return features.clone()

    @staticmethod
    def backward(context, gradient):
        return -LAMBDA * gradient


def read(model, window, delta=0):
    embedded = model.bert.embeddings.word_embeddings(torch.tensor(window.input_ids)[None].long())
    types = torch.tensor(window.token_type_ids)[None].long()
    hidden = model.bert(inputs_embeds=embedded + delta, token_type_ids=types)[0][0]
    return model.qa_outputs(hidden).T, hidden[0]


def symmetric_kl(first, second):
    p, q = (torch.distributions.Categorical(logits=logits) for logits in (first, second))
    return (
        torch.distributions.kl_divergence(p, q) + torch.distributions.kl_divergence(q, p)
    ).mean()


def alum_reference(model, window, seed):
    noise = torch.randn(len(window), 32, generator=torch.Generator().manual_seed(seed))
    delta = (0.1 * EPSILON * noise).requires_grad_()
    clean = read(model, window)[0]
    (slope,) = torch.autograd.grad(
        symmetric_kl(read(model, window, delta)[0], clean.detach()), delta
    )
    step = EPSILON * slope / slope.abs().max(1, keepdim=True).values
    worst = (delta.detach() + step).clamp(-EPSILON, EPSILON)
    return symmetric_kl(read(model, window, worst)[0], clean)


def reference(name, model, discriminator, items, seeds):
    """Fill the gradients of both networks, and return the losses."""
    readings = [read(model, item.window) for item in items]
    labelled = [row for row, item in enumerate(items) if item.labelled]
    features = torch.stack([feature for _, feature in readings])
    domains = torch.tensor([item.domain for item in items])
    qa = [
        functional.cross_entropy(readings[row][0], torch.tensor(items[row].window.target))
        for row in labelled
    ]
    losses = {"qa_loss": torch.stack(qa).mean()}
    total = losses["qa_loss"]
    if "alum" in name:
        terms = [alum_reference(model, items[row].window, seeds[row]) for row in labelled]
        losses["alum_loss"] = torch.stack(terms).mean()
        total = total + ALPHA * losses["alum_loss"]
    if "grla" in name:
        logits = discriminator(Reverse.apply(features))
        losses["domain_loss"] = functional.cross_entropy(logits, domains)
        total = total + losses["domain_loss"]
    if "adva" in name:
        log_probs = discriminator(features).log_softmax(1)
        uniform = torch.full_like(log_probs, 0.5)
        losses["confusion_loss"] = functional.kl_div(log_probs, uniform, reduction="batchmean")
        total = total + LAMBDA * losses["confusion_loss"]
    total.backward()
    if "adva" in name:  # The second step, which must not inherit the first one's gradients.
        discriminator.zero_grad()
        losses["domain_loss"] = functional.cross_entropy(discriminator(features.detach()), domains)
        losses["domain_loss"].backward()
    return losses


@pytest.mark.parametrize("packed", [True, False], ids=["packed", "padded"])
@pytest.mark.parametrize("name", ["plain", "grla", "adva", "alum", "grla+alum", "adva+alum"])
def test_loss_and_gradients_equal_the_reference(reader, name, packed):
    settings = TrainSettings(name, domain_weight=LAMBDA, alum_weight=ALPHA, alum_epsilon=EPSILON)
    items = [
        Item(next(reader.windower.cut(example)), int(example.domain == "late"), example.labelled)
        for example in toy_examples(7, unlabelled_every=3)
    ]
    torch.manual_seed(0)
    objective = Objective(make_student(reader.model, settings, packed), settings, 2, bf16=False)
    discriminator = nn.Sequential(
        nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 2)
    )
    for ours, theirs in zip(objective.terms.parameters(), discriminator.parameters(), strict=False):
        theirs.data.copy_(ours)

    batcher = Batcher(reader.model.config, reader.windower, torch.device("cpu"), 45, packed)
    batches = batcher(items, seed=1)
    assert len(batches) > 1
    measured = []
    for batch in batches:
        loss, metrics = objective(batch)
        loss.backward()
        measured.append(metrics)

    longest_first = sorted(range(7), key=lambda row: -len(items[row].window))
    (whole,) = replace(batcher, token_budget=1000)(items, seed=1)
    seeds = dict(zip(longest_first, whole.seeds, strict=True))
    model = deepcopy(reader.model)
    for key, expected in reference(name, model, discriminator, items, seeds).items():
        assert sum(m[key].item() for m in measured) == pytest.approx(expected.item(), rel=2e-3)
    theirs = [
        *model.parameters(),
        *(discriminator.parameters() if "domain" in objective.terms else ()),
    ]
    for ours, expected in zip(objective.parameters(), theirs, strict=True):
        torch.testing.assert_close(ours.grad, expected.grad, rtol=1e-3, atol=2e-5)


def discriminator_accuracy(model, name, weight):
    """Over the second half of a run on data whose questions give the domain away."""
    marks = {"early": "a b c d", "late": "w x y z"}
    examples = [replace(e, question=marks[e.domain]) for e in toy_examples(200)]
    settings = TrainSettings(
        name,
        3e-4,
        8,
        steps=120,
        domain_weight=weight,
        discriminator_learning_rate=1e-2,
        log_every=60,
        probe=False,
    )
    return train(load(model), examples, settings).history[-1]["domain_accuracy"]


def test_the_discriminator_reads_a_planted_domain_when_unopposed(steady_model):
    assert discriminator_accuracy(steady_model, "grla", 0.0) > 0.9


@pytest.mark.parametrize(("name", "weight"), [("grla", 10.0), ("adva", 100.0)])
def test_domain_objectives_hide_a_planted_domain_from_the_discriminator(steady_model, name, weight):
    assert discriminator_accuracy(steady_model, name, weight) < 0.75


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_alum_reaches_its_epsilon(steady_model, precision):
    settings = TrainSettings("alum", steps=1, batch_size=4)
    (record,) = train(load(steady_model, precision=precision), toy_examples(4), settings).history
    assert record["perturbation"] == pytest.approx(settings.alum_epsilon, rel=1e-4)
    assert record["alum_loss"] > 0


def test_alum_measures_the_perturbation_and_not_dropout(tiny_model):
    settings = TrainSettings("alum", steps=1, alum_epsilon=1e-9)
    (record,) = train(load(tiny_model), toy_examples(8), settings).history
    assert record["alum_loss"] < 1e-9
