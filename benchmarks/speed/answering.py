"""Answering speed of torch and of an int8 export, beside the transformers pipeline and Haystack.

It measures questions a second, and the latency of one question. Several passages are read with and
without the ranker.
"""

import platform
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from advqa.core import Example
from advqa.core.storage import cache_dir
from advqa.evaluation import score
from advqa.reader import Defences, Reader
from advqa.reader.exporting import export_onnx
from advqa.reader.ranking import Ranker
from benchmarks.retrieved import HELP, retrieved
from benchmarks.speed.rivals import measure, run_rivals
from benchmarks.speed.workload import Workload, arguments, load_workload
from benchmarks.tables import print_table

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
    def answer(some: list[Example]) -> list[str]:
        if ranker := reader.defences.ranker:  # A new one, which remembers no score.
            reader.defences = Defences(ranker=Ranker(ranker.encoder))
        return [found.text for found in reader.predict(some)]

    return measure(answer, examples, singles, work.cpu_time)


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
        if asked:
            work.reader.defend(["rank"])
        export_onnx(work.reader, scratch, int8=True)
        readers = {
            f"advqa, torch {precision}": Reader(
                work.reader.model,
                work.reader.tokenizer,
                replace(work.reader.settings, precision=precision),
            )
            for precision in (("fp32", "bf16") if work.bf16 else ("fp32",))
        }
        for reader in readers.values():
            reader.defences = work.reader.defences
        readers["advqa, int8 export"] = Reader.load(scratch)
        for name, reader in readers.items():
            one[name] = run_advqa(work, reader, work.examples, options.singles)
            if asked:
                several[f"{name}, ranker"] = run_advqa(work, reader, asked, 0)
                reader.defend([])
                several[name] = run_advqa(work, reader, asked, 0)

    peak, fastest = work.peak_flops(), list(readers)[-2]
    share = work.forward_flops() / one[fastest]["seconds"] / peak
    print(f"{processor()}\n{work.describe()}")
    print(f"Matrix products reach {peak / 1e9:.0f} GFLOP/s; {fastest} uses {share:.0%} of that.")
    report("One passage", work.examples, one, bool(options.model))
    if asked:
        report("Several passages", asked, several, bool(options.model))


if __name__ == "__main__":
    main()
