"""The rivals of the benchmarks of answering: the transformers 4.57 pipeline and Haystack's reader.

transformers 5 has no such pipeline, so they run in an environment of their own, which borrows
this one's torch. There this file is the program.
"""

import inspect
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from pathlib import Path
from typing import Any

# tokenizers 0.23 loses overflow windows, which would spare the rivals some work.
REQUIREMENTS = ["transformers==4.57.*", "tokenizers<0.23", "haystack-ai==2.31.*"]
PIPELINE, HAYSTACK = "transformers 4.57 pipeline", "Haystack 2.31 ExtractiveReader"


def environment(folder: Path) -> Path:
    """The Python of the rivals' environment, which is made on first use."""
    python, done = folder / "bin/python", folder / "installed"
    if not done.exists():
        venv.create(folder, symlinks=True)
        own = sysconfig.get_path("purelib", "venv", {"base": str(folder)})
        Path(own, "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        pip = [python, "-m", "pip", "install", "--quiet", "--no-warn-conflicts", *REQUIREMENTS]
        subprocess.run(pip, check=True, stdout=sys.stderr)
        done.touch()
    return python


def run_rivals(
    folder: Path,
    reader: Any,
    examples: list[Any],
    singles: int,
    retrieved: list[Any],
    cpu_time: bool = False,
) -> dict[str, dict[str, Any]]:
    """By rival, `measure`'s outcome: the pipeline's on `examples`, Haystack's on `retrieved`."""
    taken = inspect.signature(reader.model.forward).parameters
    inputs = [name for name in reader.windower.input_names if name in taken]
    job = {
        "examples": [(example.question, example.context) for example in examples],
        "singles": singles,
        "retrieved": [(example.question, example.passage_texts) for example in retrieved],
        "tokenizer": reader.tokenizer.special_tokens_map | {"model_input_names": inputs},
        "device": str(reader.model.device),
        "cpu_time": cpu_time,
    }
    with tempfile.TemporaryDirectory() as model:
        reader.save(model)
        Path(model, "job.json").write_text(json.dumps(job))
        subprocess.run(
            [environment(folder), "-P", __file__, model],
            env=os.environ | {"HAYSTACK_TELEMETRY_ENABLED": "False"},
            check=True,
            stdout=sys.stderr,
        )
        return dict(json.loads(Path(model, "outcome.json").read_text()))


def measure(answer: Any, items: list[Any], singles: int, cpu_time: bool) -> dict[str, Any]:
    """Time `answer`, from a list to a list of texts, on all items and on the first one by one."""
    clock = time.process_time if cpu_time else time.perf_counter
    answer(items[-1:])  # First calls are slow.
    began = clock()
    answers = answer(items)
    seconds, latencies = clock() - began, []
    for item in items[:singles]:
        began = clock()
        answer([item])
        latencies.append(clock() - began)
    return {"answers": answers, "seconds": seconds, "latencies": latencies}


def main(folder: Path) -> None:
    import transformers

    job = json.loads((folder / "job.json").read_text())
    # The tokenizer's class may have a name that only transformers 5 knows.
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), model_max_length=512, **job["tokenizer"]
    )
    tokenizer.save_pretrained(folder)
    outcome = {}
    if job["examples"]:
        pipeline = transformers.pipeline(
            "question-answering", model=str(folder), tokenizer=tokenizer, device=job["device"]
        )

        def piped(pairs: list[Any]) -> list[str]:
            questions, contexts = map(list, zip(*pairs, strict=True))
            found = pipeline(question=questions, context=contexts, max_answer_len=30)
            return [row["answer"] for row in (found if len(pairs) > 1 else [found])]

        outcome[PIPELINE] = measure(piped, job["examples"], job["singles"], job["cpu_time"])
    if job["retrieved"]:
        from haystack import Document
        from haystack.components.readers import ExtractiveReader
        from haystack.utils import ComponentDevice

        device = ComponentDevice.from_str(job["device"])
        reader = ExtractiveReader(folder, device, top_k=1, no_answer=False)
        reader.warm_up()
        reader.tokenizer = tokenizer

        def extracted(pairs: list[Any]) -> list[str]:
            found = (reader.run(q, [Document(content=p) for p in texts]) for q, texts in pairs)
            return [row["answers"][0].data for row in found]

        outcome[HAYSTACK] = measure(extracted, job["retrieved"], 0, job["cpu_time"])
    (folder / "outcome.json").write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
