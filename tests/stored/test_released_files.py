"""What a release's own code wrote opens whole, and is neither refused nor made again."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from stored.conftest import RELEASES, first_release, later_releases
from torch.optim.optimizer import register_optimizer_step_post_hook

from advqa.adversaries import AdversarySettings, Bank
from advqa.core import Policy, read_examples
from advqa.core.predictions import read_predictions
from advqa.core.storage import cache_dir
from advqa.search import Candidate, Factor, Outcome, SearchSettings, search

pytestmark = pytest.mark.usefixtures("files")
HARDEN = ["harden", "--config", "params.yaml", "--preset", "quick", "--no-track", "--out", "run"]
TRAIN = ["train", "--config", "params.yaml", "--data", "toy.jsonl", "--policy", "policy.json"]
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


def assert_same_training(actual, expected):
    """They differ by under a hundredth of the distance that training moved the weights."""

    def weights(folder):
        tensors = sorted(load_file(f"{folder}/model.safetensors").items())
        return torch.cat([t.flatten() for name, t in tensors if not name.endswith(CANCELLED)])

    moved = (weights(expected) - weights("base")).norm()
    assert (weights(actual) - weights(expected)).norm() < 0.01 * moved


@pytest.fixture
def released_bank(release, tmp_path, monkeypatch):
    """The user's cache, with the variants that the release's own code made for these runs."""
    cache = tmp_path / "cache"
    (cache / "bank").mkdir(parents=True)
    (cache / "spacy").symlink_to(cache_dir("spacy"))
    shutil.copy(release / "training-bank.sqlite", cache / "bank/bank-v1.sqlite")
    monkeypatch.setenv("ADVQA_CACHE", str(cache))


@pytest.fixture
def steps():
    """Has an item for each step that an optimizer takes."""
    taken = []
    hook = register_optimizer_step_post_hook(lambda *_: taken.append(None))
    yield taken
    hook.remove()


def test_a_run_stopped_in_its_search_keeps_its_trials_and_runs_to_the_end(advqa):
    [journal] = Path("stopped-in-search").rename("run").glob(".state/journal-*.jsonl")
    finished = trials_in(journal)
    advqa(*HARDEN)
    trials = trials_in("run/search/journal.jsonl")
    assert len(finished) == 2
    assert trials[:2] == finished  # Their seconds too, which no second run would repeat.
    unbroken = trials_in("stopped-in-report/search/journal.jsonl")
    assert [t["policy"] for t in trials[:3]] == [t["policy"] for t in unbroken[:3]]
    assert len(trials) == len(unbroken)
    assert Path("run/report.html").exists()


@pytest.mark.usefixtures("released_bank")
def test_a_run_stopped_in_its_final_training_takes_only_the_missing_steps(advqa, steps, release):
    Path("stopped-in-training").rename("run")
    advqa(*HARDEN, *([] if release == RELEASES[0] else ["--keep-rivals"]))
    assert 24 < len(steps) < 48  # The control was done, and the second of three models begun.
    for model in ("model", "rivals/uniform", "rivals/control"):
        assert_same_training(f"run/{model}", f"stopped-in-report/{model}")


def test_a_run_stopped_before_its_report_trains_nothing_and_keeps_its_scores(advqa, steps):
    before = read(Path("stopped-in-report").rename("run") / "scores.json")
    advqa(*HARDEN)
    assert not steps
    assert before.items() <= read("run/scores.json").items()
    assert Path("run/report.html").exists()


@pytest.mark.usefixtures("released_bank")
def test_train_resumes_a_checkpoint_and_from_the_start_gives_the_same_weights(advqa, steps):
    advqa(*TRAIN, "--no-track", "--out", "stopped-train")
    assert len(steps) == 24 - 19
    assert_same_training("stopped-train", "trained")
    advqa(*TRAIN, "--no-track", "--out", "anew", "--set", "adversaries.as_released=true")
    assert_same_training("anew", "trained")


@first_release
def test_a_run_whose_bank_was_deleted_goes_on_with_todays_variants(advqa, steps):
    Path("stopped-in-training").rename("run")
    advqa(*HARDEN)
    assert len(steps) == 48  # The control has no variants, and is kept.
    assert_same_training("run/rivals/control", "stopped-in-report/rivals/control")


def test_a_bank_gives_its_variants_without_parsing_anything():
    code = (
        "import sys; sys.modules['spacy'] = None\n"
        "from advqa.adversaries import AdversarySettings, Bank\n"
        "from advqa.core import read_examples, write_examples\n"
        "examples = read_examples('originals.jsonl')\n"
        "settings = AdversarySettings(as_released=True)\n"
        "attacks = Bank(examples, settings, cache='bank').attack(sys.argv[1:])\n"
        "write_examples(attacks.examples, 'found.jsonl')"
    )
    subprocess.run([sys.executable, "-c", code, *read("skipped.json")], check=True)
    assert read_examples("found.jsonl") == read_examples("variants.jsonl")


@first_release
def test_a_released_bank_never_gives_its_variants_in_place_of_todays():
    examples, names = read_examples("originals.jsonl"), ["add-sent", "perturb-question"]
    anew = Bank(examples, cache="empty").attack(names)
    assert Bank(examples, cache="bank").attack(names) == anew
    released = Bank(examples, AdversarySettings(as_released=True), cache="bank").attack(names)
    assert anew != released
    assert released.examples == [v for v in read_examples("variants.jsonl") if v.adversary in names]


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


@first_release
def test_a_journal_keeps_the_families_and_ranges_that_it_began_with():
    journal, record = Path("journals/bayes.jsonl"), read("journals/bayes.json")
    lines = journal.read_bytes().splitlines(keepends=True)
    kept = [trial["round"] for trial in trials_in(journal)].index("tune") + 2
    journal.write_bytes(b"".join(lines[: 1 + kept]))
    result = search(
        lambda _: 0.0,
        [Factor(name, "one family") for name in record["adversaries"]],
        SearchSettings(**record["settings"]),
        journal=journal,
        hyperparameters={"learning_rate": 1e-3},
    )
    assert result.policy.rates == record["rates"]
    assert len(result.trials) == len(lines) - 1
    assert all(t.hyperparameters.get("learning_rate", 0) <= 2e-5 for t in result.trials)


@later_releases
@pytest.mark.usefixtures("released_bank")
def test_a_merged_search_goes_on_without_training_its_specialists_again(advqa, steps):
    advqa("search", "--config", "stopped-merging/config.yaml", "--out", "stopped-merging")
    assert not steps
    found, unbroken = map(trials_in, ["stopped-merging/search/journal.jsonl", "merged.jsonl"])
    assert [t["policy"] for t in found] == [t["policy"] for t in unbroken]
    rewards = [t["outcome"]["reward"] for t in unbroken]
    assert [t["outcome"]["reward"] for t in found] == pytest.approx(rewards, abs=0.1)


@later_releases
@pytest.mark.parametrize("model", ["calibrated", "exported"])
def test_a_calibrated_model_and_its_export_answer_as_they_did(advqa, model):
    advqa("predict", "--model", model, "--data", "mixed.jsonl", "--out", "today.json")
    now, then = (read_predictions(Path(name)) for name in ("today.json", f"{model}.json"))
    assert [p.text for p in now] == [p.text for p in then]
    assert [p.confidence for p in now] == pytest.approx([p.confidence for p in then], abs=1e-3)


@later_releases
def test_an_audit_is_still_a_baseline(advqa):
    command = ["audit", "--config", "params.yaml", "--baseline", "audit", "--no-track", "--json"]
    metrics = advqa(*command, "--model", "trained", "--out", "today").json
    assert metrics["gate"]["failures"] == []
    advqa(*command, "--model", "base", "--out", "worse", status=1)
