import json
from dataclasses import replace
from pathlib import Path

import pytest
from tiny_writers import lessons, save_checker, save_writer, write_articles

from advqa.core import bundled_sample, read_examples, write_examples
from advqa.core.documents import read_documents
from advqa.hardening.adapting.generation import generate
from advqa.hardening.adapting.labelling import label
from advqa.hardening.adapting.material import Material
from advqa.reader import Reader
from advqa.workflow import load_config


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generate")
    taught = lessons(read_documents(write_articles(folder / "help")))
    return {
        "documents": folder / "help",
        "writer": save_writer(folder / "writer", taught),
        "model": save_checker(folder / "checker", taught),
        "out": "made.jsonl",
    }


def flags(given, **changed):
    return [part for name, value in (given | changed).items() for part in (f"--{name}", value)]


def test_documents_become_questions_that_the_checker_answers(advqa, given):
    result = advqa("generate", *flags(given), "--json").json
    made = read_examples("made.jsonl")
    assert result["questions"] == result["model_labelled"] == len(made) > 5
    assert {example.title for example in made} == {"Refunds", "Router", "Accounts"}
    checker = Reader.load(given["model"])
    assert [found.text for found in checker.predict(made)] == [e.answers[0].text for e in made]

    shown = advqa("generate", *flags(given, out="few.json"), "--limit", 2).out
    assert "Wrote 2 model-labelled questions to few.json" in shown
    assert read_examples("few.json") == made[:2]
    config = load_config(None, {"generate.writer": str(given["writer"])})
    assert generate(read_documents(given["documents"]), config, checker, 3).examples == made[:3]


def test_a_teacher_checks_written_questions_as_leniently_as_it_labels(given):
    teacher = Reader.load(given["model"], abstain="allow", null_threshold=-1000)
    config = load_config(None, {"generate.writer": str(given["writer"])})
    rows = label(Material([], read_documents(given["documents"]), 3), teacher, config, print)
    assert [found.text for found in teacher.predict(rows)] == [""] * 3


def test_another_reader_checks_for_itself(advqa, given, tiny_model):
    advqa("generate", *flags(given))
    before = Path("made.jsonl").read_bytes()
    refused = advqa("generate", *flags(given, model=tiny_model), status=2)
    assert "no question could be made" in refused.err and "× the reader gives" in refused.err
    assert Path("made.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"documents": "absent"}, "no file or folder absent"),
        ({"documents": "."}, "has no text in a document"),
        ({"out": "made.csv"}, "end the name in .jsonl"),
        ({"writer": "."}, "cannot load the writer"),
        ({"set": "generate.prompt=Ask"}, "must contain {context}"),
        ({"set": "generate.per_passage=0"}, "generate.per_passage is 0"),
    ],
)
def test_a_mistake_is_named(advqa, given, changed, message):
    assert message in advqa("generate", *flags(given, **changed), status=2).err


def test_every_report_on_a_models_labels_says_so(advqa, given):
    advqa("generate", *flags(given))
    made = read_examples("made.jsonl")
    write_examples([*made, *bundled_sample()[:60]], "mixed.jsonl")
    said = f"{len(made)} of the {len(made) + 60} questions are model-labelled"
    common = ["--model", given["model"], "--data", "mixed.jsonl", "--no-track"]
    for command in (["evaluate"], ["calibrate", "--out", "calibrated"]):
        result = advqa(*command, *common, "--json")
        assert result.json["model_labelled"] == len(made)
        assert said in result.json["caveat"] and said in result.err
    assert said in advqa("audit", *common, "--adversary", "typo", "--out", "audit").out
    assert said in advqa("compare", "audit", "audit").out
    assert said in Path("audit/report.html").read_text("utf-8")
    assert json.loads(Path("audit/metrics.json").read_bytes())["model_labelled"] == len(made)
    assert any(e.model_labelled and e.parent_id for e in read_examples("audit/attacks.jsonl"))
    assert f"{len(made)} × model-labelled" in advqa("data", "check", "--data", "mixed.jsonl").out

    write_examples([replace(example, model_labelled=False) for example in made], "mixed.jsonl")
    plain = advqa("evaluate", *common, "--json")
    assert "model-labelled" not in plain.out + plain.err
