"""The reports and MLflow's pages in a real browser, from one tiny run on a tracking server."""

import itertools
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from processes import LOOPBACK, free_port, run, serving
from services import first_year
from toy import toy_examples, write_project

from advqa.core import write_examples
from advqa.workflow import Gate, audit, harden, load_config
from advqa.workflow.hardening.running import run_stage
from advqa.workflow.jobs.promotion import promote
from advqa.workflow.tracking.links import newest_pages
from advqa.workflow.tracking.store import connect

pytestmark = pytest.mark.integration
HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
CALLS = itertools.count()
# What sticks out of the window or of its own cell, and what is too small to read.
UNREADABLE = """() => [...document.querySelectorAll("body *")].filter(e => {
    const box = e.getBoundingClientRect(), text = e.firstChild?.nodeValue?.trim();
    const spills = e.matches("td, th") && e.scrollWidth > e.clientWidth + 1;
    const outside = box.left < 0 || box.right > innerWidth;
    return box.width && (outside || spills || (text && box.height < 11));
}).map(e => e.outerHTML.slice(0, 200))"""


def rising(reader):
    """A reward that the last trial wins."""
    return 1000 * next(CALLS)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or os.environ.get("CHROMIUM")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    flags.append(f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    server = ["mlflow", "server", "--backend-store-uri", "sqlite:///server.db", "--workers", 1]
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with serving(*server, "--host", LOOPBACK, "--port", port, port=port, cwd=folder, **quiet):
        yield port


@pytest.fixture(scope="module")
def config(tmp_path_factory, tiny_model, port):
    """Of the finished folder `run`: two test sets, and a search that left the default."""
    folder, toy = tmp_path_factory.mktemp("project"), toy_examples()
    sections = {"data": {"test": ["mills.jsonl", "<b>news.jsonl"]}, "search": {"confidence": 0.5}}
    write_project(folder, tiny_model, reward={"function": f"{__name__}:rising"}, **sections)
    write_examples(toy[280:], folder / "mills.jsonl")
    write_examples(toy[260:280], folder / "<b>news.jsonl")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", f"http://{LOOPBACK}:{port}")
        config = load_config("params.yaml")
        harden(config, "run")
        yield config


@pytest.fixture
def opened(browser):
    """Opens a report, and checks what must hold of every one, at any width and in either theme."""
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))

    def open_report(folder):
        requests.clear()
        page.goto(Path(folder, "report.html").absolute().as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        colours = set()
        for width, theme in ((390, "dark"), (760, "dark"), (1280, "light")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=theme)
            assert page.evaluate(UNREADABLE) == []
            colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(colours) == 2
        assert page.locator("script, img, b").count() == 0
        assert requests == [page.url]
        return page

    yield open_report
    page.close()


def text(page, selector):
    return " ".join(" ".join(page.locator(selector).all_inner_texts()).split())


def test_the_first_screen_has_the_recommendation_and_every_test_set(config, opened):
    page, metrics = opened("run"), json.loads(Path("run/metrics.json").read_text())
    assert text(page, "h1") == "Ship the hardened model"
    assert all("n test-mills" in text(page, part) for part in (".lead", "#confidence"))
    assert page.locator(".threats").count() == 2
    assert page.locator(".threats").last.bounding_box()["y"] < 700
    assert text(page, ".threats").count("add-sent · trained on") == 2
    assert all(line in text(page, "aside") for line in [metrics["verdict"], *metrics["notes"]])
    assert all(page.locator(f"#repaired .{mark}").count() for mark in ("edit", "gold", "wrong"))
    assert "Chose the searched policy" in text(page, "#search")
    assert text(page, "#search tr:has-text('chosen') th") == "trial 1"


def test_a_worse_model_is_refused_with_a_list_of_what_it_broke(config, opened, tmp_path):
    """The two models change places, in a run without trials."""
    run = shutil.copytree("run", tmp_path / "run", ignore=shutil.ignore_patterns("config.yaml"))
    for path in run.glob("baseline/test-*"):
        other = run / "evaluation/searched" / path.name
        contents = path.read_bytes(), other.read_bytes()
        other.write_bytes(contents[0])
        path.write_bytes(contents[1])
    changes = {
        "search/result.json": {"trials": [], "front": []},
        "data/summary.json": {"notes": [HOSTILE]},
    }
    for name, change in changes.items():
        (run / name).write_text(json.dumps(json.loads((run / name).read_text()) | change))
    run_stage(config, run, "report")
    page = opened(run)
    assert text(page, "h1") == "Do not ship the hardened model"
    assert "promote would refuse it" in text(page, "aside")
    assert HOSTILE in text(page, "aside")
    clean = page.locator("#broken .group").first
    counted = re.search(r"clean questions · (\d+) of", clean.inner_text())
    assert clean.locator("article").count() == int(counted[1]) > 12  # More than other groups show.
    assert page.locator("#search svg").count() == 0


def test_a_second_version_is_judged_against_the_champion_as_promote_does(config, opened):
    assert promote(config, "1").promoted
    again = shutil.ignore_patterns("harden.json", "report.html")
    shutil.copytree("run", "second", ignore=again)
    harden(config, "second")
    page, decision = opened("second"), promote(config, "2")
    assert (text(page, "h1"), decision.promoted) == ("Do not ship the hardened model", False)
    assert text(page, ".lead").startswith("Against the champion (version 1)")
    assert text(page, ".overview h2").startswith("F1 against the champion (version 1)")
    assert page.locator(".threats").first.locator(".pill.good").count() == 0
    assert "models:/advqa-reader/2" in text(page, ".masthead")
    stored = json.loads(Path("second/metrics.json").read_text())["decision"]
    assert (stored["ship"], stored["differences"]) == (False, decision["differences"])
    assert text(page, ".verdict li").strip(".").lower() in decision.reason.lower()


def test_the_links_open_on_the_runs_and_on_the_card(config, port, browser):
    lines = newest_pages(connect(), LOOPBACK, port, models=True)
    links, page = dict(line.split(": ") for line in lines), browser.new_page()
    page.set_default_timeout(120_000)
    page.goto(links["Runs"])
    page.get_by_text("harden-run").first.wait_for()
    page.goto(links["Last run"])
    page.get_by_text("advqa promote would").first.wait_for()
    page.goto(links["Last model"])
    page.get_by_text("hardened - base").first.wait_for(state="attached")
    assert "used for training: 60 questions" in page.locator("body").text_content()
    page.close()


def test_a_command_prints_links_to_the_remote_server_without_its_password(config, port, browser):
    uri, model = f"http://ann:s3cret@{LOOPBACK}:{port}", ["--model", "run/model", "--name", "other"]
    done = run("advqa", "register", *model, cwd=".", MLFLOW_TRACKING_URI=uri)
    printed, page = done.stdout + done.stderr, browser.new_page()
    links = dict(re.findall(rf"(\w+) in MLflow: (http://{LOOPBACK}:{port}/#/\S+)", printed))
    assert "s3cret" not in printed
    assert not Path("mlflow.db").exists()
    for link, expected in ((links["Run"], "advqa.base_model"), (links["Model"], "Ship the hard")):
        page.goto(link)
        page.get_by_text(expected).first.wait_for(timeout=120_000)
    page.close()


def test_a_link_in_the_report_jumps_inside_mlflow_too(config, port, browser):
    run_id = json.loads(Path("run/registration.json").read_text())["run_id"]
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.goto(f"http://{LOOPBACK}:{port}/#/experiments/1/runs/{run_id}/artifacts/report.html")
    for label, section in (("Policy", "#search h2"), ("Scores", "#scores h2")):
        report = page.frame_locator("iframe")
        report.locator("nav").get_by_text(label).click()
        place = "e => e.getBoundingClientRect().top / innerHeight"
        assert 0 <= report.locator(section).evaluate(place) < 0.6
    page.close()


@pytest.mark.parametrize("passages", range(1, 6))
def test_an_audit_of_a_few_passages_claims_nothing(opened, tmp_path, passages):
    untracked, rows = load_config(None, {"tracking.enabled": False}), toy_examples()[:passages]
    attacks = ["typo", "add-sent", "add-passages"]
    result = audit(untracked, rows, tmp_path / "a", system=first_year, adversaries=attacks)
    page = opened(tmp_path / "a")
    assert (result["clean_right"], result["threats"][-1]["questions"]) == (100, passages)
    assert "too few questions" in text(page, "h1").lower()
    assert page.locator(".pill.good, .pill.bad").count() == 0
    assert not re.search(r"\b(nan|inf|None)\b", text(page, "body"))


def test_a_failed_gate_and_a_sweep_are_shown_and_users_text_stays_text(opened, tmp_path):
    examples = [replace(e, context=f"{e.context} {HOSTILE}") for e in toy_examples()[280:]]
    write_examples(examples, data := tmp_path / "<b>hostile.jsonl")
    options = {"adversaries": ["add-k-sent", "typo"], "sweep": True, "gate": Gate(99)}
    untracked = load_config(None, {"tracking.enabled": False})
    metrics = audit(untracked, data, tmp_path / "a", system=first_year, **options)
    page, effect = opened(tmp_path / "a"), metrics["adversaries"]["add-k-sent"]
    assert text(page, "h1") == "The gate failed"
    assert text(page, ".verdict li").startswith(" ".join([*metrics["gate"]["failures"], "“When"]))
    assert all(label in text(page, "#scores") for label in metrics["sweep"])
    assert f"{effect['fooled']} of {effect['right_before']} right answers" in text(page, ".group")
    assert f"This page has 12 of {effect['fooled']}" in text(page, ".group")
    assert "attacks.jsonl and predictions.json" in text(page, ".group")
    assert page.locator("article").count() == 12
    assert HOSTILE in text(page, "article")
