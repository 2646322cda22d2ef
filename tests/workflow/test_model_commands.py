import json
from dataclasses import replace
from pathlib import Path

import pytest
from toy import toy_examples

from advqa import training
from advqa.core import (
    Answer,
    Example,
    InputError,
    Policy,
    bundled_sample,
    read_examples,
    write_examples,
)
from advqa.evaluation import Audit
from advqa.reader import Prediction, Reader
from advqa.workflow import Gate, audit, evaluate, load_config
from advqa.workflow.cli import main
from advqa.workflow.jobs import fitting

QUIET = ["--no-track", "--json"]


@pytest.fixture(scope="module")
def learned(tmp_path_factory, tiny_model):
    """A model that takes any year for the answer, so a distractor's year fools it."""
    folder = tmp_path_factory.mktemp("learned")
    write_examples(toy_examples()[:280], folder / "train.jsonl")
    write_examples(toy_examples()[280:], folder / "dev.jsonl")
    arguments = ["train", "--model", tiny_model, "--data", folder / "train.jsonl", "--no-track"]
    arguments += ["--dev", folder / "dev.jsonl", "--out", folder / "model"]
    arguments += ["--set", "train.learning_rate=0.005", "--set", "train.epochs=3"]
    assert main([*map(str, arguments), "--set", "reader.abstain=never"]) == 0
    return folder / "model"


@pytest.fixture(autouse=True)
def _data(advqa):
    write_examples(toy_examples()[280:], "toy.jsonl")


def test_predict_then_score_equals_evaluate(advqa, learned):
    advqa("predict", "--model", learned, "--data", "toy.jsonl", "--out", "p.json")
    scored = advqa("score", "--data", "toy.jsonl", "--predictions", "p.json", "--json").json
    evaluated = advqa("evaluate", "--model", learned, "--data", "toy.jsonl", *QUIET).json
    assert scored["f1"] == evaluated["f1"] > 80
    assert evaluated["confidence"]["clean"]["right"] == pytest.approx(scored["f1"] / 100, abs=0.05)
    assert scored["signature"] == evaluated["signature"]


def test_evaluate_takes_one_file_as_it_takes_a_list(learned):
    config = load_config(overrides={"model": str(learned), "tracking.enabled": False})
    assert evaluate(config, "toy.jsonl", limit=5) == evaluate(config, ["toy.jsonl"], limit=5)


def test_jobs_take_a_reader_and_a_list_of_examples(learned):
    settings = {"tracking.enabled": False, "attack.adversaries": ["add-sent"]}
    named, bare = (load_config(None, settings | {"model": m}) for m in (str(learned), "absent"))
    reader, examples = Reader.load(learned), read_examples("toy.jsonl")
    assert evaluate(bare, examples, reader=reader)["f1"] == evaluate(named, "toy.jsonl")["f1"]
    given = audit(bare, examples, "a", reader=reader, limit=9)
    assert given["robust"] == audit(named, "toy.jsonl", "b", limit=9)["robust"]
    for wrong, problem in [([], "no data"), ([{}], "list of Example"), (examples * 2, "its own")]:
        with pytest.raises(InputError, match=problem):
            evaluate(bare, wrong, reader=reader)
    with pytest.raises(InputError, match=r"reader\.overlap"):
        evaluate(replace(bare, reader={"overlap": 7}), examples, reader=reader)


def test_tuning_the_threshold_on_the_scored_data_is_warned_of(advqa, learned):
    write_examples(bundled_sample(), "sample.jsonl")
    command = ["evaluate", "--model", learned, "--set", "reader.abstain=allow", *QUIET]
    command += ["--dev", "sample.jsonl", "--limit", 5, "--data"]
    assert "5 of the 5 questions in sample.jsonl overlap" in advqa(*command, "sample.jsonl").err
    assert "overlap --dev" not in advqa(*command, "toy.jsonl").err


def test_a_sheet_is_read_by_the_users_own_headers(advqa, learned, tmp_path):
    (tmp_path / "own.csv").write_text("Asked,Article,Reply\nWhen?,It opened in 1931.,1931\n")
    command = ["evaluate", "--model", learned, "--data", "own.csv", *QUIET]
    assert "--column" in advqa(*command, status=2).err
    columns = ["--column", "question=Asked", "context=Article", "--column", "answer=Reply"]
    assert advqa(*command, *columns).json["total"] == 1
    assert "FIELD=HEADER" in advqa(*command, "--column", "Article", status=2).err


def test_ask_takes_several_passages_and_lists_distinct_answers(advqa, learned):
    example = toy_examples()[0]
    passages = ["Many people use it every day.", example.context]
    command = ["ask", "--model", learned, "--question", example.question, "--top-k", 3, "--json"]
    for order in (passages, passages[::-1]):
        found = advqa(*command, "--context", order[0], "--context", order[1]).json
        assert found["passage"] == order.index(example.context)
        assert example.context[found["start"] : found["end"]] == example.gold_texts[0]
        assert found["answers"][0]["text"] == found["answer"]
        assert len({answer["text"] for answer in found["answers"]}) == 3


