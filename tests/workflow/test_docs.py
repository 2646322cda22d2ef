"""The manual's examples run, on the tiny model, and its links and settings are real."""

import importlib
import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import services
from assistants import HELP_CENTRE, polite, wrong_numbers
from processes import free_port, serving
from scoring_client import post
from toy import toy_examples

from advqa.core import bundled_sample, write_examples
from advqa.core.catalogue import CATALOGUE
from advqa.reader import ReaderSettings
from advqa.workflow.config.layers import to_flat
from advqa.workflow.config.schema import DEFAULT_MODEL, Config

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert found
    return found


@pytest.fixture
def folder(advqa, tiny_model, tmp_path):
    """A folder of the default model's name is found before the hub's model is."""
    Path(DEFAULT_MODEL).parent.mkdir()
    Path(DEFAULT_MODEL).symlink_to(tiny_model)
    write_examples(toy_examples()[:8], "questions.jsonl")
    write_examples(bundled_sample()[:8], "reviews.json")
    Path("questions.csv").write_text("question,context,answer\nWhen?,It opened in 1931.,1931\n")
    return tmp_path


@pytest.mark.parametrize(
    "page",
    [
        "python.md",
        "training.md",
        "search.md",
        "adversaries.md",
        "reader.md",
        "defences.md",
    ],
)
def test_python_examples_run_and_print(page, folder, capsys):
    for block in blocks(page, "python"):
        exec(block, {})
        assert bool(capsys.readouterr().out) == ("print(" in block)


@pytest.mark.parametrize("page", ["data.md", "scoring.md", "audit.md"])
def test_commands_run(page, folder, advqa):
    Path("questions.jsonl").unlink()
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line)
        if program == "advqa":
            # The tiny model is untrained, so it fails any gate.
            assert advqa(*arguments, status=int("--out gate" in line)).out


def tutorial():
    """Its text, and its commands before and from the one that gets the data to train on."""
    lines = "".join(blocks("tutorial.md", "sh")).splitlines()
    steps = [shlex.split(line)[1:] for line in lines if line.startswith("advqa ")]
    middle = [step[:2] for step in steps].index(["data", "convert"])
    return "".join(lines), steps[:middle], steps[middle:]


@pytest.mark.integration
def test_the_tutorial_audits_an_assistant_and_guards_it(folder, advqa):
    shutil.copytree(HELP_CENTRE, folder, dirs_exist_ok=True)

    def follow(step, assistant, status=0):
        with services.serving(services.chatting(assistant)) as address:
            advqa(*(word.replace("http://127.0.0.1:8000", address) for word in step), status=status)

    *_, gate = steps = tutorial()[1]
    for step in steps:
        follow(step, polite)
    assert json.loads(Path("audit/metrics.json").read_text())["clean_right"] >= 95
    assert 'failures="0"' in Path("gate.xml").read_text()
    follow(gate, wrong_numbers, status=1)
    assert "The gate failed" in Path("gate/summary.md").read_text()


@pytest.mark.integration
def test_the_tutorial_hardens_a_reader_and_serves_it(folder, advqa):
    text, _, (convert, *steps) = tutorial()
    Path("questions.jsonl").unlink()
    advqa(*convert)
    write_examples(toy_examples()[:160], "questions.jsonl")  # What the tiny model can learn.
    small = ["reader.abstain=never", "attack.adversaries=[add-sent]"]
    training = ["learning_rate=0.005", "steps=60", "freeze_layers=0", "keep=1", "distill=0"]
    tiny = [
        *small,
        "defences=[weights, repair]",
        "mixture.adversaries=[add-sent]",
        *(f"train.{s}" for s in training),
    ]
    for step in steps:
        if step[0] not in ("ui", "serve"):
            advqa(*step, *(f"--set={s}" for s in tiny if step[0] == "harden"))
    assert ["serve"] in steps
    port, request = free_port(), re.search(r"-d '(.*?)'", text)[1]
    with serving("advqa", "serve", "--port", port, port=port, cwd=folder):
        _, body = post(port, request)
    assert body["predictions"][0]["answer"].startswith("19")  # The tiny model may cut the year.


def test_the_readmes_commands_name_data_of_the_catalogue():
    commands = "".join(blocks("../README.md", "sh"))
    names = " ".join(re.findall(r"--(?:data|train|dev|test) ((?:\w\S* )+)", commands)).split()
    assert names and set(names) <= set(CATALOGUE)


def test_the_command_reference_is_current():
    page = runpy.run_path(str(ROOT / "scripts/command_reference.py"))["page"]()
    assert (ROOT / "docs/commands.md").read_text("utf-8") == page, "run `make reference`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / file if file else page
        assert path.is_file()
        text = path.read_text("utf-8") if anchor else ""
        titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
        assert anchor in ["", *anchors]


def test_every_setting_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    keys = [*to_flat(Config()), *vars(ReaderSettings())]
    assert [key for key in keys if f"`{key.split('.')[-1]}`" not in manual] == []


def test_the_table_of_public_names_is_each_packages_own():
    text = (ROOT / "docs" / "python.md").read_text("utf-8")
    rows = re.findall(r"^\| \[?`(advqa[\w.]+)`.*? \| (.*)", text, re.MULTILINE)
    assert len(rows) == 9
    for package, names in rows:
        module = importlib.import_module(package)
        assert sorted(re.findall(r"`(\w+)`", names)) == sorted(module.__all__)
        assert all(hasattr(module, name) for name in module.__all__)
