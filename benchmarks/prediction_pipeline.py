"""The pipeline's side of prediction.py, which runs it with transformers 4.57 on the path."""

import json
import sys
import time
from pathlib import Path

import transformers


def main(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_text())
    # The tokenizer's class may have a name that only transformers 5 knows.
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), model_max_length=512, **job["tokenizer"]
    )
    pipeline = transformers.pipeline(
        "question-answering", model=str(folder), tokenizer=tokenizer, device=job["device"]
    )
    ids, questions, contexts = map(list, zip(*job["questions"], strict=True))
    pipeline(question=questions[:2], context=contexts[:2])  # First calls are slow.
    clock = time.process_time if job["cpu_time"] else time.perf_counter
    began = clock()
    found = pipeline(question=questions, context=contexts, max_answer_len=30)
    seconds = clock() - began
    answers = {id: row["answer"] for id, row in zip(ids, found, strict=True)}
    (folder / "outcome.json").write_text(json.dumps([seconds, answers]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
