"""The reports and MLflow's pages in a real browser, from one tiny run on a tracking server."""

import itertools
import json
import logging
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from processes import LOOPBACK, free_port, serving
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
    with serving("advqa", "ui", "--port", port, port=port, cwd=folder):
        assert f"Runs: http://{LOOPBACK}:{port}/#/" in (folder / f"server-{port}.log").read_text()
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
    assert all("On test-mills" in text(page, part) for part in (".lead", "#confidence"))
    assert page.locator(".threats").count() == 2
    assert page.locator(".threats").last.bounding_box()["y"] < 700
    assert text(page, ".threats").count("A misleading sentence †") == 2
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
    assert "promote would refuse it" in text(page, ".verdict")
    assert HOSTILE in text(page, "aside")
    clean = page.locator("#broken .group").first
    counted = re.search(r"clean questions · (\d+) of", clean.inner_text())
    assert clean.locator("article").count() == int(counted[1]) > 12  # More than other groups show.
    assert page.locator("#search svg").count() == 0


def test_a_second_version_is_judged_against_the_champion_as_promote_does(config, opened, caplog):
    assert promote(config, "1").promoted
    again = shutil.ignore_patterns("harden.json", "report.html")
    shutil.copytree("run", "second", ignore=again)
    with caplog.at_level(logging.INFO, "advqa"):
        harden(config, "second")
    assert f"{os.environ['MLFLOW_TRACKING_URI']}/#/models/advqa-reader/versions/2?" in caplog.text
    page, decision = opened("second"), promote(config, "2")
    assert (text(page, "h1"), decision.promoted) == ("Do not ship the hardened model", False)
    assert "Against the champion (version 1)" in text(page, ".verdict")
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
    assert page.locator("article").count() == 12
    assert HOSTILE in text(page, "article")
