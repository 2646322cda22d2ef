"""Prediction speed beside the question-answering pipeline of transformers 4.57.

transformers 5 has no such pipeline, so the first run installs 4.57 into a folder of its own.
"""

import inspect
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from training_workload import Workload, arguments, load_workload, print_table

from advqa.core.storage import atomic, cache_dir
from advqa.evaluation import score
from advqa.reader import Reader

PIPELINE = "transformers 4.57 pipeline"
Outcome = tuple[float, dict[str, str]]  # Seconds, and the answers by id.


def old_transformers() -> Path:
    folder = cache_dir("benchmarks") / "transformers-4.57"
    if not folder.exists():
        with atomic(folder) as target:
            # tokenizers 0.23 loses overflow windows, which would spare the pipeline some work.
            wanted = ["transformers==4.57.*", "tokenizers<0.23"]
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
            subprocess.run([*pip, "--target", target, *wanted], check=True, stdout=sys.stderr)
    return folder


def run_pipeline(work: Workload) -> Outcome:
    tokenizer = work.reader.tokenizer
    taken = inspect.signature(work.reader.model.forward).parameters
    inputs = [name for name in tokenizer.model_input_names if name in taken]
    job = {
        "questions": [(example.id, example.question, example.context) for example in work.examples],
        "tokenizer": tokenizer.special_tokens_map | {"model_input_names": inputs},
        "device": str(work.reader.model.device),
        "cpu_time": work.cpu_time,
    }
    with tempfile.TemporaryDirectory() as folder:
        work.reader.save(folder)
        Path(folder, "job.json").write_text(json.dumps(job))
        subprocess.run(
            [sys.executable, Path(__file__).with_name("prediction_pipeline.py"), folder],
            env=os.environ | {"PYTHONPATH": str(old_transformers())},
            check=True,
            stdout=sys.stderr,
        )
        seconds, answers = json.loads(Path(folder, "outcome.json").read_text())
    return seconds, answers


def run_advqa(work: Workload, precision: str) -> Outcome:
    settings = replace(work.reader.settings, precision=precision)
    reader = Reader(work.reader.model, work.reader.tokenizer, settings)
    reader.predict(work.examples[:2])  # First calls are slow.
    answers: dict[str, str] = {}
    seconds = work.seconds(
        lambda: answers.update((p.id, p.text) for p in reader.predict(work.examples))
    )
    return seconds, answers


def main() -> None:
    parser = arguments(__doc__, questions=2000)
    parser.add_argument("--no-pipeline", action="store_true", help="where pip reaches no index")
    options = parser.parse_args()
    work = load_workload(options)
    outcomes = {} if options.no_pipeline else {PIPELINE: run_pipeline(work)}
    for precision in ("fp32", "bf16") if work.bf16 else ("fp32",):
        outcomes[f"advqa, {precision}"] = run_advqa(work, precision)

    peak, baseline, fastest = work.peak_flops(), next(iter(outcomes)), list(outcomes)[-1]
    print(f"{work.describe()}; matrix products reach {peak / 1e9:.0f} GFLOP/s\n")
    print_table(
        ["method", "questions/s", f"× {baseline}", "F1", "share of matrix rate"],
        [
            [
                name,
                f"{len(work.examples) / seconds:.2f}",
                f"{outcomes[baseline][0] / seconds:.2f}",
                f"{score(work.examples, answers, 'squad').f1:.1f}" if options.model else "",
                f"{work.forward_flops() / seconds / peak:.0%}" if name == fastest else "",
            ]
            for name, (seconds, answers) in outcomes.items()
        ],
    )
    if not work.bf16:
        print("\nThis run is in fp32, so it does not test the targets, which are set for bf16.")


if __name__ == "__main__":
    main()
