"""Audits of systems whose faults are known, so that each figure can be worked out by hand."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from services import first_year, plain, serving
from toy import toy_examples

from advqa.adversaries import ALL_ADVERSARIES
from advqa.core import Answer, Edit, Example, InputError, apply_edits, read_examples, write_examples
from advqa.workflow import Gate, audit, load_config
from advqa.workflow.tracking.store import connect

TOY = toy_examples()[:40]
ASKED = {example.question for example in TOY}
QUIET = ["--no-track", "--json"]
CONFIG = load_config(None, {"tracking.enabled": False})
STEADY, LITERAL = (f"{__name__}:{name}" for name in ("first_year", "literal"))
NOISE = ["--data", "toy.jsonl", "--adversary", "typo", "keywords", "disfluent"]


def literal(question, context):
    """Knows the clean questions and nothing else."""
    return first_year(question, context) if question in ASKED else "Many people"


def dated(example, rng):
    return apply_edits(example, [Edit(0, 0, f"Printed in {rng.choice(['2024', 'blue'])}. ")])


@pytest.fixture(autouse=True)
def _data(advqa):
    write_examples(TOY, "toy.jsonl")
    write_examples([replace(e, answers=(), labelled=False) for e in TOY], "bare.jsonl")


def test_each_family_is_reported_by_itself_everywhere(advqa):
    def hates_typos(question, context):
        return "" if question in typos else first_year(question, context)

    advqa("attack", *NOISE[:4], "--out", "typos.jsonl")
    typos = {example.question for example in read_examples("typos.jsonl")}
    with serving(plain(hates_typos)) as address:
        shown = advqa("audit", "--system", address, *NOISE, "--out", "a").out
    metrics = json.loads(Path("a/metrics.json").read_text())
    families = {
        name: (f["adversaries"], f["attacked_f1"]) for name, f in metrics["families"].items()
    }
    assert families == {"typing": (["typo", "keywords"], 0), "speech": (["disfluent"], 100)}
    assert metrics["adversaries"]["keywords"]["attacked_f1"] == 100
    assert metrics["robust"]["signature"]["attacks"] == "disfluent,keywords,typo"
    assert re.search(r"typing .*\n +typo .*\n +keywords .*\n speech: disfluent ", shown)
    assert "fall from 100% to 0%" in Path("a/report.html").read_text()
    client = connect("advqa-reader")
    [run] = client.search_runs([client.get_experiment_by_name("advqa").experiment_id])
    assert [run.data.metrics[f"test/family/{name}/f1"] for name in families] == [0, 100]
    assert [run.data.params[key] for key in ("questions", "variants", "seed")] == ["40", "120", "0"]
    assert not [key for key in run.data.params if key.startswith(("train.", "search."))]
    assert "fall from 100% to 0%" in run.data.tags["mlflow.note.content"]


def test_the_default_is_every_built_in_that_applies(advqa, language_model):
    command = ["audit", "--system", STEADY, "--data", "toy.jsonl", "--limit", 4, "--out", "a"]
    metrics = advqa(*command, *QUIET, "--set", f"adversaries.language_model={language_model}").json
    assert list(metrics["skipped"]) == [n for n in ALL_ADVERSARIES if n != "invalidate-answer"]
    retrieved = {t for e in read_examples("a/attacks.jsonl") if e.passages for t in e.passage_texts}
    assert len(retrieved) > 4
    assert "Passage 2, added" in Path("a/report.html").read_text()


def test_a_model_that_cannot_abstain_always_gets_the_right_passage(advqa, tiny_model):
    write_examples([*TOY[1:], replace(TOY[0], answers=())], "mixed.jsonl")
    command = ["audit", "--model", tiny_model, "--data", "mixed.jsonl", "--out", "a", *QUIET]
    unanswerable = {}
    for abstain in ("allow", "never"):
        advqa(*command, "--adversary", "add-passages", "--set", f"reader.abstain={abstain}")
        rows = read_examples("a/attacks.jsonl")
        unanswerable[abstain] = {e.parent_id or e.id for e in rows if not e.gold_texts}
    assert unanswerable["allow"] > unanswerable["never"] == {"t0"}


def test_an_audit_that_attacked_nothing_gives_no_score_under_attack(advqa):
    write_examples([replace(e, question="Year?") for e in TOY], "vague.jsonl")
    command = ["audit", "--system", STEADY, "--data", "vague.jsonl", "--adversary", "add-sent"]
    shown = advqa(*command, "--no-track", "--out", "a").out
    for text in (shown, Path("a/report.html").read_text()):
        assert "No question could be attacked" in text
        assert "worst attack" not in text
        assert "worst of all" not in text
    assert not Path("a/plots/scores.png").exists()


def test_chinese_is_scored_by_characters_under_attack(caplog):
    passages = {"a": "北京大学在城北。", "b": "南京大学在江边。"}
    examples = [Example(id, "哪所大学？", t, (Answer(t[:4], 0),)) for id, t in passages.items()]
    metrics = audit(CONFIG, examples, "a", system=lambda question, context: "大学")
    assert metrics["coverage"] == 1
    assert metrics["clean_f1"] == metrics["robust_f1"] == pytest.approx(200 / 3)
    assert "without spaces" not in caplog.text


def test_without_labels_it_counts_the_answers_that_change(advqa):
    command = ["audit", "--data", "bare.jsonl", "--adversary", "typo", "add-sent", "--no-track"]
    steady = advqa(*command, "--system", STEADY, "--out", "a", "--json").json
    rows, answers = (
        read_examples("a/attacks.jsonl"),
        json.loads(Path("a/predictions.json").read_text()),
    )
    changed = sum(answers[e.id] != answers[e.parent_id] for e in rows if e.parent_id)
    assert not any(example.labelled for example in rows)
    assert steady["adversaries"]["typo"]["change_rate"] == 0
    assert 0 < steady["adversaries"]["add-sent"]["change_rate"] == changed / 40 < 1
    assert "robust_f1" not in steady
    assert f"Attacks changed {changed} of 40 answers" in Path("a/report.html").read_text()
    assert "answer changed" in advqa(*command, "--system", LITERAL, "--out", "b").out
    assert advqa("compare", "a", "b", "--json").json["families"]["typing"]["unchanged"]["loss"]
    gated = advqa(*command, "--system", STEADY, "--out", "c", "--fail-under", 0, status=2)
    assert "no labels" in gated.err


def test_a_failed_call_is_no_wrong_answer_fails_the_gate_and_is_asked_again():
    broken, asked = {TOY[0].question}, []

    def system(question, context):
        asked.append(question)
        if question in broken or (broken and "2024" in context):
            raise ValueError(context)
        return first_year(question, context)

    def run(**how):
        return audit(
            CONFIG,
            TOY,
            "a",
            system=system,
            adversaries=[dated],
            retries=0,
            gate=Gate(90, 0.1),
            **how,
        )

    first = run()
    failed = first["calls"]["failed"]
    assert (first["clean"]["total"], first["robust_f1"]) == (39, 100)
    assert first["calls"]["failures"][""] == {"it raised ValueError": 1}
    assert first["gate"]["failures"] == [f"{failed} of 80 calls failed"]
    with pytest.raises(InputError, match="calls of the baseline a failed"):
        audit(CONFIG, None, "b", system=first_year, gate=Gate(baseline="a"))
    broken.clear()
    asked.clear()
    second = run(resume=True)
    assert failed <= len(asked) <= failed + 1  # A new right answer has its fact changed too.
    assert second["robust_f1"] < 90
    assert second["calls"] == {"total": 80, "failed": 0, "failures": {}, "kept": second.calls.kept}
    assert second.calls.kept >= 80 - failed
    assert run()["calls"]["kept"] == 0


def test_worst_of_keeps_the_candidate_that_hurts_and_all_for_a_replay(advqa):
    command = ["audit", "--system", STEADY, "--data", "toy.jsonl", "--out", "a", *QUIET]
    command += ["--adversary", f"{__name__}:dated"]
    assert advqa(*command, "--worst-of", 20).json["robust_f1"] == 0
    kept = [example for example in read_examples("a/worst.jsonl") if example.parent_id]
    assert [example.context[:15] for example in kept] == ["Printed in 2024"] * 40
    assert len(read_examples("a/attacks.jsonl")) == 120
    assert 0 < advqa(*command).json["robust_f1"] < 100
    assert not Path("a/worst.jsonl").exists()


def test_the_gate_fails_on_a_loss_in_one_family_or_on_clean_questions(advqa):
    advqa("audit", "--system", STEADY, *NOISE, "--out", "base", *QUIET)
    rows = read_examples("base/attacks.jsonl")

    def failures(wrong, **options):
        questions = {example.question for example in rows if wrong(example)}

        def system(question, context):
            return "never" if question in questions else first_year(question, context)

        metrics = audit(CONFIG, None, "new", system=system, gate=Gate(baseline="base"), **options)
        return [re.search("on (.*):", text)[1] for text in metrics["gate"]["failures"]]

    assert failures(lambda e: e.parent_id == "t0") == []
    assert failures(lambda e: e.adversary == "disfluent") == ["speech", "worst of all"]
    assert failures(lambda e: not e.parent_id) == ["clean questions"]
    assert failures(lambda e: not e.parent_id, limit=12) == ["clean questions"]
    gate = ["audit", "--baseline", "base", "--no-track", "--out", "new", "--system"]
    assert "The gate passed" in advqa(*gate, STEADY, *NOISE).out
    assert "right than the baseline's on typing" in advqa(*gate, LITERAL, status=1).out
    assert "other variants by typo" in advqa(*gate, STEADY, *NOISE, "--seed", 1, status=2).err
    assert "overwrite" in advqa(*gate, STEADY, "--out", "base", status=2).err


def test_retrieved_passages_that_are_made_anew_equal_the_baselines(advqa):
    repeated = [replace(e, context=f"{e.context} Yes, {e.gold_texts[0]}.") for e in TOY]
    write_examples([*repeated[1:], replace(TOY[0], answers=())], "toy.jsonl")
    command = ["audit", "--system", STEADY, "--data", "toy.jsonl", "--adversary", "add-passages"]
    advqa(*command, "--out", "base", *QUIET)
    change = advqa(*command, "--out", "new", "--baseline", "base", *QUIET).json["baseline"]
    assert (change["left_out"], change["families"]["retrieval"]["f1"]["p"]) == ({}, 1)


def test_silence_cannot_hide_behind_unanswerable_questions():
    examples = TOY[:20] + [replace(example, answers=()) for example in TOY[20:]]
    audit(CONFIG, examples, "base", system=first_year, adversaries=["casual"])

    def shy(question, context):
        return first_year(question, context) if context == TOY[0].context else ""

    metrics = audit(CONFIG, None, "new", system=shy, gate=Gate(baseline="base"))
    assert metrics["baseline"]["clean"]["f1"]["value"] > 0
    assert "on clean questions, answerable" in metrics["gate"]["failures"][0]


def test_compare_takes_two_audits_also_of_the_first_release(advqa):
    advqa("audit", "--system", STEADY, *NOISE, "--out", "a", *QUIET)
    advqa("audit", "--system", LITERAL, *NOISE[:-1], "--out", "b", *QUIET)
    Path("a/metrics.json").write_text('{"format": 1}')  # That release stored no families.
    result = advqa("compare", "a", "b", "--json").json
    assert (result["clean"]["f1"]["p"], result["families"]["typing"]["f1"]["value"]) == (1, -100)
    assert "disfluent" in advqa("compare", "a", "b").out
    write_examples(toy_examples()[30:60], "toy.jsonl")
    advqa("audit", "--system", STEADY, *NOISE, "--out", "c", *QUIET)
    assert "and share 10" in advqa("compare", "a", "c", status=2).err
    Path("b/predictions.json").unlink()
    assert "it has no predictions.json" in advqa("compare", "a", "b", status=2).err


def test_a_file_of_variants_is_an_adversary(advqa):
    rows = [("t0", "opening year?"), ("t0", "since when?"), ("t1", TOY[1].question), ("x", "Eh?")]
    lines = [json.dumps({"parent_id": id, "question": question}) for id, question in rows]
    Path("asked.jsonl").write_text("\n".join(lines))
    context = f"Closed in 2020. {TOY[2].context}"
    write_examples([Example("t2-old", TOY[2].question, context, labelled=False)], "pages.json")
    command = ["audit", "--system", LITERAL, "--data", "toy.jsonl", "--out", "a", *QUIET]
    result = advqa(*command, "--adversary", "asked.jsonl", "pages.json", "typo")
    effects = result.json["families"]
    assert [(effects[n]["questions"], effects[n]["fooled"]) for n in effects] == [
        (40, 40),
        (1, 1),
        (1, 1),
    ]
    assert result.json["skipped"]["asked.jsonl"] == {
        "the file has no variant of the question": 39,
        "nothing changed": 1,
        "the row matches no question": 1,
    }
    assert "such as 'x'" in result.err
    assert "asked.jsonl:" in result.json["robust"]["signature"]["attack_version"]
    assert "no file of variants" in advqa(*command, "--adversary", "absent.jsonl", status=2).err
    Path("asked.jsonl").write_text(f"{lines[0]}\n7")
    assert "line 2" in advqa(*command, "--adversary", "asked.jsonl", status=2).err


def test_a_sheet_of_rewordings_may_name_each_question_by_its_text(advqa):
    rows = [
        "Original;Question",
        f"{TOY[3].question};opened when, then?",
        ";",
        f"{TOY[4].question};Yr",
    ]
    Path("sheet.csv").write_text("\r\n".join(rows), "utf-8-sig")
    command = ["attack", "--data", "toy.jsonl", "--adversary", "sheet.csv", "--out", "a.jsonl"]
    advqa(*command)
    found = [(e.parent_id, e.question, e.answers) for e in read_examples("a.jsonl")]
    assert found == [("t3", "opened when, then?", TOY[3].answers), ("t4", "Yr", TOY[4].answers)]
    assert "match no question" not in advqa(*command, "--limit", 1, "--adversary", "typo").err
    Path("sheet.csv").write_text("question\nopened when?")
    assert "row 2 has no parent_id" in advqa(*command, status=2).err


def test_an_adversary_that_raises_is_named_with_its_line():
    def careless(example, rng):
        return {}[example.id]

    with pytest.raises(InputError, match=r"careless' raised KeyError.*test_audit.py, line \d+"):
        audit(CONFIG, TOY, "a", system=first_year, adversaries=[careless])


def test_a_module_in_the_folder_is_imported_when_named_and_never_for_data(advqa, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("own_pipeline.py").write_text("open('ran', 'w').close()\nanswer = lambda q, c: '1900'")
    variant = replace(TOY[0], id="v", parent_id="t0", question="?", adversary="own_pipeline:answer")
    write_examples([TOY[0], variant], "given.jsonl")
    command = ["audit", "--data", "given.jsonl", "--out", "a", *QUIET, "--system"]
    assert list(advqa(*command, STEADY).json["families"]) == ["own_pipeline:answer"]
    advqa("compare", "a", "a")
    assert not Path("ran").exists()
    assert advqa(*command, "own_pipeline:answer").json["model"] == "own_pipeline:answer"
    assert Path("ran").exists()


def test_a_variant_of_a_model_labelled_question_is_model_labelled(advqa):
    write_examples([replace(TOY[0], model_labelled=True), TOY[1]], "mixed.jsonl")
    pages = [replace(e, id=f"{e.id}-new", context=f"{e.context} More.") for e in TOY[:2]]
    write_examples(pages, "pages.jsonl")
    advqa("attack", "--data", "mixed.jsonl", "--adversary", "pages.jsonl", "--out", "a.jsonl")
    assert [e.model_labelled for e in read_examples("a.jsonl")] == [True, False]


def test_an_audit_ends_with_threats_its_finding_examples_and_links(advqa):
    result = advqa("audit", "--system", LITERAL, *NOISE, "--no-track", "--out", "a")
    parts = ["Typos and keyword", "fall from 100% to 0%", "Many people (wrong)", "Report: a"]
    assert sorted(parts, key=result.out.index) == parts
    assert result.out.count("Asked as") == 3
    assert [line[:5] for line in result.err.splitlines()] == ["[1/3]", "[2/3]", "[3/3]"]


def test_without_data_the_sample_is_audited_but_never_for_a_gate_or_over_other_results(advqa):
    command = ["audit", "--system", LITERAL, *QUIET]
    metrics = advqa(*command, "--adversary", "typo").json
    assert (metrics["data"], metrics["clean"]["total"]) == ("sample", 25)
    assert Path("runs/sample-audit/report.html").exists()
    assert "needs --data" in advqa(*command, "--fail-under", 1, status=2).err
    assert "give --out" in advqa(*command, *NOISE, status=2).err
    advqa(*command, *NOISE, "--out", "mine")
    assert "on other data" in advqa(*command, "--out", "mine", status=2).err
