"""Record what a release offers and what it writes, for tests/stored to hold later code to.

    python scripts/record_release.py tests/stored/release-X

It records whichever advqa Python imports, through the public names and commands alone. The files
go into an archive: they hold the release's own code, which no linter or rename may touch.
"""

import json
import os
import random
import re
import shutil
import sys
import tarfile
import tempfile
from contextlib import chdir, contextmanager
from dataclasses import asdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import torch
import yaml
from stored.surface import documented
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from toy import toy_examples
from transformers import (
    BertConfig,
    BertForQuestionAnswering,
    BertForSequenceClassification,
    PreTrainedTokenizerFast,
)

from advqa.adversaries import ADVERSARIES, ALL_ADVERSARIES, Bank
from advqa.core import bundled_sample, read_examples, sample, write_examples
from advqa.core.storage import cache_dir
from advqa.search import Outcome, SearchSettings, search
from advqa.workflow.cli import main

PARAMS = {
    "model": "base",
    "ranker": "ranker",
    "rivals": True,
    "data": {"train": ["toy.jsonl"], "dev_limit": 8, "test_limit": 16},
    "reader": {"abstain": "never", "precision": "fp32", "max_length": 128, "overlap": 16},
    "attack": {"adversaries": ["add-sent"]},
    "mixture": {"adversaries": ["add-sent", "add-k-sent", "perturb-question"]},
    "train": {
        "learning_rate": 0.02,
        "batch_size": 8,
        "steps": 24,
        "checkpoint_seconds": 0,
        "freeze_layers": 0,
        "keep": 1,
        "distill": 0,  # The base model is random, and has nothing to teach.
        "anchor": 0,
    },
    "search": {"method": "random", "trials": 3, "finalists": 1, "repeats": 1},
}
HARDEN = ["harden", "--config", "params.yaml", "--preset", "quick", "--out", "run"]
TRAIN = ["train", "--config", "params.yaml", "--data", "toy.jsonl", "--no-track", "--out"]
MERGE = ["search", "--config", "params.yaml", "--preset", "quick", "--no-track", "--out"]
MERGE_SETTINGS = ["--set", "trial.merge=true", "--set", "search.space=focused"]
SEARCHES = {
    "compact": SearchSettings("random", "compact", 8),
    "bayesaugment": SearchSettings("random", "bayesaugment", 8),
    "autoaugment": SearchSettings("rl", "autoaugment", 14),
    "focused": SearchSettings("random", "focused", 8),
    "bayes": SearchSettings("bayes", "compact", 6, 4, hyperparameter_trials=5),
}


def advqa(*arguments, status=0):
    if (found := main(arguments)) != status:
        sys.exit(f"advqa {' '.join(arguments)} ended with status {found}")


@contextmanager
def interrupted(event, pattern, count):
    """Press Ctrl-C the `count`th time that a matching path is opened or renamed."""
    left = count

    def hook(name, arguments):
        nonlocal left
        if left and name == event and re.search(pattern, " ".join(map(str, arguments))):
            left -= 1
            if not left:
                raise KeyboardInterrupt

    sys.addaudithook(hook)
    yield


def write_project():
    """Toy questions, and a random reader and ranker of a few thousand weights."""
    examples = sample(toy_examples(), 60)
    write_examples(examples, "toy.jsonl")
    text = " ".join(f"{e.question} {e.context}" for e in examples).lower()
    specials = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep")}
    digits = [prefix + digit for prefix in ("", "##") for digit in "0123456789"]
    tokens = [*specials.values(), *digits, *sorted(set(re.findall(r"[a-z]+|[.?]", text)))]
    backend = Tokenizer(models.WordPiece({t: i for i, t in enumerate(tokens)}, unk_token="[UNK]"))
    backend.normalizer = normalizers.BertNormalizer()
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    inputs = ["input_ids", "token_type_ids", "attention_mask"]
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend, model_input_names=inputs, **specials
    )
    tokenizer.save_pretrained("base")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 128}
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": len(tokens)}
    config = BertConfig(**sizes, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0)
    BertForQuestionAnswering(config).save_pretrained("base")
    config.num_labels, config.initializer_range = 1, 0.2  # So that passages' scores differ.
    BertForSequenceClassification(config).save_pretrained("ranker")
    tokenizer.save_pretrained("ranker")
    Path("params.yaml").write_text(yaml.safe_dump(PARAMS))


def record_hardening():
    """One run, copied at three moments, and what it then leaves in MLflow."""
    moments = {
        "search": ("open", r"journal[^/]*\.jsonl a ", 3),
        "training": ("os.rename", r"checkpoint\.safetensors", 30),
        "report": ("open", r"plots/.*png", 1),
    }
    for name, moment in moments.items():
        with interrupted(*moment):
            advqa(*HARDEN, "--keep-rivals", status=130)
        shutil.copytree("run", f"stopped-in-{name}")
    advqa(*HARDEN)
    advqa("promote")
    advqa("predict", "--model", "run/model", "--data", "toy.jsonl", "--out", "answers.json")
    record_registry()
    shutil.copytree("run/model", "defended")
    shutil.rmtree("run")


