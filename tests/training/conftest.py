import pytest
from training.toys import NO_DROPOUT, load, save_toy_model


@pytest.fixture(scope="session")
def steady_model(tmp_path_factory):
    """A model without dropout."""
    return save_toy_model(tmp_path_factory.mktemp("steady"), **NO_DROPOUT)


@pytest.fixture
def reader(steady_model):
    return load(steady_model)
