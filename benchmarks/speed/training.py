"""Training speed beside Hugging Face's Trainer: one epoch each, on the same windows.

Every time includes tokenising and the set-up of the method.
"""

import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

from transformers import DataCollatorWithPadding, Trainer, TrainingArguments

from advqa.core import Example
from advqa.training import TrainSettings, train
from benchmarks.speed.workload import Workload, arguments, load_workload
from benchmarks.tables import print_table

STOCK = "Trainer, fp32, padded to 384"
BEST = "Trainer, grouped by length"
VARIANTS: dict[str, dict[str, Any]] = {
    "plain": {},
    "plain, attention_dropout=0": {"attention_dropout": 0.0},
    "plain, freeze_layers=2": {"freeze_layers": 2},
    "grla": {"objective": "grla"},
    "adva": {"objective": "adva"},
    "alum": {"objective": "alum"},
}


def run_trainer(work: Workload, batch_size: int, tuned: bool, examples: Sequence[Example]) -> None:
    reader = work.reader
    rows = [
        {
            "input_ids": window.input_ids.tolist(),
            "start_positions": window.target[0],
            "end_positions": window.target[1],
        }
        for example in examples
        for window in reader.windower.cut(example)
    ]
    padding = {} if tuned else {"padding": "max_length", "max_length": 384}
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        options = TrainingArguments(
            folder,
            per_device_train_batch_size=batch_size,
            num_train_epochs=1,
            learning_rate=3e-5,
            bf16=tuned and work.bf16,
            train_sampling_strategy="group_by_length" if tuned else "random",
            use_cpu=reader.model.device.type == "cpu",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        collator = DataCollatorWithPadding(reader.tokenizer, **padding)
        Trainer(deepcopy(reader.model), options, collator, rows).train()


def run_advqa(work: Workload, settings: TrainSettings, examples: Sequence[Example]) -> None:
    train(work.reader, examples, settings)


def main() -> None:
    parser = arguments(__doc__, questions=480)
    parser.add_argument("--batch-size", type=int, default=16)
    options = parser.parse_args()
    work = load_workload(options)
    examples = [replace(e, domain=str(number % 2)) for number, e in enumerate(work.examples)]
    methods: dict[str, Callable[[Sequence[Example]], None]] = {
        STOCK: partial(run_trainer, work, options.batch_size, False),
        BEST: partial(run_trainer, work, options.batch_size, True),
    }
    for name, changes in VARIANTS.items():
        settings = TrainSettings(batch_size=options.batch_size, epochs=1, **changes)
        methods[name] = partial(run_advqa, work, settings)

    for name in (BEST, "plain"):  # Pay for imports and first calls outside the clock.
        methods[name](examples[:2])
    seconds = {name: work.seconds(partial(method, examples)) for name, method in methods.items()}
    peak = work.peak_flops()
    print(f"{work.describe()}; matrix products reach {peak / 1e9:.0f} GFLOP/s\n")
    whole_passes = (BEST, "plain", "plain, attention_dropout=0")
    print_table(
        ["method", "windows/s", "× stock", "× grouped", "cost ÷ plain", "share of matrix rate"],
        [
            [
                name,
                f"{len(work.lengths) / taken:.2f}",
                f"{seconds[STOCK] / taken:.2f}",
                f"{seconds[BEST] / taken:.2f}",
                f"{taken / seconds['plain']:.2f}",
                f"{3 * work.forward_flops() / taken / peak:.0%}" if name in whole_passes else "",
            ]
            for name, taken in seconds.items()
        ],
    )
    if not work.bf16:
        print("\nThis run is in fp32, so it does not test the targets, which are set for bf16.")


if __name__ == "__main__":
    main()