def record_registry():
    """The champion's files and tags. The store itself is MLflow's, and full of absolute paths."""
    from mlflow import MlflowClient

    client = MlflowClient(os.environ["MLFLOW_TRACKING_URI"])
    version = client.get_model_version_by_alias("advqa-reader", "champion")
    run = client.get_run(version.run_id).data
    Path("champion").mkdir()
    for artifact in ("model", "model-card.md", "test-scores.json"):
        client.download_artifacts(version.run_id, artifact, "champion")
    manifest = Path("champion/model/MLmodel")
    manifest.write_text(re.sub(r"(?m)(?<=: )/.*/", "", manifest.read_text()))
    tags = {key: value for key, value in run.tags.items() if key.startswith("advqa.")}
    write_json("champion.json", {"tags": tags, "metrics": run.metrics, "version": version.tags})


def record_training():
    with interrupted("os.rename", r"checkpoint\.safetensors", 20):
        advqa(*TRAIN, "stopped-train", "--policy", "policy.json", status=130)
    advqa(*TRAIN, "trained", "--policy", "policy.json")


def record_merging():
    """A search whose specialists are trained, and the journal that it ends with."""
    with interrupted("open", r"journal[^/]*\.jsonl a ", 3):
        advqa(*MERGE, "merging", *MERGE_SETTINGS, status=130)
    shutil.copytree("merging", "stopped-merging")
    advqa(*MERGE, "merging", *MERGE_SETTINGS)
    shutil.copy("merging/search/journal.jsonl", "merged.jsonl")
    shutil.rmtree("merging")


def record_deployment():
    """A calibrated model, its export, their answers, and an audit to gate later models by."""
    right, wrong = read_examples("toy.jsonl"), read_examples("originals.jsonl")
    write_examples([*right, *wrong], "mixed.jsonl")
    data = ["--data", "mixed.jsonl"]
    advqa("calibrate", "--model", "trained", *data, "--no-track", "--out", "calibrated")
    advqa("export", "--model", "calibrated", "--format", "onnx", "--out", "exported")
    for model in ("calibrated", "exported"):
        advqa("predict", "--model", model, *data, "--out", f"{model}.json")
    advqa("audit", "--model", "trained", *data, "--limit", "30", "--no-track", "--out", "audit")


def record_defences():
    """The hardened model and its export, on questions that need each of their defences."""
    names = ["add-sent", "disfluent", "add-passages"]
    toys = read_examples("toy.jsonl")
    write_examples(Bank(toys[:12], pool=toys).attack(names).examples, "attacked.jsonl")
    advqa("export", "--model", "defended", "--format", "onnx", "--out", "defended-export")
    settings = ["--config", "params.yaml", "--model"]
    for model in ("defended", "defended-export"):
        advqa("predict", *settings, model, "--data", "attacked.jsonl", "--out", f"{model}.json")
    toy = ["--data", "toy.jsonl", "--no-track"]
    advqa("evaluate", *settings, "defended-export", *toy, "--out", "scored")


def record_bank():
    examples = sample(bundled_sample(), 12)
    write_examples(examples, "originals.jsonl")
    names = [*ALL_ADVERSARIES, "add-sent+perturb-answer"]
    attacks = Bank(examples, cache="bank").attack(names)
    write_examples(attacks.examples, "variants.jsonl")
    write_json("skipped.json", attacks.skipped)


def record_journals():
    def objective(candidate):
        reward = 10 * sum(r for name, r in candidate.policy.rates.items() if "add-sent" in name)
        return Outcome(reward + random.Random(candidate.key).gauss(0, 0.01), 1.0, error=0.01)

    names = [*ADVERSARIES, "add-sent+perturb-answer", "add-k-sent+perturb-question"]
    for name, settings in SEARCHES.items():
        result = search(objective, names, settings, journal=Path(f"journals/{name}.jsonl"))
        record = {"adversaries": names, "settings": asdict(settings), "rates": result.policy.rates}
        write_json(f"journals/{name}.json", record)


def write_json(path, value):
    Path(path).write_text(json.dumps(value, indent=1) + "\n")


def write_surface(path):
    root = Path(__file__).parents[1]
    manual = "".join(p.read_text("utf-8") for p in [root / "README.md", *root.glob("docs/*.md")])
    path.write_text("\n".join(documented(manual)) + "\n", "utf-8")


def archive(path):
    """Without owners, times or any path of this machine."""
    local = (tempfile.gettempdir(), sys.prefix, str(Path.home()), str(path.parents[3]))
    with tarfile.open(path, "w:xz") as tar:
        for file in sorted(filter(Path.is_file, Path().rglob("*"))):
            if file.name.endswith((".pyc", "lock")):
                continue
            if found := [p for p in local if f"{p}/".encode() in file.read_bytes()]:
                sys.exit(f"{file} holds the path {found[0]}")
            entry = tarfile.TarInfo(file.as_posix())
            entry.size = file.stat().st_size
            with file.open("rb") as content:
                tar.addfile(entry, content)


def record(out):
    out.mkdir(parents=True)
    write_surface(out / "documented.txt")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        os.environ.pop("MLFLOW_REGISTRY_URI", None)
        Path("cache").mkdir()
        Path("cache/spacy").symlink_to(cache_dir("spacy"))
        os.environ["ADVQA_CACHE"] = str(Path(scratch, "cache"))
        write_project()
        record_bank()
        record_journals()
        record_hardening()
        shutil.copy("stopped-in-report/policy.json", "policy.json")
        record_training()
        record_merging()
        record_deployment()
        record_defences()
        shutil.rmtree("cache")
        shutil.rmtree("mlruns")
        Path("mlflow.db").unlink()
        archive(out / "files.tar.xz")


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("name one new folder: a recording is never made again")
    record(Path(sys.argv[1]).absolute())
