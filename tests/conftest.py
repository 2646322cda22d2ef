import logging
import os
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

from advqa.core.storage import cache_dir

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None)
settings.load_profile("seeded")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
# As the command line does, but before any test imports transformers.
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
os.environ.setdefault("DVC_NO_ANALYTICS", "1")
# Tiny models gain nothing from threads, which crawl when another process holds a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the public data sets in ../shared")
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    from tiny import save_tiny_model

    return save_tiny_model(tmp_path_factory.mktemp("tiny-model"))


@pytest.fixture(scope="session")
def language_model(tmp_path_factory):
    """A tiny random GPT-2. Each word is one token, so it finds all about equally likely."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    folder = tmp_path_factory.mktemp("language-model")
    words = ["<unk>", "<s>", "she", "built", "the", "mill", "in", "town", "old", "bridge"]
    backend = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>")
    torch.manual_seed(0)
    sizes = {"n_embd": 16, "n_layer": 2, "n_head": 2, "bos_token_id": 1, "eos_token_id": 1}
    GPT2LMHeadModel(GPT2Config(vocab_size=len(tokenizer), **sizes)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Tests get an empty cache, but for the spaCy pipeline, which is fetched once a machine."""
    folder = tmp_path_factory.mktemp("cache")
    (folder / "spacy").symlink_to(cache_dir("spacy"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ADVQA_CACHE", str(folder))
        for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "MLFLOW_RUN_ID"):
            patch.delenv(name, raising=False)
        yield


def _process_as_it_was():
    """advqa sets variables, which a later test's subprocess would inherit, and its command line
    takes over the logger, which would hide it from a later test's `caplog`."""
    logger = logging.getLogger("advqa")
    handlers, propagate, level = [*logger.handlers], logger.propagate, logger.level
    with mock.patch.dict(os.environ):
        yield
    logger.handlers, logger.propagate = handlers, propagate
    logger.setLevel(level)


_after_each_test = pytest.fixture(_process_as_it_was, name="_after_each_test", autouse=True)
_after_each_module = pytest.fixture(
    _process_as_it_was, name="_after_each_module", scope="module", autouse=True
)
