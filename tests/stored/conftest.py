import tarfile
from pathlib import Path

import pytest
from workflow.conftest import advqa  # noqa: F401

RELEASES = sorted(Path(__file__).parent.glob("release-*"))
first_release = pytest.mark.parametrize("release", RELEASES[:1], ids=lambda path: path.name)
later_releases = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)
with_defences = pytest.mark.parametrize("release", RELEASES[2:], ids=lambda path: path.name)


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    """A folder that scripts/record_release.py wrote. None is ever changed or recorded again."""
    return request.param


@pytest.fixture
def files(release, tmp_path, monkeypatch):
    """Work in a copy of what that release's own code wrote."""
    with tarfile.open(release / "files.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path