def test_a_recipe_holds_over_a_settings_file(advqa, tmp_path, monkeypatch):
    (tmp_path / "own.yaml").write_text("train: {learning_rate: 0.001, epochs: 9, keep: 0.5}")
    seen = []

    def record(config, *_, **__):
        seen.append(config)
        raise InputError("enough")

    monkeypatch.setattr(fitting, "train", record)
    recipe = ["--recipe", "paper-squad1", "--config", tmp_path / "own.yaml"]
    advqa("train", "--data", "toy.jsonl", "--out", "m", *recipe, *QUIET, status=2)
    assert (seen[0].train.learning_rate, seen[0].train.epochs, seen[0].train.keep) == (3e-5, 2, 0.5)


def test_a_data_folder_may_start_with_a_tilde(advqa, learned, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_examples(toy_examples()[:5], tmp_path / "sets" / "one.jsonl")
    assert advqa("evaluate", "--model", learned, "--data", "~/sets", *QUIET).json["total"] == 5


def test_evaluations_average_over_sets_and_compare_only_on_equal_data(advqa, learned, tiny_model):
    write_examples(bundled_sample(), "sample.jsonl")
    data = ["--data", "toy.jsonl", "sample.jsonl", "--limit", 30, *QUIET]
    good = advqa("evaluate", "--model", learned, *data, "--out", "good").json
    advqa("evaluate", "--model", tiny_model, *data, "--out", "bad")
    assert good["f1"] == pytest.approx(sum(part["f1"] for part in good["sets"].values()) / 2)
    assert set(good["sets"]["sample"]["by_domain"]) == {"encyclopedia", "news", "support"}
    assert advqa("compare", "bad", "good", "--json").json["toy"]["f1"]["low"] > 0
    assert advqa("compare", "good", "good", "--json").json["toy"]["f1"]["p"] == 1
    advqa("evaluate", "--model", learned, *data, "--seed", 1, "--out", "other")
    assert "not comparable" in advqa("compare", "good", "other", status=2).err


def test_attack_writes_variants_only_and_augment_scales_to_the_ratio(advqa):
    names = ["add-sent", "add-k-sent+perturb-question"]
    made = advqa(
        "attack", "--data", "toy.jsonl", "--adversary", *names, "--out", "a.jsonl", "--json"
    )
    assert {example.adversary for example in read_examples("a.jsonl")} == set(names)
    skipped = sum(sum(reasons.values()) for reasons in made.json["skipped"].values())
    assert made.json["written"] + skipped == 80

    Policy.from_rates({"add-sent": 0.1}).save("p.json")
    arguments = ["--data", "toy.jsonl", "--policy", "p.json", "--ratio", 2, "--out", "b.json"]
    result = advqa("augment", *arguments, "--json").json
    assert result["written"] + sum(result["skipped"]["add-sent"].values()) == 120
    assert [e for e in read_examples("b.json") if not e.parent_id] == toy_examples()[280:]


def test_audit_gates_on_robust_f1_and_replays_its_attacks(advqa, learned):
    audit = ["audit", "--model", learned, *QUIET]
    fresh = [*audit, "--data", "toy.jsonl", "--adversary", "add-sent"]
    first = advqa(*fresh, "--out", "a", "--fail-under", 1, "--sweep").json
    assert first["robust_f1"] < first["clean_f1"]
    assert len(first["sweep"]) == 6
    confidence = first["confidence"]
    assert confidence["under attack"]["right"] < confidence["clean"]["right"]
    worst = advqa(*fresh, "--worst-of", 4, "--out", "b").json
    assert worst["robust_f1"] < first["robust_f1"]
    replay = ["--replay", "a/attacks.jsonl", "--out", "c", "--seed", 5, "--fail-under", 99]
    again = advqa(*audit, *replay, status=1).json
    assert again["adversaries"] == first["adversaries"]
    over = advqa(*audit, "--replay", "a/attacks.jsonl", "--limit", 1, "--out", "a", status=2)
    assert "would overwrite" in over.err


def test_the_gate_fails_where_nothing_could_be_attacked(advqa, learned):
    write_examples([replace(e, question="Year?") for e in toy_examples()[:9]], "vague.jsonl")
    arguments = ["--data", "vague.jsonl", "--adversary", "add-sent", "--fail-under", 0]
    result = advqa("audit", "--model", learned, *arguments, "--out", "a", *QUIET, status=1).json
    assert "reached 0%" in result["gate"]["failures"][0]


def test_a_model_that_never_answers_fails_the_gate(advqa, learned):
    toy = toy_examples()[280:]
    write_examples(toy[:5] + [replace(e, answers=()) for e in toy[5:]], "silence.jsonl")
    silent = ["--set", "reader.abstain=allow", "--set", "reader.null_threshold=-1000"]
    arguments = ["--data", "silence.jsonl", "--adversary", "add-sent", "--fail-under", 40, *silent]
    result = advqa("audit", "--model", learned, *arguments, "--out", "a", *QUIET, status=1).json
    assert result["robust_f1"] > 80
    assert result["gate"]["failures"][0] == "the model answered no answerable question"
    audited = Audit.load(Path("a"))
    right = {
        e.id: Prediction(e.id, e.gold_texts[0])
        for e in audited.examples
        if toy[0].id in (e.id, e.parent_id)
    }
    decision = Gate(40).decide(
        replace(audited, predictions=audited.predictions | right), None, None
    )
    assert decision.reasons == (
        "20.0% of the answerable questions are right under attack, less than 40%",
    )


def test_the_headline_says_where_few_questions_could_be_attacked(advqa, learned, tmp_path):
    toy = toy_examples()[280:300]
    write_examples(toy[:5] + [replace(e, question="Year?") for e in toy[5:]], "sloppy.jsonl")
    audit = ["audit", "--model", learned, "--no-track", "--out", "a", "--adversary", "add-sent"]
    assert "Only 25% of the questions" in advqa(*audit, "--data", "sloppy.jsonl").out
    assert "robust F1 is too high" in (tmp_path / "a/report.html").read_text()
    assert "too high" not in advqa(*audit, "--data", "toy.jsonl").out


def test_a_second_train_is_refused_while_the_first_works(advqa, tiny_model, tmp_path, monkeypatch):
    train = ["train", "--model", tiny_model, "--data", "toy.jsonl", "--out", "m", *QUIET]
    train += ["--set", "train.steps=1"]
    real, second = training.train, []

    def meanwhile(*arguments, **options):
        config = load_config(tmp_path / "m/config.yaml")
        monkeypatch.setattr(training, "train", real)
        with pytest.raises(InputError, match="another process is working in m") as refused:
            fitting.train(config, None, Path("m"))
        second.append(refused)
        return real(*arguments, **options)

    monkeypatch.setattr(training, "train", meanwhile)
    assert advqa(*train).json["steps"] == len(second) == 1


def test_data_in_another_language_gets_the_adversaries_that_know_it(advqa):
    text = "Die Fähre wurde im Jahr 1931 eröffnet und ist noch in Betrieb."
    write_examples(
        [Example("d", "Wann wurde die Fähre eröffnet?", text, (Answer("1931", 24),))], "d.json"
    )
    attack = ["attack", "--data", "d.json", "--out", "a.jsonl"]
    assert "English" in advqa(*attack, "--adversary", "add-sent", status=2).err
    result = advqa(*attack, "--json")
    assert "leaves out add-sent" in result.err
    assert "typo" in result.json["made"]
    assert "add-sent" not in result.json["skipped"]


def test_attack_keeps_the_variant_that_hurts_a_model_as_much_as_an_audit_finds(advqa, learned):
    options = ["--data", "toy.jsonl", "--model", learned, "--adversary", "add-sent"]
    options += ["--worst-of", 4]
    audited = advqa("audit", *options, "--out", "a", *QUIET).json
    assert advqa("attack", *options, "--out", "worst.jsonl", "--json").json["written"] == 40
    scored = advqa("evaluate", "--model", learned, "--data", "worst.jsonl", *QUIET).json
    assert scored["f1"] == pytest.approx(audited["robust_f1"])


def test_train_takes_files_as_domains_and_keeps_a_finished_model(advqa, tiny_model, tmp_path):
    write_examples([replace(e, domain="") for e in bundled_sample()[:20]], "news.jsonl")
    train = ["train", "--model", tiny_model, "--data", "toy.jsonl", "news.jsonl", "--out", "m"]
    result = advqa(*train, "--objective", "grla", "--set", "train.steps=2", *QUIET).json
    assert sorted(result["domains"]) == ["news", "toy"]
    assert json.loads((tmp_path / "m/advqa.json").read_text())["abstain"] == "allow"
    assert "holds another run" in advqa(*train, status=2).err
    assert advqa(*train, "--objective", "grla", "--set", "train.steps=2", *QUIET).json == result


def test_serve_refuses_foreign_code_and_settings_that_it_cannot_keep(advqa, learned, tmp_path):
    (tmp_path / "MLmodel").write_text("flavors: {}")
    assert "did not write" in advqa("serve", "--model", ".", status=2).err
    refused = advqa("serve", "--model", learned, "--set", "reader.precision=fp32", status=2)
    assert "reader.precision is not stored" in refused.err
