import json
import sys

import pytest
import torch
from toy import toy_examples, write_project

from advqa.core import InputError, Policy, write_examples
from advqa.hardening import fitting, specialists
from advqa.hardening.blending import Blend, Recorder, add_change
from advqa.hardening.estimate import search_seconds
from advqa.hardening.keeping import Keeper
from advqa.hardening.recipe import Recipe
from advqa.hardening.reward import Measurement, Reward
from advqa.hardening.searching import trial_objective, why_no_search
from advqa.hardening.specialists import Specialist, Specialists
from advqa.hardening.splits import prepare
from advqa.reader import Reader
from advqa.search import Candidate
from advqa.workflow import load_config
from advqa.workflow.tracking.store import connect

TOY = toy_examples()
NOISE = ["typo", "disfluent"]
MERGED = {
    "attack": {"adversaries": NOISE},
    "mixture": {"adversaries": NOISE, "default": {"typo": 1.5, "disfluent": 0.5}},
    "search": {"space": "focused", "trials": 4, "finalists": 1},
    "trial": {"merge": True, "share": 0.3},
    "reward": {"target_alone": True, "by_family": True},
}


@pytest.fixture
def project(tmp_path, tiny_model):
    return write_project(tmp_path, tiny_model, **MERGED)


def objective_of(project, **changes):
    config = load_config(project / "params.yaml", changes)
    recipe = Recipe(Reader.load(config.model, **config.reader), TOY[:40], config)
    return trial_objective(recipe, TOY[40:50], TOY[50:60], project / "state")


def test_a_blend_is_the_merge_where_the_logits_are_linear_in_the_change(tiny_model):
    def recorded(*terms):
        recorder = Recorder(Reader.load(tiny_model, abstain="never", precision="fp32"))
        for change, coefficient in terms:
            add_change(recorder, change, coefficient)
        recorder.predict(TOY[:5])
        return recorder

    first, second = ({"qa_outputs.weight": torch.randn(2, 32)} for _ in range(2))
    base, merged = recorded(), recorded((first, 0.4), (second, 1.5))
    others = [(0.4, recorded((first, 1)).reading), (1.5, recorded((second, 1)).reading)]
    blend = Recorder(Blend(base, base.reading, others))
    blend.predict(TOY[:5])
    assert len(merged.reading) == 5
    for key, logits in merged.reading.items():
        assert blend.reading[key] == pytest.approx(logits, abs=1e-4)


@pytest.mark.parametrize(("times", "share"), [(-3, 0.33), (-0.9, 1)])
def test_the_largest_harmless_share_of_a_change_is_kept(teacher, times, share):
    """Shrinking the head changes no answer until its sign turns."""
    config = load_config()
    recipe = Recipe(Reader.load(teacher, precision="fp32"), TOY, config)
    head = recipe.reader.model.qa_outputs.weight
    before = head.detach().clone()
    add_change(recipe.reader, {"qa_outputs.weight": before}, times)
    assert Keeper(TOY[:20], 1, smooth=False).shrink(recipe) == share
    assert torch.allclose(head, before * (1 + times * share), atol=1e-6)


def team(gains=(abs, abs)):
    """Specialists that trained at a rate of 3. Each variant of b has five windows."""

    def measured(gain):
        return Measurement({"target": {e.id: gain(n) for n, e in enumerate(TOY)}}, {})

    a = Specialist("a", ("a",), 1, 3 / 4, b"", {}, measured(gains[0]))
    b = Specialist("b", ("b",), 5, 15 / 16, b"", {}, measured(gains[1]))
    return Specialists([a, b], {}, measured(lambda _: 0))


@pytest.mark.parametrize(
    ("rates", "coefficients"),
    [
        ({"a": 3}, [1, 0]),
        ({"b": 3}, [0, 1]),
        ({"a": 2.5, "b": 0.5}, [5 / 9, 4 / 9]),
        ({"a": 1}, [2 / 3, 0]),
    ],
)
def test_a_merge_averages_the_specialists_by_their_families_windows(rates, coefficients):
    assert team().coefficients(Policy.from_rates(rates)) == pytest.approx(coefficients)


def test_a_target_resembles_only_the_threats_whose_specialists_clearly_repair_it():
    reward = Reward([], TOY, load_config().reward)
    lucky, steady, harmful = (lambda n: 6 + 90 * (-1) ** n), (lambda n: 2 + n % 3), (lambda n: -n)
    said = team([lucky, steady]).resemblance(reward)
    assert "resembles these threats" in said
    assert "“b” (+3.0 [" in said
    assert "“a”" not in said
    said = team([harmful, lucky]).resemblance(reward)
    assert "resembles no threat" in said
    assert "nearest is “b”" in said


def test_only_the_finals_run_a_model_and_only_hyperparameters_train(project, monkeypatch):
    objective, calls = objective_of(project), []
    reader, fit = objective.recipe.reader, objective.recipe.fit
    reader.model.register_forward_hook(lambda *_: calls.append("read"))
    monkeypatch.setattr(objective.recipe, "fit", lambda *a: calls.append("fit") or fit(*a))
    policy, rewards = Policy.from_rates({"typo": 2}), []
    for name, work in (("explore", set()), ("final-1", {"read"}), ("tune", {"read", "fit"})):
        outcome = objective(Candidate(policy, round=name))
        assert set(calls) == work
        rewards.append(outcome.reward)
    own = objective.specialists.team[1]
    assert own.family == "typing"
    assert rewards[0] == pytest.approx(objective.reward.value(own.measurement), abs=3)
    assert rewards[1] == pytest.approx(rewards[0], abs=1)
    assert rewards[0] > objective.reward.value(objective.specialists.measurement) + 10


