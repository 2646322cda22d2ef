import pytest

from advqa.adversaries import AdversarySettings, Bank
from advqa.core import Answer, Example, bundled_sample, sample


@pytest.fixture(scope="session")
def questions():
    return sample(bundled_sample(), 40, 0)


@pytest.fixture
def bank(tmp_path_factory, language_model):
    """Make a bank in an empty folder, unless `cache` names one."""

    def make(examples, *, seed=0, pool=None, cache=None, **settings):
        settings = AdversarySettings(**{"language_model": language_model} | settings)
        cache = cache or tmp_path_factory.mktemp("bank")
        return Bank(examples, settings, seed=seed, pool=pool, cache=cache)

    return make


@pytest.fixture(scope="session")
def example():
    """Make an example from a passage whose gold answers are [in brackets]."""

    def make(question, marked, id="q", **fields):
        context, answers = "", []
        for number, part in enumerate(marked.replace("]", "[").split("[")):
            if number % 2:
                answers.append(Answer(part, len(context)))
            context += part
        return Example(id, question, context, tuple(answers), **fields)

    return make


@pytest.fixture(scope="session")
def mill(example):
    return example(
        "In what year did Anna Berg build the mill?",
        "The valley is narrow. After a long dispute with the council, Anna Berg built the mill "
        "in [1874] and quickly bought a large farm. Wheat came by barge. It closed after a fire.",
    )
