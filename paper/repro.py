"""python repro.py: `dvc repro`, with `size.jobs` stages at a time, which share the cores.

A small model trains hardly faster on two threads than on one, and DVC runs one stage at a time.
"""

import os
import subprocess
import sys
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path

import joblib
import yaml
from dvc.repo import Repo


def needs() -> dict[str, set[str]]:
    """Each stage, in the order of dvc.yaml, with the stages whose outputs it reads."""
    with Repo() as repo:
        return {
            stage.addressing: {earlier.addressing for earlier in repo.index.graph[stage]}
            for stage in repo.stage.collect("dvc.yaml")
        }


def reproduce(stage: str) -> str:
    subprocess.run(["dvc", "--wait-for-lock", "repro", "--single-item", stage], check=True)
    return stage


def main() -> None:
    jobs = yaml.safe_load(Path("params.yaml").read_bytes())["size"]["jobs"]
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, joblib.cpu_count() // jobs)))
    waiting, running, done = needs(), set(), set()
    with ThreadPoolExecutor(jobs) as pool:
        while waiting or running:
            ready = [stage for stage, earlier in waiting.items() if earlier <= done]
            for stage in ready[: jobs - len(running)]:
                running.add(pool.submit(reproduce, stage))
                del waiting[stage]
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            done |= {future.result() for future in finished}


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"the stage {error.cmd[-1]} failed: run this again to go on from there")