def test_the_users_own_reward_is_handed_the_merged_weights(project, monkeypatch):
    code = "def size(reader): return reader.model.qa_outputs.weight[0, 0].item()"
    (project / "head_reward.py").write_text(code)
    monkeypatch.syspath_prepend(project)
    objective = objective_of(project, **{"reward.function": "head_reward:size"})
    policies = [Policy.from_rates({"typo": rate}) for rate in (0, 0.1, 2)]
    outcomes = [objective(Candidate(policy, round="explore")).metrics for policy in policies]
    moves = [(m["dev/custom"] - outcomes[0]["dev/custom"]) for m in outcomes[1:]]
    ratio = outcomes[2]["coefficient/typing"] / outcomes[1]["coefficient/typing"]
    assert moves[1] / moves[0] == pytest.approx(ratio, rel=0.01)


def test_a_damaged_specialist_is_named(project):
    objective_of(project).specialists.team[0].weights.write_bytes(b"cut")
    with pytest.raises(InputError, match="safetensors is damaged"):
        objective_of(project)


def test_harden_resumes_among_the_specialists_and_records_every_choice(advqa, project, monkeypatch):
    write_examples(TOY[280:300], "a.jsonl")
    write_examples(TOY[300:], "b.jsonl")
    harden = ["harden", "--config", "params.yaml", "--target", "a.jsonl", "b.jsonl", "--out", "run"]
    harden += ["--set", "data.keep_questions=20", "--no-register", "--json"]
    trained, sizes, take_change, fit_keep = [], [], specialists.take_change, fitting.fit_keep

    def interrupt_the_second(recipe):
        trained.append(None)
        if len(trained) == 2:
            raise KeyboardInterrupt
        return take_change(recipe)

    monkeypatch.setattr(specialists, "take_change", interrupt_the_second)
    monkeypatch.setattr(
        fitting, "fit_keep", lambda recipe, dev: sizes.append(len(dev)) or fit_keep(recipe, dev)
    )
    assert advqa(*harden, "--dry-run").json["specialists"] == 2
    advqa(*harden, status=130)
    metrics = advqa(*harden).json
    assert len(trained) == 3
    assert "target resembles these threats" in metrics["search"]["verdict"]
    assert metrics["data"]["target-reward"]["origins"].keys() == {"a.jsonl", "b.jsonl"}
    assert sizes == [20] * 3
    assert not (project / "run/.state/specialists").exists()
    models = json.loads((project / "run/training/result.json").read_text())["models"]
    assert [model["keep"] for model in models.values()] == [1, 1, 1]
    run_id = json.loads((project / "run/registration.json").read_text())["run_id"]
    client = connect()
    run = client.get_run(run_id)
    children = client.search_runs([run.info.experiment_id], f"tags.mlflow.parentRunId = '{run_id}'")
    assert sorted(c.data.params["round"] for c in children) == ["explore"] * 4 + ["final-1"] * 2
    assert all({"keep", "coefficient/speech"} <= c.data.metrics.keys() for c in children)
    assert {"train/keep", "train/control/keep"} <= run.data.metrics.keys()


def test_merged_trials_need_no_workers(advqa, project, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    search = ["search", "--config", "params.yaml", "--no-track", "--json", "--out", "search"]
    assert len(advqa(*search, "--set", "search.workers=2").json["trials"]) == 6


@pytest.mark.parametrize(
    ("changes", "seconds"),
    [
        ({}, 100 + (20 + 6 * 2) * 250 + 26 * 100),
        ({"trial.merge": True}, 4 * 250 + (1 + 4 + 3) * 100),
        ({"trial.merge": True, "reward.function": "a:b"}, 4 * 250 + (1 + 4 + 23) * 100),
        ({"trial.merge": True, "search.time_budget_minutes": 1}, 4 * 250 + 5 * 100),
        ({"trial.merge": True, "search.time_budget_minutes": 26}, 26 * 60),
    ],
)
def test_the_estimate_counts_each_training_and_reading(changes, seconds):
    config = load_config(None, changes)
    specialists = 4 if config.trial.merge else 0
    assert search_seconds(config, 1000, 100, specialists) == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("settings", "target", "searched"),
    [
        ({}, [], False),
        ({"preset": "full"}, [], False),
        ({}, TOY[300:], True),
        ({"search.method": "rl"}, [], True),
        ({"reward.function": "a:b"}, [], True),
        ({"preset": "paper"}, [], True),
    ],
)
def test_a_search_needs_a_target_unless_it_is_asked_for(settings, target, searched):
    config = load_config(None, {"preset": "standard", "trial.min_dev": 0} | settings)
    splits = prepare(config.data, 0, train=TOY[:60], target=target or None)
    assert (not why_no_search(config, splits)) == searched


def test_the_search_command_needs_no_target(advqa, project):
    search = ["search", "--config", "params.yaml", "--no-track", "--json", "--out", "search"]
    search += ["--set", "trial.needs_target=true"]
    assert advqa(*search, "--dry-run").json["trials"] == len(advqa(*search).json["trials"]) == 6
