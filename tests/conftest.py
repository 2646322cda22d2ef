import os
from pathlib import Path

import pytest
from hypothesis import settings

from advqa.core.storage import cache_dir

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None)
settings.load_profile("seeded")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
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
