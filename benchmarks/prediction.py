"""Prediction speed of torch and of an int8 export, beside the transformers pipeline and Haystack.

It measures questions a second, the latency of one question, and `advqa ask` from start to answer.
"""

import platform
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from prediction_rivals import measure, run_rivals
from retrieved import HELP, retrieved
from training_workload import Workload, arguments, load_workload, print_table

from advqa.core import Example
from advqa.core.storage import cache_dir
from advqa.evaluation import score
from advqa.reader import Reader
from advqa.reader.exporting import export_onnx

FEATURES = ("avx2", "avx512f", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_int8", "asimddp")
Outcomes = dict[str, dict[str, Any]]


def processor() -> str:
    if not (info := Path("/proc/cpuinfo")).exists():
        return platform.processor()
    text = info.read_text()
    name = re.search(r"model name\s*: (.*)", text)
    has = [feature for feature in FEATURES if feature in text.split()]
    lacks = [feature for feature in FEATURES[:-1] if feature not in has]
    return f"{name[1] if name else platform.machine()}; has {has}; lacks {lacks}"


def run_advqa(
    work: Workload, reader: Reader, examples: list[Example], singles: int
) -> dict[str, Any]:
    return measure(
        lambda some: [found.text for found in reader.predict(some)],
        examples,
        singles,
        work.cpu_time,
    )


def start_to_answer(model: Path, example: Example) -> float:
    """The better of two runs, so that the files are in the system's cache."""
    command = [sys.executable, "-m", "advqa.workflow", "ask", "--model", str(model)]
    command += ["--question", example.question, "--context", example.context]
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def report(title: str, examples: list[Example], outcomes: Outcomes, trained: bool) -> None:
    """Ratios are to the first row, and above 1 where faster."""
    base, rows = next(iter(outcomes.values())), []
    for name, outcome in outcomes.items():
        seconds, ids = outcome["seconds"], [example.id for example in examples]
        row = [name, f"{len(examples) / seconds:.2f}", f"{base['seconds'] / seconds:.2f}", "", ""]
        if outcome["latencies"]:
            latency = median(outcome["latencies"])
            row[3:] = [f"{1000 * latency:.0f}", f"{median(base['latencies']) / latency:.2f}"]
        answers = dict(zip(ids, outcome["answers"], strict=True))
        rows.append([*row, f"{score(examples, answers, 'squad').f1:.1f}" if trained else ""])
    print(f"\n{title}, {len(examples)} questions\n")
    print_table(["method", "questions/s", "× first", "median ms alone", "× first", "F1"], rows)


def main() -> None:
    parser = arguments(__doc__, questions=64)
    parser.add_argument("--singles", type=int, default=25, help="questions asked one at a time")
    parser.add_argument("--retrieved", help=HELP)
    parser.add_argument("--retrieved-questions", type=int, default=10)
    parser.add_argument("--rivals", type=Path, help="the folder of the rivals' environment")
    parser.add_argument("--no-pipeline", action="store_true", help="where pip reaches no index")
    options = parser.parse_args()
    work = load_workload(options)
    asked = retrieved(options.retrieved, options.retrieved_questions) if options.retrieved else []

    one: Outcomes = {}
    several: Outcomes = {}
    if not options.no_pipeline:
        rivals = options.rivals or cache_dir("benchmarks") / "rivals"
        given = (work.reader, work.examples, options.singles, asked, work.cpu_time)
        first, *others = run_rivals(rivals, *given).items()
        one, several = dict([first]), dict(others)
    with tempfile.TemporaryDirectory() as scratch:
        source, export = Path(scratch, "torch"), Path(scratch, "int8")
        work.reader.save(source)
        export_onnx(work.reader, export, int8=True)
        readers = {
            f"advqa, torch {precision}": Reader(
                work.reader.model,
                work.reader.tokenizer,
                replace(work.reader.settings, precision=precision),
            )
            for precision in (("fp32", "bf16") if work.bf16 else ("fp32",))
        } | {"advqa, int8 export": Reader.load(export)}
        for name, reader in readers.items():
            one[name] = run_advqa(work, reader, work.examples, options.singles)
            if asked:
                several[name] = run_advqa(work, reader, asked, 0)
        slow, quick = (start_to_answer(folder, work.examples[0]) for folder in (source, export))

    peak, fastest = work.peak_flops(), list(readers)[-2]
    share = work.forward_flops() / one[fastest]["seconds"] / peak
    print(f"{processor()}\n{work.describe()}")
    print(f"Matrix products reach {peak / 1e9:.0f} GFLOP/s; {fastest} uses {share:.0%} of that.")
    report("One passage", work.examples, one, bool(options.model))
    if asked:
        report("Several passages", asked, several, bool(options.model))
    print(
        f"\nadvqa ask, from start to answer: torch {slow:.1f} s, int8 export {quick:.1f} s", end=""
    )
    print(f" ({quick / slow:.2f} of the time)")


if __name__ == "__main__":
    main()
