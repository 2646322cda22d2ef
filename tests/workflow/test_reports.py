"""What the reports count, on answers that are made to order."""

from dataclasses import replace

import pytest

from advqa.adversaries.attack_sets import with_families
from advqa.core import Answer, Edit, Example, Policy, apply_edits
from advqa.core.attack_set import CLEAN, WORST, AttackSet
from advqa.core.edits import as_variant
from advqa.evaluation import Audit, score_robustness
from advqa.evaluation.audits.cases import Case, fooled_groups, lost_groups
from advqa.evaluation.audits.threats import audit_threats, compared_threats
from advqa.reader import Prediction, ReaderSettings
from advqa.search import Outcome, SearchResult, Trial
from advqa.workflow.registry.card import write_card
from advqa.workflow.reports.charts import search_charts, threat_charts
from advqa.workflow.reports.markdown import as_text
from advqa.workflow.reports.tables import answerability_table
from advqa.workflow.reports.trials import roles, trials_table

REACH = {"typo": 10, "keywords": 10, "add-sent": 5}


def answered(**wrong):
    """Ten questions. For `clean` and each adversary, the numbers of those answered wrong."""
    rows, answers = [], {}
    for n in range(10):
        example = Example(f"q{n}", "Is it?", f"yes or no, {n}", (Answer("yes", 0),))
        own = {"clean": example} | {
            name: as_variant(replace(example, question=f"Is it {name}?"), name)
            for name, reach in REACH.items()
            if n < reach
        }
        for name, row in own.items():
            rows.append(row)
            text = "no" if n in wrong.get(name.replace("-", "_"), ()) else "yes"
            answers[row.id] = Prediction(row.id, text)
    return Audit(with_families(AttackSet(rows)), answers)


BASE = answered(clean=[9], typo=[0, 1], keywords=[1, 2], add_sent=[0, 1, 2, 3])
HARDENED = answered(clean=[7, 8], typo=[1, 5], add_sent=[4])


def shares(threats):
    return [(t.family, t.questions, t.before, t.after) for t in threats]


def test_a_threat_counts_each_question_that_it_reached_once_at_its_worst():
    expected = [("add-sent", 5, 100, 20), ("typing", 10, 90, 70), (WORST, 10, 90, 60)]
    assert shares(audit_threats(BASE)) == expected


def test_hardening_is_shown_on_clean_questions_and_under_each_threat():
    threats = compared_threats(BASE, HARDENED)
    attacked = [("add-sent", 5, 20, 80), ("typing", 10, 70, 80), (WORST, 10, 60, 70)]
    assert shares(threats) == [(CLEAN, 10, 90, 80), *attacked]
    assert threats[1].clean == [100, 100]


def test_questions_that_hardening_broke_are_counted_clean_and_attacked():
    groups = lost_groups(BASE, HARDENED)
    found = [(g.name, [case.original.id for case in g.cases], g.out_of) for g in groups]
    assert found == [(CLEAN, ["q7", "q8"], 9), ("add-sent", ["q4"], 1), ("typo", ["q5"], 8)]


def test_the_right_words_from_inserted_text_are_told_apart():
    example = Example("q", "Is it?", "It is: yes.", (Answer("yes", 7),))
    variant = as_variant(apply_edits(example, [Edit(0, 0, "yes, that is. ")]), "decoy")
    answers = [Prediction("q", "yes", 7, 10), Prediction(variant.id, "yes", 0, 3)]
    [group] = fooled_groups(Audit.of(AttackSet([example, variant]), answers))
    assert group.cases[0].from_inserted_text


@pytest.mark.parametrize(
    ("winner", "expected"),
    [(0, [["chosen", "default"], [], []]), (1, [["default"], ["chosen"], []])],
)
def test_the_chosen_trial_is_marked_though_another_has_a_higher_reward(winner, expected):
    outcomes = [Outcome(50, 0.5), Outcome(60, 0.1), Outcome(70, -0.1)]
    trials = [
        Trial(n, "explore", Policy.from_rates({"typo": (n + 1) / 10}), {}, 1, 0, outcome, None, 1)
        for n, outcome in enumerate(outcomes)
    ]
    search = SearchResult(trials[winner].policy, {}, tuple(trials), (), not winner, "")
    drawn = {
        line.get_label(): line.get_xydata().tolist()
        for figure in search_charts(search).values()
        for line in figure.axes[0].lines
    }
    assert drawn == {
        "keeps the constraint": [[0, 50], [1, 60]],
        "breaks the constraint": [[2, 70]],
        "chosen": [[winner, 50 + 10 * winner]],
        "typo": [[0.1, 50], [0.2, 60], [0.3, 70]],
    }
    assert list(roles(search).values()) == expected


def test_a_card_gives_coverage_as_a_share_and_users_text_as_text(tmp_path):
    write_card(tmp_path, "base", [], Policy(), ReaderSettings(), {"dev/coverage": 0.96})
    assert "`dev/coverage`: 96%" in (tmp_path / "README.md").read_text()
    assert as_text("<b>[a](b)|\n*c*") == r"&lt;b&gt;[a]\(b)\| \*c\*"


def test_a_set_without_answerable_questions_has_blanks_for_their_scores():
    rows = [Example(f"q{n}", "Is it?", f"Maybe, {n}.") for n in range(4)]
    scores = score_robustness(rows, [Prediction(row.id, "") for row in rows])
    assert answerability_table("test", {"hardened": scores}).rows == [
        ["hardened, clean", "", "100.0", ""]
    ]


def test_the_plot_has_the_bars_of_the_reports_first_chart():
    [figure] = threat_charts(audit_threats(BASE), "right", "clean", "attacked").values()
    assert [bar.get_width() for bar in figure.axes[0].patches] == [100, 90, 90, 20, 70, 60]


def test_a_case_shows_the_accepted_answer_that_matched_and_whole_words():
    context = "Margaret " * 99 + "met Ann Voss, who is called Nan."
    golds = tuple(Answer(text, context.index(text)) for text in ("Ann Voss", "Nan"))
    example = Example("q", "Whom?", context, golds)
    case = Case(example, example, Prediction("q", "called Nan"), Prediction("q", "met"))
    assert case.gold == "Nan"
    assert [text for text, marks in case.pieces() if marks] == ["Nan"]
    assert set(case.pieces()[0][0].split()) - set(context.split()) == {"[…]"}


def test_a_trials_hyperparameters_are_given_as_they_were_tried():
    tried = {"learning_rate": 3.25e-5, "batch_size": 128}
    trial = Trial(0, "tune", Policy(), tried, 1, 0, Outcome(50), None, 1)
    [row] = trials_table(SearchResult(Policy(), {}, (trial,), (), True, "")).rows
    assert row[-1] == "learning_rate 3.25e-05, batch_size 128"


def test_attacks_that_reach_everything_do_not_hide_that_no_sentence_was_written():
    assert "No misleading sentence reached more than 50%" in BASE.coverage_caveat()
