import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest

from advqa.adversaries import (
    ADVERSARIES,
    AdversarySettings,
    named_policy,
    policy_names,
)
from advqa.adversaries.bank import builder
from advqa.adversaries.catalogue import attack_signature, check_adversaries, find_adversary
from advqa.adversaries.language.english import is_english
from advqa.core import Example, InputError, Policy, read_examples

GERMAN = Example("de", "Wer hat die Mühle gebaut?", "Die Mühle wurde von der Stadt gebaut.")
CHINESE = Example("zh", "谁建造了磨坊？", "磨坊是安娜建造的。")


@pytest.fixture
def built(monkeypatch):
    """The jobs that this process has really run."""
    jobs, build = [], builder._build

    def record(chunk, *rest):
        made = build(chunk, *rest)
        jobs.extend(chunk)
        return made

    monkeypatch.setattr(builder, "_build", record)
    return jobs


def by_id(attacks):
    return {variant.id: variant for variant in attacks.examples}


def test_order_and_company_do_not_matter(bank, questions):
    together = by_id(bank(questions).attack(ADVERSARIES))
    assert by_id(bank(questions[::-1]).attack(ADVERSARIES[::-1])) == together
    few = by_id(bank(questions[5:9]).attack(["add-k-sent"]))
    assert few
    assert few.items() <= together.items()


@pytest.mark.integration
def test_the_number_of_workers_does_not_matter(bank, questions, built):
    several = bank(questions, workers=2).attack(ADVERSARIES, 2)
    assert not built
    assert several == bank(questions).attack(ADVERSARIES, 2)


@pytest.mark.integration
def test_a_workers_input_error_reaches_the_caller(bank, questions, tmp_path):
    with pytest.raises(InputError, match="no spaCy pipeline"):
        bank(questions, workers=2, pipeline=str(tmp_path)).attack(["add-sent"], 8)


def test_a_second_bank_reads_the_disk_and_builds_only_what_is_new(bank, mill, built, tmp_path):
    first = bank([mill], cache=tmp_path).attack(["add-sent"])
    built.clear()
    renamed = replace(mill, id="other", title="Mills")
    (again, _) = bank([renamed], cache=tmp_path).attack(["add-sent"], 2).examples
    assert [job.number for job in built] == [1]
    assert again.context == first.examples[0].context
    assert (again.parent_id, again.title) == ("other", "Mills")


@pytest.mark.parametrize(
    ("change", "rebuilt"),
    [
        ({"seed": 1}, {"add-sent", "add-k-sent", "perturb-question"}),
        ({"pool": []}, set()),
        ({"position": "end"}, {"add-sent", "add-k-sent"}),
        ({"k": 3}, {"add-k-sent"}),
        ({"workers": 2}, set()),
    ],
)
def test_a_setting_rebuilds_only_what_it_can_change(change, rebuilt, bank, mill, built, tmp_path):
    names = ["add-sent", "add-k-sent", "perturb-question"]
    bank([mill], cache=tmp_path).attack(names)
    built.clear()
    bank([mill], cache=tmp_path, **change).attack(names)
    assert {job.adversary for job in built} == rebuilt


def test_new_content_or_a_new_version_is_built_again(bank, mill, built, tmp_path):
    bank([mill], cache=tmp_path).attack(["add-sent"])
    bank([replace(mill, context=mill.context + " Ok.")], cache=tmp_path).attack(["add-sent"])
    newer = replace(find_adversary("add-sent"), version="99")
    bank([mill], cache=tmp_path).attack([newer])
    assert len(built) == 3
    assert attack_signature([newer], AdversarySettings()).startswith("add-sent:99|")


