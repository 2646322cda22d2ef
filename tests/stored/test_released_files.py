"""What a release's own code wrote opens whole, and is neither refused nor made again."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from stored.conftest import RELEASES, later_releases, with_defences
from torch.optim.optimizer import register_optimizer_step_post_hook

from advqa.adversaries import Bank
from advqa.core import Policy, read_examples, write_examples
from advqa.core.predictions import read_predictions
from advqa.reader import Reader
from advqa.search import Candidate, Outcome, SearchSettings, search

pytestmark = pytest.mark.usefixtures("files")
SETTINGS = ["--config", "params.yaml"]
HARDEN = ["harden", *SETTINGS, "--preset", "quick", "--no-track", "--out", "run"]
TRAIN = ["train", *SETTINGS, "--data", "toy.jsonl", "--policy", "policy.json"]
# A softmax cancels these, so their gradient is rounding noise, which Adam scales up.
CANCELLED = ("key.bias", "layer.1.output.LayerNorm.bias", "qa_outputs.bias")


def read(path):
    return json.loads(Path(path).read_bytes())


def trials_in(journal):
    return [json.loads(line) for line in Path(journal).read_bytes().splitlines()[1:]]


def recorded_search(release, name):
    if name == "focused" and release == RELEASES[0]:
        pytest.skip("the first release had no such space")
    return Path(f"journals/{name}.jsonl"), read(f"journals/{name}.json")


def assert_same_training(actual, expected, share=0.01):
    """They differ by under that share of the distance that training moved the weights."""

    def weights(folder):
        tensors = sorted(load_file(f"{folder}/model.safetensors").items())
        return torch.cat([t.flatten() for name, t in tensors if not name.endswith(CANCELLED)])

    moved = (weights(expected) - weights("base")).norm()
    assert (weights(actual) - weights(expected)).norm() < share * moved


@pytest.fixture
def steps():
    """Has an item for each step that an optimizer takes."""
    taken = []
    hook = register_optimizer_step_post_hook(lambda *_: taken.append(None))
    yield taken
    hook.remove()


def test_a_run_stopped_in_its_search_keeps_its_trials_and_runs_to_the_end(advqa):
    [journal] = Path("stopped-in-search").rename("run").glob(".state/**/journal*.jsonl")
    finished = trials_in(journal)
    advqa(*HARDEN)
    trials = trials_in("run/search/journal.jsonl")
    assert len(finished) == 2
    assert trials[:2] == finished  # Their seconds too, which no second run would repeat.
    unbroken = trials_in("stopped-in-report/search/journal.jsonl")
    assert [t["policy"] for t in trials[:3]] == [t["policy"] for t in unbroken[:3]]
    assert len(trials) == len(unbroken)
    assert Path("run/report.html").exists()


def test_a_run_stopped_in_its_final_training_takes_only_the_missing_steps(advqa, steps):
    Path("stopped-in-training").rename("run")
    advqa(*HARDEN, "--keep-rivals")
    assert 24 < len(steps) < 48  # The control was done, and the second of three models begun.
    # The other two train on today's variants, which are not those that the release wrote.
    assert_same_training("run/rivals/control", "stopped-in-report/rivals/control")


def test_a_run_stopped_before_its_report_trains_nothing_and_keeps_its_scores(advqa, steps):
    before = read(Path("stopped-in-report").rename("run") / "scores.json")
    advqa(*HARDEN)
    assert not steps
    assert before.items() <= read("run/scores.json").items()
    assert Path("run/report.html").exists()


def test_train_resumes_a_checkpoint(advqa, steps):
    advqa(*TRAIN, "--no-track", "--out", "stopped-train")
    assert len(steps) == 24 - 19
    assert_same_training("stopped-train", "trained", 0.05)  # Its last steps see other variants.


def test_a_released_run_refuses_other_data_and_other_settings(advqa):
    Path("stopped-in-training").rename("run")
    assert "seed was 0" in advqa(*HARDEN, "--seed", 1, status=2).err
    assert "train.steps was 24" in advqa(*HARDEN, "--set", "train.steps=9", status=2).err
    write_examples(read_examples("toy.jsonl")[:-20], "toy.jsonl")
    assert "data has changed" in advqa(*HARDEN, status=2).err


def test_a_released_bank_never_gives_other_variants_than_todays():
    examples, names = read_examples("originals.jsonl"), ["add-sent", "perturb-question"]
    assert Bank(examples, cache="bank").attack(names) == Bank(examples, cache="new").attack(names)


@pytest.mark.parametrize("name", ["compact", "bayesaugment", "autoaugment", "focused", "bayes"])
def test_a_finished_journal_replays_to_the_same_choice(release, name):
    journal, record = recorded_search(release, name)
    before, settings = journal.read_bytes(), SearchSettings(**record["settings"])
    result = search(lambda _: 0.0, record["adversaries"], settings, journal=journal)
    assert journal.read_bytes() == before
    assert result.policy.rates == record["rates"]


@pytest.mark.parametrize("name", ["compact", "bayesaugment", "autoaugment", "focused"])
def test_a_journal_cut_short_goes_on_with_the_trials_of_the_unbroken_search(release, name):
    journal, record = recorded_search(release, name)
    unbroken = {
        Candidate(Policy.from_dict(t["policy"]), {}, t["budget"], t["seed"]).key: t["outcome"]
        for t in trials_in(journal)
    }
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:4]))
    settings = SearchSettings(**record["settings"])
    result = search(
        lambda c: Outcome(**unbroken[c.key]), record["adversaries"], settings, journal=journal
    )
    assert {trial.candidate.key for trial in result.trials} == unbroken.keys()
    assert result.policy.rates == record["rates"]


@later_releases
def test_a_merged_search_keeps_its_trials_and_tries_the_policies_of_an_unbroken_one(advqa):
    finished = trials_in(*Path("stopped-merging/.state").rglob("journal*.jsonl"))
    advqa("search", "--config", "stopped-merging/config.yaml", "--out", "stopped-merging")
    found, unbroken = map(trials_in, ["stopped-merging/search/journal.jsonl", "merged.jsonl"])
    assert [t["policy"] for t in found] == [t["policy"] for t in unbroken]
    assert found[: len(finished)] == finished != []
    assert all(trial["outcome"] for trial in found)


@later_releases
@pytest.mark.parametrize("model", ["calibrated", "exported"])
def test_a_calibrated_model_and_its_export_answer_as_they_did(advqa, model):
    advqa("predict", "--model", model, "--data", "mixed.jsonl", "--out", "today.json")
    now, then = (read_predictions(Path(name)) for name in ("today.json", f"{model}.json"))
    assert [p.text for p in now] == [p.text for p in then]
    # They were recorded in bf16, and with other runners-up where a span met the length limit.
    assert [p.confidence for p in now] == pytest.approx([p.confidence for p in then], abs=0.02)


@later_releases
def test_an_audit_is_still_a_baseline(advqa):
    command = ["audit", *SETTINGS, "--baseline", "audit", "--no-track", "--json"]
    metrics = advqa(*command, "--model", "trained", "--out", "today").json
    assert metrics["gate"]["failures"] == []
    advqa(*command, "--model", "base", "--out", "worse", status=1)


@with_defences
@pytest.mark.parametrize("model", ["defended", "defended-export"])
def test_a_defended_model_and_its_export_keep_their_defences_and_answers(advqa, model):
    defences = Reader.load(model).defences
    assert defences.screen and defences.names == ("repair", "rank")
    advqa("predict", *SETTINGS, "--model", model, "--data", "attacked.jsonl", "--out", "today.json")
    now, then = (read_predictions(Path(name)) for name in ("today.json", f"{model}.json"))
    assert [(p.text, p.read_as) for p in now] == [(p.text, p.read_as) for p in then]


@with_defences
def test_an_evaluation_is_still_compared_with_todays(advqa):
    advqa("evaluate", *SETTINGS, "--data", "toy.jsonl", "--no-track", "--out", "today")
    assert advqa("compare", "scored", "today", "--json").json["toy"]["f1"]["p"] < 0.05
