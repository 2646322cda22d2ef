import json
import logging
from dataclasses import dataclass

import pytest

from advqa.workflow.cli import main


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="module", autouse=True)
def _logging_as_it_was():
    """The command line takes over advqa's logger, which would hide it from later tests."""
    yield
    logger = logging.getLogger("advqa")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)


@pytest.fixture
def advqa(capsys, tmp_path, monkeypatch):
    """Run a command in this process, from an empty folder; by default it must succeed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capsys.readouterr()
        result = Result(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run
