"""Training in processes that `train` starts on this machine. This module is their program too.

The workers meet through a file and talk over loopback. The caller's score and log functions stay
in the caller's process, and the first worker calls them through a pipe. Pickles pass only through
such pipes and a temporary folder that no other user can write to.
"""

import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack
from dataclasses import asdict, replace
from datetime import timedelta
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any

import torch

from advqa.core.errors import InputError
from advqa.reader import Reader
from advqa.training.distributed.cluster import join
from advqa.training.loop import Callbacks, Task, TrainResult, run_task


def run_in_workers(task: Task, callbacks: Callbacks) -> TrainResult:
    """Do what `run_task` does, in `settings.processes` new processes."""
    reader, count = task.reader, task.settings.processes
    settings = replace(reader.settings, device=reader.model.device.type)
    frozen = [name for name, p in reader.model.named_parameters() if not p.requires_grad]
    rest = {name: value for name, value in vars(task).items() if name != "reader"}
    functions: dict[str, Any] = vars(callbacks) | {
        "load": reader.model.load_state_dict,
        "score": callbacks.score and partial(callbacks.score, reader),
    }
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="advqa-train-")))
        reader.save(folder / "model")
        (folder / "task").write_bytes(pickle.dumps((settings, frozen, rest, bool(callbacks.score))))
        workers = dict(_start(stack, folder, rank, count) for rank in range(count))
        while True:
            pipe: Any = wait(list(workers))[0]
            try:
                name, arguments = pickle.loads(pipe.recv_bytes())
            except EOFError:
                status = workers[pipe].wait()
                hint = "was memory short?" if status < 0 else "its error is above"
                raise RuntimeError(f"a worker ended with status {status}: {hint}") from None
            if name == "refuse":
                raise InputError(*arguments)
            if name == "finish":
                return TrainResult(**arguments[0])
            reply: Any = functions[name](*arguments) if functions[name] else None
            pipe.send(float(reply) if name == "score" else None)


def _start(
    stack: ExitStack, folder: Path, rank: int, count: int
) -> tuple[Connection, subprocess.Popen[bytes]]:
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    environment = os.environ | {
        **dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank)),
        **dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(count)),
        **dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), loopback),
        "MASTER_ADDR": "127.0.0.1",
        "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // count)),
        "PYTHONPATH": os.pathsep.join(sys.path),
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    }
    ours, theirs = Pipe()
    stack.enter_context(ours)
    program = [sys.executable, "-m", __name__]
    with theirs:
        worker = subprocess.Popen(
            [*program, str(folder), str(theirs.fileno())],
            env=environment,
            pass_fds=[theirs.fileno()],
            stdin=subprocess.PIPE,  # It closes if we die, and the worker then ends itself.
            stdout=2,  # DeepSpeed prints, and standard output is for results.
            start_new_session=True,  # Ctrl-C reaches us alone, and we end the workers.
        )
    stack.enter_context(worker)
    stack.callback(worker.kill)
    return ours, worker


def _work(folder: Path, parent: Connection) -> None:
    threading.Thread(target=_end_with_parent, args=[folder], daemon=True).start()
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    if rank < torch.cuda.device_count():
        torch.cuda.set_device(rank)
    settings, frozen, rest, scored = pickle.loads((folder / "task").read_bytes())
    reader = Reader.load(folder / "model", **asdict(settings))
    for name in frozen:
        reader.model.get_parameter(name).requires_grad_(False)
    torch.distributed.init_process_group(
        "nccl" if settings.device == "cuda" else "gloo",
        init_method=(folder / "rendezvous").as_uri(),
        rank=rank,
        world_size=size,
        timeout=timedelta(days=1),  # The others wait while the parent scores.
    )

    def call(name: str, *arguments: object) -> Any:
        if rank and name != "refuse":
            return 0.0  # Only the first process's score counts.
        parent.send_bytes(pickle.dumps((name, arguments)))
        return parent.recv()

    def with_weights(name: str, *arguments: object) -> Any:
        call("load", reader.model.state_dict())
        return call(name, *arguments)

    score = (lambda _: with_weights("score")) if scored else None
    callbacks = Callbacks(score, partial(call, "log"), partial(call, "advance"))
    try:
        with_weights("finish", asdict(run_task(Task(reader, **rest), join(reader), callbacks)))
    except InputError as error:
        call("refuse", str(error))
    threading.Event().wait()  # The parent ends all workers once it has the outcome.


def _end_with_parent(folder: Path) -> None:
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    _work(Path(sys.argv[1]), Connection(int(sys.argv[2])))
