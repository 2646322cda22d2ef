"""Time and peak memory of each command that reads data, and of its Python call.

Each runs on a small input and on one of ten times the usual size, from an empty cache and without
tracking. A command has a new process. A call has a copy of one that has imported the libraries.
The default model is tiny and random, so the figures are advqa's own overheads.
"""

import argparse
import math
import os
import shlex
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path

from advqa import workflow
from advqa.core import Answer, read_examples, sample, write_examples
from advqa.core.catalogue import load_data
from advqa.core.documents import read_documents
from advqa.core.storage import cache_dir, write_json
from benchmarks.tables import print_table

SMALL = 50  # The fewest that `calibrate` takes.
LIBRARIES = ("advqa.training.training", "advqa.hardening.pipeline", "advqa.reader.backends.torch")
LIBRARIES += ("transformers.models.distilbert.modeling_distilbert", "spacy")


@dataclass(frozen=True)
class Job:
    """`usual` counts questions. The files are those of `write_inputs`, in the folder above."""

    usual: int
    command: str
    call: Callable[[], object]


def config():
    return workflow.load_config(overrides={"model": "../model", "tracking.enabled": False})


def questions():
    return read_examples("../data.jsonl")


def reader():
    from advqa.reader import Reader

    return Reader.load("../model")


def score():
    from advqa.evaluation import score

    return score(questions(), {e.id: e.question for e in questions()})


def attack():
    from advqa.adversaries import Bank

    return Bank(questions()).attack(["add-sent", "typo"])


def train():
    from advqa.training import TrainSettings, train

    return train(reader(), questions(), TrainSettings())


def export():
    from advqa.reader.exporting import export_onnx

    return export_onnx(reader(), "out", int8=True)


DATA, MODEL = "--data ../data.jsonl", "--model ../model"
JOBS = {
    "data check": Job(10_000, f"data check {DATA}", questions),
    "data check, one id": Job(
        2_000, "data check --data ../one-id.jsonl", partial(read_examples, "../one-id.jsonl")
    ),
    "data convert": Job(
        10_000,
        f"data convert {DATA} --out out.json",
        lambda: write_examples(questions(), "out.json"),
    ),
    "score": Job(10_000, f"score {DATA} --predictions ../answers.json", score),
    "ask, on all the passages": Job(
        100,
        f"ask {MODEL} --question Who? --documents ../documents",
        lambda: reader().ask("Who?", [p.text for p in read_documents(Path("../documents"))]),
    ),
    "predict": Job(
        1_000, f"predict {MODEL} {DATA} --out out.json", lambda: reader().predict(questions())
    ),
    "predict, an answer that repeats": Job(
        1_000,
        f"predict {MODEL} --data ../repeating.jsonl --out out.json",
        lambda: reader().predict(read_examples("../repeating.jsonl")),
    ),
    "evaluate": Job(
        1_000, f"evaluate {MODEL} {DATA}", lambda: workflow.evaluate(config(), questions())
    ),
    "calibrate": Job(
        1_000,
        f"calibrate {MODEL} {DATA} --out out",
        lambda: workflow.calibrate(config(), questions(), "out"),
    ),
    "export": Job(
        300, f"export {MODEL} {DATA} --format onnx --int8 --out out --tolerance 99", export
    ),
    "attack": Job(
        300, f"attack {DATA} --adversary add-sent --adversary typo --out out.jsonl", attack
    ),
    "audit": Job(
        300, f"audit {MODEL} {DATA} --out out", lambda: workflow.audit(config(), questions(), "out")
    ),
    "train": Job(1_000, f"train {MODEL} {DATA} --out out", train),
    "harden": Job(
        1_000,
        f"harden {MODEL} --train ../data.jsonl --out out",
        lambda: workflow.harden(config(), "out", train=questions()),
    ),
}


def write_inputs(folder: Path, data: str, count: int) -> None:
    """Questions are repeated under new ids where the data has too few."""
    source = sample([e for e in load_data(data).examples if e.answers], count)
    rows = [replace(source[n % len(source)], id=str(n)) for n in range(count)]
    write_examples(rows, folder / "data.jsonl")
    write_json(folder / "answers.json", {e.id: e.question for e in rows})
    lines = (folder / "data.jsonl").read_text("utf-8").split("\n")
    same = (line.replace(f'"id": "{n}"', '"id": "0"') for n, line in enumerate(lines))
    (folder / "one-id.jsonl").write_text("\n".join(same), "utf-8")
    one = rows[0].from_passages("0", "Who?", ["Ada did. " * count, "Nobody."], ["Ada"])
    write_examples([replace(one, answers=(Answer("Ada", 0),))], folder / "repeating.jsonl")
    (folder / "documents").mkdir()
    (folder / "documents/all.txt").write_text("\n\n".join(e.context for e in rows), "utf-8")


def write_model(folder: Path, name: str | None) -> None:
    from advqa.reader import Reader
    from benchmarks.speed.workload import random_reader

    tiny = {"dim": 32, "hidden_dim": 64, "n_layers": 2, "n_heads": 2, "vocab_size": 4096}
    (Reader.load(name) if name else random_reader(**tiny)).save(folder)


def forked(work: Callable[[], object], cpu_time: bool = True) -> tuple[float, float]:
    """The seconds and the peak MB of doing this in a copy of this process."""
    began = time.perf_counter()
    if not (child := os.fork()):
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    _, status, usage = os.wait4(child, 0)
    if status:  # Its error is above, and the other jobs are still worth their time.
        return math.nan, math.nan
    seconds = usage.ru_utime + usage.ru_stime if cpu_time else time.perf_counter() - began
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def run(job: Job, way: str, inputs: Path) -> None:
    os.chdir(tempfile.mkdtemp(dir=inputs))
    Path("cache").mkdir()
    Path("cache/spacy").symlink_to(cache_dir("spacy"))  # No download is to be timed.
    os.environ["ADVQA_CACHE"] = str(Path("cache").absolute())
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if way == "call":
        job.call()
        return
    arguments = [*shlex.split(job.command), "--set", "tracking.enabled=false"]
    os.execv(sys.executable, [sys.executable, "-m", "advqa.workflow", *arguments])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="sample", help="a file, or a name from the catalogue")
    parser.add_argument("--model", help="by default a tiny random one")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument(
        "--ways", nargs="+", choices=["command", "call"], default=["command", "call"]
    )
    parser.add_argument("--times", type=float, default=10, help="the large input, in usual sizes")
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    options = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        # A child starts with its parent's peak, so this process stays small until the calls.
        forked(partial(write_model, Path(scratch, "model"), options.model))
        for way in sorted(options.ways, reverse=True):
            for library in LIBRARIES if way == "call" else ():
                import_module(library)
            for name in options.jobs:
                row = [name, way]
                for count in (SMALL, round(options.times * JOBS[name].usual)):
                    if not (inputs := Path(scratch, str(count))).exists():
                        inputs.mkdir()
                        (inputs / "model").symlink_to("../model")
                        forked(partial(write_inputs, inputs, options.data, count))
                    seconds, peak = forked(partial(run, JOBS[name], way, inputs), options.cpu_time)
                    row += [f"{count:,}", f"{seconds:.1f}", f"{peak:.0f}"]
                print(*row, sep="\t", file=sys.stderr)
                rows.append(row)
    print_table(["job", "way", *["questions", "seconds", "peak MB"] * 2], sorted(rows))


if __name__ == "__main__":
    main()
