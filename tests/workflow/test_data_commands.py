import json
import subprocess
import sys
import tomllib

import pytest
from processes import ROOT

from advqa.core import bundled_sample, write_examples


def test_score_equals_the_official_scorers(advqa, shared):
    for case in json.loads((shared / "oracles/expected.json").read_text()):
        arguments = ["--data", shared / case["data"], "--predictions", shared / case["predictions"]]
        arguments += ["--scorer", case["scorer"]]
        if "language" in case:
            arguments += ["--language", case["language"]]
        if "null_scores" in case:
            arguments += ["--null-scores", shared / case["null_scores"]]
        result = advqa("score", *arguments, "--json").json
        ours = {key: result[key] for key in case["official"]}
        assert ours == pytest.approx(case["official"], abs=1e-6), case["predictions"]


def test_addsent_is_recognised_aloud(advqa, shared):
    data, predictions = "data/addsent/addsent-half.json", "oracles/addsent-jittered.json"
    result = advqa(
        "score", "--data", shared / data, "--predictions", shared / predictions, "--json"
    )
    assert (result.json["f1"], result.json["total"]) == (result.json["adv_f1"], 561)
    assert "addsent rule" in result.err


def test_files_as_people_save_them_convert_to_the_expected_reading(advqa, shared, tmp_path):
    for name, expected in json.loads((shared / "inputs/expected.json").read_text()).items():
        (tmp_path / "out.jsonl").unlink(missing_ok=True)
        arguments = ["data", "convert", "--data", shared / "inputs" / name, "--out", "out.jsonl"]
        if "refuse" in expected:
            assert expected["refuse"] in advqa(*arguments, status=2).err
            continue
        advqa(*arguments)
        rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()]
        assert [[r["question"], r["answers"]["text"]] for r in rows] == expected["read"], name
        assert len({row["id"] for row in rows}) == len(rows)
        for row in rows:
            for text, start in zip(*row["answers"].values(), strict=True):
                assert row["context"].startswith(text, start)


def test_check_counts_by_reason_and_strict_refuses(advqa, tmp_path):
    row = {"id": "q", "question": "?", "context": "in 1931", "answer": "1931", "answer_start": 0}
    (tmp_path / "d.json").write_text(json.dumps(row))
    (finding,) = advqa("data", "check", "--data", "d.json", "--json").json["findings"].values()
    assert (finding["count"], finding["examples"]) == (1, ["question 'q'"])
    assert "wrong offset" in advqa("data", "check", "--data", "d.json", "--strict", status=2).err


def test_convert_never_overwrites_its_input(advqa):
    write_examples(bundled_sample(), "d.jsonl")
    arguments = ["data", "convert", "--data", "d.jsonl", "--limit", 1, "--out", "./d.jsonl"]
    assert "overwrite" in advqa(*arguments, status=2).err


def test_the_catalogue_is_listed(advqa):
    names = advqa("data", "list", "--json").json
    assert {"squad2-test", "mrqa-newsqa-dev", "xquad-tr-tune", "addonesent"} <= names.keys()


def test_the_version_is_that_of_every_package(advqa):
    files = [ROOT / "pyproject.toml", *ROOT.glob("packages/*/pyproject.toml")]
    [version] = {tomllib.loads(file.read_text())["project"]["version"] for file in files}
    assert advqa("--version").out == f"advqa {version}\n"


def test_help_imports_no_heavy_library():
    program = (
        "import sys; from advqa.workflow.cli import main; main(['--help']); "
        "print({'torch', 'transformers', 'mlflow', 'spacy', 'numpy', 'ax'} & sys.modules.keys())"
    )
    out = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "harden" in out
    assert out.endswith("set()\n")


def test_a_folder_that_links_back_to_itself_is_refused(advqa, tmp_path):
    (tmp_path / "again").symlink_to(tmp_path)
    assert "links back to a folder" in advqa("data", "check", "--data", tmp_path, status=2).err
