import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from advqa.core import InputError, Policy
from advqa.search import Outcome

# Dies in the middle of the trial that argv[3] counts to.
KILLED_SEARCH = """
import itertools, os, signal, sys
from advqa.search import Outcome, SearchSettings, search

calls = itertools.count(1)

def objective(candidate):
    if next(calls) == int(sys.argv[3]):
        os.kill(os.getpid(), signal.SIGKILL)
    return Outcome(candidate.policy.rates.get("a", 0) - candidate.policy.total / 3, 1.0)

settings = SearchSettings(method=sys.argv[2], trials=int(sys.argv[4]))
search(objective, ["a", "b"], settings, journal=sys.argv[1])
"""


def objective(candidate):
    return Outcome(candidate.policy.rates.get("a", 0) - candidate.policy.total / 3, 1.0)


def untimed(trials):
    return [replace(trial, seconds=0) for trial in trials]


@pytest.mark.parametrize(
    ("method", "trials", "fatal"),
    [
        ("random", 8, 4),
        ("random", 8, 12),
        pytest.param("bayes", 6, 6, marks=pytest.mark.integration),
        pytest.param("rl", 40, 15, marks=pytest.mark.integration),
    ],
)
def test_a_killed_search_resumes_to_the_trials_of_an_unbroken_one(
    run, journal, tmp_path, method, trials, fatal
):
    command = [sys.executable, "-c", KILLED_SEARCH, journal, method, str(fatal), str(trials)]
    killed = subprocess.run(command, capture_output=True, text=True)
    assert (killed.returncode, killed.stdout + killed.stderr) == (-signal.SIGKILL, "")
    written = journal.read_text()
    finished = written.count("\n") - 1

    new = []
    resumed = run(objective, method=method, trials=trials, on_trial=new.append)
    unbroken = run(objective, method=method, trials=trials, journal=tmp_path / "unbroken")

    assert untimed(resumed.trials) == untimed(unbroken.trials)
    assert (resumed.policy, resumed.verdict) == (unbroken.policy, unbroken.verdict)
    assert finished >= fatal - 1 and tuple(new) == resumed.trials[finished:]
    assert journal.read_text().startswith(written)


def test_a_finished_search_is_extended_without_repeating_a_trial(run, tmp_path):
    first, new = run(objective, trials=5), []
    extended = run(objective, trials=30, on_trial=new.append)
    direct = run(objective, trials=30, journal=tmp_path / "direct")

    assert extended.trials == (*first.trials, *new)
    assert len({trial.candidate.key for trial in extended.trials}) == len(extended.trials)
    assert [t.policy for t in extended.trials if t.round == "explore"] == [
        t.policy for t in direct.trials[:30]
    ]
    assert extended.policy == direct.policy != first.policy


def test_a_half_written_trial_runs_again(run, journal, caplog):
    whole, new = run(objective), []
    journal.write_bytes(journal.read_bytes()[:-40])
    assert untimed(run(objective, on_trial=new.append).trials) == untimed(whole.trials)
    assert len(new) == 1 and "half-written" in caplog.text
    assert untimed(run(objective).trials) == untimed(whole.trials)


def test_a_damaged_line_is_named_and_deleting_it_mends_the_journal(run, journal):
    whole = run(objective)
    lines = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join([*lines[:3], "[1]\n", *lines[4:]]))
    with pytest.raises(InputError, match="line 4, is damaged"):
        run(objective)
    journal.write_text("".join(lines[:3] + lines[4:]))
    assert untimed(run(objective).trials) == untimed(whole.trials)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"identity": {"data": "y"}}, "data was 'x' and is now 'y'"),
        ({"identity": {}}, "data was 'x' and is now None"),
        ({"identity": {"data": "x", "model": "m"}}, "model was None and is now 'm'"),
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"space": "bayesaugment"}, "space was 'compact'"),
        ({"adversaries": ["a"]}, "adversaries was"),
        ({"default": Policy()}, "default was"),
    ],
)
def test_another_search_is_refused_by_name(run, journal, change, message):
    run(objective, trials=2, identity={"data": "x"})
    before = journal.read_bytes()
    with pytest.raises(InputError, match=message):
        run(objective, **{"identity": {"data": "x"}} | change)
    assert journal.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": 2}\n', "upgrade advqa"),
        ('{"format": 1, "entries": []}\n', "not a search journal"),
        ("my notes", "not a search journal"),
    ],
)
def test_another_kind_of_file_is_refused_and_left_alone(run, tmp_path, content, message):
    path = tmp_path / "file"
    path.write_text(content)
    with pytest.raises(InputError, match=message):
        run(objective, journal=path)
    assert path.read_text() == content


def test_a_folder_is_no_journal(run, tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match="cannot keep a journal"):
        run(objective, journal=tmp_path / "folder")


def test_two_searches_cannot_share_a_journal(run):
    with pytest.raises(InputError, match="another search is using"):
        run(lambda candidate: run(objective))
