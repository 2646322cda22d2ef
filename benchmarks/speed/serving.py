"""`advqa serve` beside `mlflow models serve` with a plain transformers model, both on loopback.

Each server in turn answers 16 clients, which send the bundled sample's questions one a request.
They go round 16 of them, so that a slow server and a fast one get the same mixture.
Then one small request is timed while a large one is under way. On a shared machine, read the rate
per second of the server's processor time.
"""

import argparse
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import psutil
import torch
from mlflow.models import set_model
from mlflow.pyfunc import save_model
from mlflow.pyfunc.model import PythonModel
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

HOST, CLIENTS, LONGEST_ANSWER = "127.0.0.1", 16, 30
COLUMNS = ["requests", "a second", "a processor second", "median, s", "99th percentile, s"]
COLUMNS += ["behind a large one, s", "load average"]
Rows = list[dict[str, str]]


class Plain(PythonModel):
    """What a team writes for MLflow, now that transformers has no pipeline for the task."""

    def load_context(self, context: Any) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(context.artifacts["model"])
        self.model = AutoModelForQuestionAnswering.from_pretrained(context.artifacts["model"])

    def predict(self, context: Any, model_input: pandas.DataFrame, params: Any = None) -> Any:
        return [self.answer(row.question, row.context) for row in model_input.itertuples()]

    def answer(self, question: str, passage: str) -> dict[str, str]:
        how = {"truncation": "only_second", "max_length": 384, "stride": 128, "padding": True}
        more = {"return_overflowing_tokens": True, "return_offsets_mapping": True}
        windows = self.tokenizer(question, passage, **how, **more, return_tensors="pt")
        with torch.inference_mode():
            output = self.model(**{key: windows[key] for key in self.tokenizer.model_input_names})
        inside = torch.tensor([[part == 1 for part in w.sequence_ids] for w in windows.encodings])
        allowed = (inside[:, :, None] & inside[:, None, :]).triu().tril(LONGEST_ANSWER)
        scores = output.start_logits[:, :, None] + output.end_logits[:, None, :]
        best = scores.masked_fill(~allowed, -torch.inf).argmax()
        window, first, last = torch.unravel_index(best, scores.shape)
        offsets = windows["offset_mapping"][window]
        return {"answer": passage[offsets[first, 0] : offsets[last, 1]]}


@contextmanager
def server(command: list[str], log: Path) -> Iterator[tuple[int, psutil.Process]]:
    """Its port and process, once it listens."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", *command, "--host", HOST, "--port", str(port)],
            env=os.environ | {"PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true"},
            cwd=log.parent,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        while True:
            if process.poll() is not None:
                sys.exit(log.read_text())
            with suppress(OSError), socket.create_connection((HOST, port)):
                break
            time.sleep(0.5)
        yield port, psutil.Process(process.pid)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def send(port: int, rows: Rows) -> HTTPConnection:
    connection, body = HTTPConnection(HOST, port), json.dumps({"dataframe_records": rows})
    connection.request("POST", "/invocations", body, {"Content-Type": "application/json"})
    return connection


def timed(port: int, rows: Rows) -> float:
    start = time.perf_counter()
    with send(port, rows).getresponse() as response:
        reply = response.read()
    if response.status != 200:
        sys.exit(f"status {response.status}: {reply[:2000]!r}")
    return time.perf_counter() - start


def processor_seconds(process: psutil.Process) -> float:
    return float(sum(sum(p.cpu_times()[:2]) for p in (process, *process.children(recursive=True))))


def measure(port: int, process: psutil.Process, rows: Rows, seconds: float) -> list[float]:
    """The figures of `COLUMNS`."""
    for row in rows[:4]:
        timed(port, [row])
    due, start, used = cycle(rows[:CLIENTS]), time.perf_counter(), processor_seconds(process)

    def client(_: int) -> list[float]:
        latencies = []
        while time.perf_counter() - start < seconds:
            latencies.append(timed(port, [next(due)]))
        return latencies

    with ThreadPoolExecutor(CLIENTS) as clients:
        latencies = [one for own in clients.map(client, range(CLIENTS)) for one in own]
    rate = len(latencies) / (time.perf_counter() - start)
    per_core, load = len(latencies) / (processor_seconds(process) - used), os.getloadavg()[0]
    large = send(port, rows[:250])
    time.sleep(1)
    behind = timed(port, rows[:1])
    large.close()
    return [len(latencies), rate, per_core, *np.percentile(latencies, [50, 99]), behind, load]


def main() -> None:
    from advqa.core import bundled_sample
    from advqa.reader import Reader
    from advqa.reader.exporting import export_onnx

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="deepset/tinyroberta-squad2")
    parser.add_argument("--int8", type=Path, help="Its int8 export; by default one is made.")
    parser.add_argument("--seconds", type=float, default=20, help="For each server.")
    given = parser.parse_args()
    examples = bundled_sample()
    order = np.random.default_rng(0).permutation(len(examples))
    rows = [{"question": examples[n].question, "context": examples[n].context} for n in order]

    with tempfile.TemporaryDirectory() as scratch:
        weights, plain, int8 = (Path(scratch, name) for name in ("weights", "plain", "int8"))
        (reader := Reader.load(given.model)).save(weights)
        if not given.int8:
            export_onnx(reader, int8, int8=True)
        files = {"model": str(weights)}
        save_model(str(plain), python_model=__file__, artifacts=files, pip_requirements=[])
        ours = ["advqa.workflow", "serve", "--model"]
        commands = {
            "mlflow, transformers": ["mlflow", "models", "serve", "--no-conda", "-m", str(plain)],
            "advqa, torch": [*ours, str(weights)],
            "advqa, int8": [*ours, str((given.int8 or int8).absolute())],
        }
        print(f"| server | {' | '.join(COLUMNS)} |\n|---{'|---' * len(COLUMNS)}|")
        for name, command in commands.items():
            with server(command, Path(scratch, "server.log")) as (port, process):
                figures = measure(port, process, rows, given.seconds)
            print(f"| {name} | {' | '.join(f'{figure:.4g}' for figure in figures)} |", flush=True)


set_model(Plain())  # MLflow runs this file to load that model.
if __name__ == "__main__":
    main()
