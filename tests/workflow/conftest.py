import json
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


@pytest.fixture(scope="session")
def teacher(tmp_path_factory):
    """A reader that knows the toy task. It cuts words otherwise than the tiny model does."""
    from tiny import save_tiny_model
    from toy import toy_examples

    from advqa.reader import Reader
    from advqa.training import TrainSettings, train

    folder = save_tiny_model(tmp_path_factory.mktemp("teacher"), seed=1)
    reader = Reader.load(folder, abstain="never", precision="fp32")
    reader.tokenizer.add_tokens(["open"])
    reader.model.resize_token_embeddings(len(reader.tokenizer), mean_resizing=False)
    reader = Reader(reader.model, reader.tokenizer, reader.settings)
    train(reader, toy_examples(), TrainSettings(learning_rate=0.005, steps=60))
    reader.save(folder)
    return folder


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
