"""Real commands and servers in processes of their own, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
LOOPBACK = "127.0.0.1"


def environment(tools=BIN, **more):
    """As after activating the virtual environment whose programs are in `tools`."""
    identity = {
        f"GIT_{role}_{field}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in (("NAME", "tests"), ("EMAIL", "tests@example.invalid"))
    }
    path = f"{tools}{os.pathsep}{os.environ['PATH']}"
    return {**os.environ, **identity, "PATH": path, "PYTHONDONTWRITEBYTECODE": "", **more}


def run(*command, cwd, status=0, **variables):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=1500,
        check=False,
    )
    assert done.returncode == status, f"{done.stdout[-3000:]}\n{done.stderr[-5000:]}"
    return done


@contextmanager
def started(*command, cwd, log, **variables):
    """A process whose whole group is killed when the block ends."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=environment(**variables),
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_until(condition, process, log, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-5000:]
        time.sleep(0.1)


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def serving(*command, port, cwd, **variables):
    log = cwd / f"server-{port}.log"
    with started(*command, cwd=cwd, log=log, **variables) as process:
        wait_until(lambda: listening(port), process, log)
        yield process


def commit_all(folder):
    run("git", "init", "--quiet", "--initial-branch=main", cwd=folder)
    run("git", "add", "--all", cwd=folder)
    run("git", "commit", "--quiet", "--message", "Snapshot", cwd=folder)


@contextmanager
def git_url(folder):
    """Serve the working tree, uncommitted changes included, as a repository."""
    files = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).stdout
    for name in filter(lambda name: (ROOT / name).is_file(), files.split("\0")):
        (folder / "advqa" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / "advqa" / name, follow_symlinks=False)
    commit_all(folder / "advqa")
    port = free_port()
    options = [f"--listen={LOOPBACK}", f"--port={port}", f"--base-path={folder}", "--export-all"]
    with serving("git", "daemon", *options, port=port, cwd=folder):
        yield f"git://{LOOPBACK}:{port}/advqa"
