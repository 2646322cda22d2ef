"""Real Ray clusters. Objectives are closures, so that workers need not import this file."""

import ipaddress
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from advqa.core import InputError
from advqa.search import Outcome

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def cluster():
    from advqa.search.parallel.cluster import cluster

    with cluster(None, cpus=2):
        yield ray.get_runtime_context().gcs_address


def test_two_workers_keep_their_state_and_the_search_survives_the_death_of_one(run, tmp_path):
    pids, fatal = tmp_path / "pids", tmp_path / "fatal"
    pids.mkdir()
    calls, listening, commands = [], set(), []

    def objective(candidate):
        calls.append(None)
        (pids / str(os.getpid())).touch()
        # Neither worker gets on until the other has a trial too.
        while len(list(pids.iterdir())) < 2:
            time.sleep(0.05)
        if len(calls) == 3 and fatal.exists() and fatal.read_text() == str(os.getpid()):
            os.kill(os.getpid(), signal.SIGKILL)
        return Outcome(candidate.policy.total, metrics={"pid": os.getpid(), "calls": len(calls)})

    def watch(trial):
        if trial.number == 0:
            fatal.write_text(str(int(trial.outcome.metrics["pid"])))
            for process in psutil.Process().children(recursive=True):
                commands.append(" ".join(process.cmdline()))
                listening.update(c.laddr.ip for c in process.net_connections() if not c.raddr)

    result = run(objective, trials=10, workers=2, on_trial=watch)
    alone = run(lambda candidate: candidate.policy.total, trials=10, journal=tmp_path / "alone")

    assert [(t.number, t.candidate, t.outcome.reward) for t in result.trials] == [
        (t.number, t.candidate, t.outcome.reward) for t in alone.trials
    ]
    calls_by_pid = {}
    for trial in result.trials:
        calls_by_pid.setdefault(trial.outcome.metrics["pid"], []).append(
            trial.outcome.metrics["calls"]
        )
    assert calls_by_pid.pop(int(fatal.read_text())) == [1, 2]
    assert max(map(max, calls_by_pid.values())) > 3
    addresses = [ipaddress.ip_address(ip.removeprefix("::ffff:")) for ip in listening]
    assert addresses and all(address.is_loopback for address in addresses)
    assert any("gcs_server" in command for command in commands)
    assert not any("dashboard.py" in command for command in commands)
    assert not ray.is_initialized()


def test_a_private_cluster_without_a_gpu_does_not_wait_for_one(run, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(InputError, match="Ray finds none on this machine"):
        run(lambda candidate: 1.0, workers=2, worker_gpus=1)
    assert not ray.is_initialized()


def test_workers_ask_for_a_gpu_that_the_cluster_has_yet_to_add(run, cluster, monkeypatch, caplog):
    """An autoscaler adds nodes for the actors that wait."""
    if ray.cluster_resources().get("GPU"):
        pytest.skip("needs a machine without a GPU")
    asked, remote = [], ray.remote

    def recorded(**resources):
        asked.append(resources["num_gpus"])
        return remote(**resources | {"num_gpus": 0})

    monkeypatch.setattr(ray, "remote", recorded)
    run(lambda candidate: 1.0, trials=1, ray_address=cluster, worker_gpus=1)
    assert "worker_gpus" not in caplog.text
    run(lambda candidate: 1.0, trials=2, finalists=0, ray_address=cluster)
    assert "set search.worker_gpus to 1" in caplog.text
    assert asked == [1, 0]


def test_a_trial_is_tried_three_times_and_its_worker_then_serves_the_next(run, cluster, tmp_path):
    deaths = tmp_path / "deaths"

    def objective(candidate):
        if candidate.policy.rates == {"a": 0.5, "b": 0.5}:
            with deaths.open("a") as file:
                file.write("x")
            os._exit(1)
        return 1.0

    result = run(objective, trials=3, finalists=0, ray_address=cluster, worker_gpus=0)
    assert deaths.read_text() == "xxx"
    assert [bool(trial.outcome) for trial in result.trials] == [False, True, True]
    assert "its worker died 3 times" in result.trials[0].failure
    assert ray.is_initialized()


def test_more_workers_than_there_is_room_for_still_finish(run, cluster, caplog):
    result = run(lambda candidate: 1.0, trials=3, workers=3, worker_gpus=0)
    assert all(trial.outcome for trial in result.trials)
    assert "of 3 workers; the rest wait" in caplog.text


def test_an_objective_that_a_worker_cannot_load_is_refused(run, cluster):
    class Unloadable:
        def __reduce__(self):
            return __import__, ("only_on_the_driver",)

    with pytest.raises(InputError, match=r"cannot load the objective.*only_on_the_driver"):
        run(Unloadable(), ray_address=cluster)


def test_bad_input_on_a_worker_ends_the_search_with_its_own_message(run, cluster):
    def objective(candidate):
        raise InputError("no such model")

    with pytest.raises(InputError, match=r"^no such model$"):
        run(objective, workers=2)


def test_an_existing_cluster_is_joined_by_address_and_left_running(cluster, journal):
    code = (
        "import sys; from advqa.search import *\n"
        "settings = SearchSettings(method='random', trials=3, ray_address=sys.argv[1])\n"
        "print(len(search(lambda c: 1.0, ['a'], settings, journal=sys.argv[2]).trials))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, cluster, journal]) == b"9\n"
    assert ray.cluster_resources()["CPU"] == 2


def test_an_objective_that_cannot_travel_is_refused(run):
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to Ray workers"):
        run(lambda candidate: lock.locked(), workers=2)
