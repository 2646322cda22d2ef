"""What an audit concludes, and what its gate lets through."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from services import first_year
from toy import toy_examples

from advqa.core import Example, InputError, sample, write_examples
from advqa.workflow import Gate, audit, load_config

TOY = toy_examples()[:40]
ASKED = {example.question for example in TOY}
RARE = sorted({e.id for e in TOY} - {e.id for e in sample(TOY, 20)})[:2]
CONFIG = load_config(None, {"tracking.enabled": False})
STEADY, LITERAL = (f"{__name__}:{name}" for name in ("first_year", "literal"))
GATE = ["audit", "--baseline", "base", "--no-track", "--out", "new", "--system"]


def literal(question, context):
    return first_year(question, context) if question in ASKED else "<b>\x01never"


@pytest.fixture
def baseline(advqa):
    write_examples(TOY, "toy.jsonl")
    audit(CONFIG, TOY, "base", system=first_year, adversaries=["typo", "disfluent"])


def headline(examples, system, adversaries=("typo",)):
    audit(CONFIG, examples, "a", system=system, adversaries=list(adversaries), retries=0)
    return re.search("<h1>(.*)</h1>", Path("a/report.html").read_text())[1]


@pytest.mark.parametrize(
    ("count", "system", "expected"),
    [
        (5, literal, "right answers fall from 100% to 0%, on too few questions to be sure"),
        (5, first_year, "Too few questions to tell"),
        (40, first_year, "No measurable fall"),
        (40, lambda question, context: "", "It answers none"),
        (40, lambda question, context: "pears", "No answer is right"),
    ],
)
def test_the_headline_is_calm_only_where_a_fall_is_ruled_out(advqa, count, system, expected):
    assert expected in headline(TOY[:count], system)


def test_a_gate_that_fails_on_clean_answers_does_not_say_that_nothing_fell(advqa, baseline):
    def worse(question, context):
        return first_year(question, context) if len(context) % 2 else "pears"

    audit(CONFIG, None, "new", system=worse, gate=Gate(baseline="base"))
    summary = Path("new/summary.md").read_text()
    assert "The gate failed" in summary and "No measurable fall" not in summary


def test_a_logged_query_whose_call_failed_is_listed(advqa):
    def fragile(question, context):
        assert question != "broken query"
        return first_year(question, context)

    logged = [Example(q, q, "In 1931.", labelled=False) for q in ("fine query", "broken query")]
    audit(CONFIG, TOY + logged, "a", system=fragile, adversaries=["typo"], retries=0)
    page = Path("a/report.html").read_text()
    assert "2 of the 2 questions without labels" in page
    assert re.search(r"broken query(<[^>]*>|\s)*\(the call failed\)", page)


def rare(example, rng):
    return replace(example, question=example.question.upper()) if example.id in RARE else "not rare"


def test_an_attack_on_two_questions_rules_out_no_fall(advqa):
    assert "Too few questions to tell" in headline(TOY, first_year, [rare])


def test_a_sample_that_misses_a_threat_of_the_baseline_does_not_pass(advqa):
    audit(CONFIG, TOY, "base", system=first_year, adversaries=["typo", rare])
    assert "rare was not measured" in advqa(*GATE, STEADY, "--limit", 20, status=1).out


def test_an_audit_says_so_if_it_cannot_tell_whether_the_passage_is_read(advqa):
    result = audit(CONFIG, TOY[:3], "a", system=first_year, adversaries=["typo"])
    assert result.reads_context is None
    assert "whether the system reads its passage" in result.caveat


def never_right(question, answer, golds):
    return False


@pytest.mark.usefixtures("baseline")
def test_compare_takes_a_judge(advqa):
    compare = ["compare", "base", "base"]
    assert advqa(*compare, "--judge", f"{__name__}:never_right").out != advqa(*compare).out


def test_a_threat_whose_calls_all_failed_is_on_the_first_screen(advqa):
    def shouted(example, rng):
        return replace(example, question=example.question.upper())

    def system(question, context):
        return {False: first_year(question, context)}[question.isupper()]

    assert "Not every threat was measured" in headline(TOY, system, ["disfluent", shouted])
    first_screen = Path("a/report.html").read_text().partition("</header>")[0]
    assert "shouted” is not measured: every call failed" in first_screen


def test_a_changed_system_is_not_passed_on_the_answers_of_an_unfinished_audit(advqa):
    broken = []

    def system(question, context):
        if not broken and question == TOY[0].question:
            raise ValueError
        return "nonsense" if broken else first_year(question, context)

    def run():
        return audit(
            CONFIG, TOY, "a", system=system, adversaries=["typo"], retries=0, gate=Gate(90)
        )

    assert run().calls.failed == 1
    broken.append(True)
    assert (run()["clean_right"], run().gate.passed) == (0, False)


@pytest.mark.usefixtures("baseline")
def test_the_gate_does_not_pass_what_it_did_not_measure(advqa):
    fewer = advqa(*GATE, STEADY, "--data", "toy.jsonl", "--adversary", "typo", status=1)
    assert "the baseline's disfluent was not measured" in fewer.out
    assert "1 of 40 questions are too few" in advqa(*GATE, STEADY, "--limit", 1, status=1).out
    assert not audit(
        CONFIG, TOY, "a", system=first_year, adversaries=["typo"], limit=1, gate=Gate(50)
    ).gate.passed
    again = audit(CONFIG, None, "b", system=first_year, gate=Gate(baseline="a"))
    assert "too few right answers to show any loss" in again.gate.reasons[0]


@pytest.mark.usefixtures("baseline")
def test_a_pass_says_the_smallest_loss_that_would_have_failed(advqa):
    count = int(re.search(r"could have seen is (\d+) of 40", advqa(*GATE, STEADY).out)[1])

    def passes(lost):
        wrong = {example.question for example in TOY[:lost]}

        def system(question, context):
            return "no" if question in wrong else first_year(question, context)

        return audit(CONFIG, None, "a", system=system, gate=Gate(baseline="base")).gate.passed

    assert (passes(count - 2), passes(count + 1)) == (True, False)


@pytest.mark.usefixtures("baseline")
@pytest.mark.parametrize("mistake", [["--set", "seed=x"], ["--data", "absent.csv"]])
def test_no_file_says_passed_after_an_audit_that_did_not_finish(advqa, mistake):
    advqa(*GATE, STEADY, "--junit", "gate.xml")
    assert ElementTree.parse("gate.xml").getroot().get("failures") == "0"
    advqa(*GATE, STEADY, "--junit", "gate.xml", *mistake, status=2)
    assert json.loads(Path("new/metrics.json").read_text())["gate"]["passed"] is False
    assert ElementTree.parse("gate.xml").getroot().get("failures") == "1"
    assert not any(Path("new", name).exists() for name in ("report.html", "summary.md"))
    assert "is no JUnit file" in advqa(*GATE, STEADY, "--junit", "toy.jsonl", status=2).err


@pytest.mark.usefixtures("baseline")
def test_a_failure_names_a_few_broken_questions_once_and_as_text(advqa):
    shown = advqa(*GATE, LITERAL, "--junit", "gate.xml", status=1).out
    suite = ElementTree.parse("gate.xml").getroot()
    failed = [case.get("name") for case in suite if case.find("failure") is not None]
    assert failed == [f"no loss on {name}" for name in ("typing", "speech", "worst of all")]
    summary = Path("new/summary.md").read_text()
    for text in (shown, "".join(suite.itertext()), summary):
        assert text.count("never”, not “") == 3
    assert "<b>" not in summary
    assert "never" not in Path("new/metrics.json").read_text()


def test_a_judge_stands_in_for_the_rule_and_its_faults_are_named(advqa):
    def run(judge):
        return audit(CONFIG, TOY[:12], "a", system=literal, adversaries=["typo"], judge=judge)

    assert run(None)["robust_right"] == 0
    result = run(lambda question, answer, golds: "never" in answer)
    assert (result["clean_right"], result["robust_right"], result.clean_f1) == (0, 100, 100)
    with pytest.raises(InputError, match="the judge must return a bool"):
        run(lambda *_: "yes")
    with pytest.raises(InputError, match="the judge raised"):
        run("builtins:len")
