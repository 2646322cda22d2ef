"""--seeds, and compare over many runs."""

import csv
import json
from pathlib import Path
from statistics import fmean

import pytest
from toy import toy_examples, write_project

from advqa.core import write_examples
from advqa.workflow.tracking.store import connect

TOY = toy_examples()


@pytest.fixture
def project(advqa, tmp_path, tiny_model):
    write_examples(TOY[:20], "near.jsonl")
    write_examples(TOY[20:30], "far.jsonl")
    return write_project(tmp_path, tiny_model, train={"steps": 6})


def test_one_compare_gives_the_table_of_objectives_test_sets_and_seeds(advqa, project):
    train = ["train", "--config", "params.yaml", "--test", "near.jsonl", "far.jsonl", "--no-track"]
    first = advqa(*train, "--seeds", 2, "--out", "plain", "--json")
    assert "share a passage or an article with held-out data" in first.err
    weights = [Path(f"plain/seed-{seed}/model.safetensors") for seed in (0, 1)]
    assert weights[0].read_bytes() != weights[1].read_bytes()
    written = weights[0].stat().st_mtime_ns
    seeds = advqa(*train, "--seeds", 3, "--out", "plain", "--json").json["seeds"]
    assert (list(seeds), weights[0].stat().st_mtime_ns) == (["0", "1", "2"], written)
    assert len({result["inputs"] for result in seeds.values()}) == 1
    alum = [*train, "--objective", "alum", "--seeds", 3, "--out"]
    assert "train.objective was 'plain'" in advqa(*alum, "plain", status=2).err
    assert "another run" in advqa(*alum, "plain", "--seed", 7, status=2).err
    advqa(*alum, "alum")
    evaluate = ["evaluate", "--config", "params.yaml", "--no-track", "--data", "near.jsonl"]
    advqa(*evaluate, "far.jsonl", "--out", "base")

    runs = advqa("compare", "plain", "alum", "base", "--json").json["runs"]
    assert {name: run["seeds"] for name, run in runs.items()} == {"plain": 3, "alum": 3, "base": 1}
    plain, other = ({k: v["f1"] for k, v in runs[n]["sets"].items()} for n in ("plain", "alum"))
    assert plain["far"]["by_seed"] == pytest.approx(
        [s["scores"]["test/far/f1"] for s in seeds.values()]
    )
    assert plain["mean of sets"]["value"] == pytest.approx(
        fmean(plain[n]["value"] for n in ("near", "far"))
    )
    change = other["near"]["value"] - plain["near"]["value"]
    assert other["near"]["difference"]["value"] == pytest.approx(change)
    rows = list(
        csv.DictReader(advqa("compare", "plain", "alum", "--format", "csv").out.splitlines())
    )
    [row] = [r for r in rows if (r["run"], r["data"], r["metric"]) == ("alum", "far", "f1")]
    assert float(row["difference_low"]) == runs["alum"]["sets"]["far"]["f1"]["difference"]["low"]
    Path("base").rename("=a_b|c")
    markdown, latex, sheet = (
        advqa("compare", "=a_b|c", "plain/seed-0", "plain/seed-1", "--format", style).out
        for style in ("markdown", "latex", "csv")
    )
    assert markdown.splitlines()[2].startswith(r"| =a\_b\|c ")
    assert latex.startswith(r"\begin{tabular}") and r"=a\_b" in latex
    assert sheet.splitlines()[1].startswith("'=a_b|c,near,")
    Path("=a_b|c").rename("base")
    assert advqa("compare", "base", "plain/seed-0", "--format", "csv").out.startswith(
        "data,metric,a,b,"
    )
    assert "difference from base" in advqa("compare", "plain", "base", "--against", "base/").out
    assert "p" in advqa("compare", "plain/seed-0", "plain/seed-1", "--json").json["far"]["f1"]

    advqa(*evaluate, "far.jsonl", "--limit", 5, "--out", "few")
    assert "not comparable on near" in advqa("compare", "plain", "few", status=2).err
    assert "no per-question scores" in advqa("compare", "plain", "data", status=2).err
    summary = "plain/seed-0/training.json"
    assert "no per-question scores" in advqa("compare", summary, "base", status=2).err


def test_harden_searches_once_and_gives_each_seed_a_run(advqa, project):
    command = ["harden", "--config", "params.yaml", "--seeds", 2, "--keep-rivals", "--verbose"]
    result = advqa(*command, "--out", "run", "--json")
    assert result.err.count("trial 0:") == result.err.count("the base model answers test") == 1

    def both(name):
        return [Path(f"run/seed-{seed}", name).read_bytes() for seed in (0, 1)]

    assert [len(set(both(name))) for name in ("bank/test.jsonl", "policy.json")] == [1, 1]
    assert len(set(both("rivals/control/model.safetensors"))) == 2
    client = connect()
    experiment = client.get_experiment_by_name("advqa").experiment_id
    runs = client.search_runs([experiment], "tags.advqa.command = 'harden'")
    names = {run.info.run_name: run.data.params["training_seed"] for run in runs}
    assert names == {"harden-run-seed-0": "0", "harden-run-seed-1": "1"}
    assert len(client.search_model_versions()) == 1

    table = advqa("compare", "run", "--against", "control", "--json").json
    assert table == result.json["comparisons"][1]
    tests = [json.loads(metrics)["tests"]["test"] for metrics in both("metrics.json")]
    gain = fmean(test["differences"]["searched - control"]["robust_f1"]["value"] for test in tests)
    found = table["runs"]["searched"]["sets"]["test, robust"]["f1"]["difference"]
    assert found["value"] == pytest.approx(gain)

    shown = advqa(*command, "--out", "run").out
    assert "the hardened model." in shown
    assert "Report: run/seed-0/report.html" in shown


def test_seeds_without_rivals_are_compared_with_the_base_model(advqa, project):
    command = ["harden", "--config", "params.yaml", "--no-rivals", "--no-track", "--seeds", 1]
    shown = advqa(*command, "--out", "run").out
    assert "difference from base" in shown
    assert "control" not in shown
