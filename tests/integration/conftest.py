import pytest
from processes import run
from toy import write_project


@pytest.fixture
def project(tmp_path, tiny_model):
    return write_project(tmp_path / "project", tiny_model)


@pytest.fixture(scope="session")
def champion(tmp_path_factory, tiny_model):
    """A project whose default store has `models:/advqa-reader@champion`."""
    folder = write_project(tmp_path_factory.mktemp("champion"), tiny_model)
    run("advqa", "harden", "--config", "params.yaml", "--out", "run", cwd=folder)
    run("advqa", "promote", cwd=folder)
    return folder