def test_an_interrupted_build_resumes(bank, questions, built, tmp_path, monkeypatch):
    monkeypatch.setattr(builder, "CHUNK", 10)
    build = builder._build

    def interrupt(*arguments):
        if built:
            raise KeyboardInterrupt
        return build(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(builder, "_build", interrupt)
        bank(questions, cache=tmp_path).attack(["add-sent"])
    assert 0 < len(built) < len(questions)
    resumed = bank(questions, cache=tmp_path).attack(["add-sent"])
    assert len(built) == len(questions)
    assert resumed == bank(questions).attack(["add-sent"])


def test_a_policy_builds_only_what_it_draws(bank, questions, tmp_path):
    policy = Policy.from_rates({"add-sent": 0.5, "add-sent+perturb-question": 1.0})
    drawn = bank(questions, cache=tmp_path).draw(policy)
    wanted = Counter(name for question in questions for name, _ in policy.draw(0, question.id))
    made = Counter(variant.adversary for variant in drawn.examples)
    assert {name: made[name] + drawn.skipped[name].total() for name in wanted} == wanted
    with closing(sqlite3.connect(tmp_path / "bank-v1.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM items").fetchone() == (wanted.total(),)
    assert by_id(drawn).items() <= by_id(bank(questions).attack(list(wanted))).items()


def test_the_empty_policy_draws_nothing(bank, questions, built):
    assert bank(questions).draw(Policy()).examples == []
    assert not built


def test_reasons_are_counted(bank, mill):
    examples = [
        mill,
        replace(mill, id="yes", question="Did Anna Berg build the mill?"),
        replace(mill, id="no", question="Is the mill open?"),
        replace(mill, id="none", answers=()),
        replace(mill, id="unknown", answers=(), labelled=False),
        GERMAN,
    ]
    attacks = bank(examples).attack(["add-answer-position"])
    assert [variant.parent_id for variant in attacks.examples] == [mill.id]
    assert attacks.skipped["add-answer-position"] == {
        "yes/no or either/or question": 2,
        "no answer span": 1,
        "unlabelled": 1,
        "not English": 1,
    }


@pytest.mark.parametrize("foreign", [GERMAN, CHINESE, Example("fi", "Who?", "It.", language="fi")])
def test_data_in_another_language_is_refused(foreign, bank):
    with pytest.raises(InputError, match=rf"English only.*'{foreign.id}'.*Translate-Test"):
        bank([foreign]).attack(["add-sent"])


@pytest.mark.parametrize("language", ["en", "de", "ru", "tr", "zh"])
def test_english_is_told_from_xquads_other_languages(language, shared):
    examples = read_examples(shared / f"data/xquad/xquad.{language}.json")[::10]
    share = sum(is_english(replace(e, language="")) for e in examples) / len(examples)
    assert share > 0.98 if language == "en" else share < 0.2


def test_a_damaged_bank_says_what_to_do(bank, mill, tmp_path):
    (tmp_path / "bank-v1.sqlite").write_text("not a database, and long enough to be read as one")
    with pytest.raises(InputError, match="delete it"):
        bank([mill], cache=tmp_path).attack(["add-sent"])


@pytest.mark.parametrize(
    "setting", [{"k": 0}, {"workers": 0}, {"position": "middle"}, {"paraphraser_prompt": "say"}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        AdversarySettings(**setting)


def test_an_unknown_adversary_is_refused_with_the_choices(bank, mill):
    with pytest.raises(InputError, match=r"add-snt.*add-sent"):
        bank([mill]).attack(["add-snt"])


def test_the_papers_policies_name_real_adversaries_at_a_rate_of_p_over_n():
    for name in policy_names():
        check_adversaries(named_policy(name).rates)
    assert named_policy("bayesaugment-squad").rates == pytest.approx(
        {"add-sent": 0.29 / 12, "perturb-answer": 0.61 / 12, "invalidate-answer": 1 / 12}
    )
    assert named_policy("autoaugment-squad-to-triviaqa").rates == pytest.approx(
        {"add-sent": 0.3, "add-sent+perturb-answer": 0.7 / 3, "add-k-sent+perturb-question": 0.3}
    )


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, advqa.adversaries\n"
    code += "sys.exit(bool({'spacy', 'torch', 'numpy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
