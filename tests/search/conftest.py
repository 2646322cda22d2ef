import pytest

from advqa.search import SearchSettings, search


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "search" / "journal.jsonl"


@pytest.fixture
def run(journal):
    """Search the adversaries a and b. Keywords that are settings go to `SearchSettings`."""

    def run(objective, adversaries=("a", "b"), **options):
        fields = options.keys() & SearchSettings.__dataclass_fields__.keys()
        settings = {"method": "random"} | {name: options.pop(name) for name in fields}
        options.setdefault("journal", journal)
        return search(objective, adversaries, SearchSettings(**settings), **options)

    return run
