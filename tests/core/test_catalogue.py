import hashlib
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from advqa.core import InputError, bundled_sample, read_examples, write_examples
from advqa.core.catalogue import CATALOGUE, fetch, load_data


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder, served on loopback as the mirror, whose xquad.de.json has the listed checksum."""
    folder = tmp_path / "mirror"
    write_examples(bundled_sample(), folder / "xquad.de.json")
    checksum = hashlib.sha256((folder / "xquad.de.json").read_bytes()).hexdigest()
    for name in ("xquad-de", "xquad-de-tune", "xquad-de-test", "mlqa-de-dev"):
        monkeypatch.setitem(CATALOGUE, name, replace(CATALOGUE[name], sha256=checksum))
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("ADVQA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("ADVQA_MIRROR", f"http://127.0.0.1:{server.server_port}")
    yield folder
    server.shutdown()
    server.server_close()


def cached(mirror):
    return [path for path in (mirror.parent / "cache").rglob("*") if path.is_file()]


def test_a_name_is_fetched_once_and_its_halves_share_no_article(mirror):
    tune = load_data("xquad-de-tune").examples
    (mirror / "xquad.de.json").unlink()
    test = load_data("xquad-de-test").examples
    assert (len(tune), len(test), tune[0].language) == (150, 150, "de")
    assert not {e.title for e in tune} & {e.title for e in test}


def test_a_folder_serves_as_a_mirror(mirror):
    assert fetch("xquad-de", str(mirror)).read_bytes() == (mirror / "xquad.de.json").read_bytes()


@pytest.mark.parametrize(
    ("name", "problem"), [("xquad-de", "checksum"), ("xquad-es", "not JSON"), ("xquad-ru", "404")]
)
def test_a_bad_download_never_reaches_the_cache(mirror, name, problem):
    for language in ("de", "es"):
        (mirror / f"xquad.{language}.json").write_text("<html>Sign in</html>")
    with pytest.raises(InputError, match=problem):
        fetch(name)
    assert cached(mirror) == []


def test_only_the_wanted_member_leaves_an_archive(mirror):
    with zipfile.ZipFile(mirror / "MLQA_V1.zip", "w") as archive:
        archive.write(mirror / "xquad.de.json", CATALOGUE["mlqa-de-dev"].member)
        archive.writestr("../../escaped", "x")
    assert len(load_data("mlqa-de-dev").examples) == 300
    assert len(cached(mirror)) == 2
    assert not list(mirror.parent.rglob("escaped"))


def test_the_checksums_are_those_of_the_published_files(shared, tmp_path, monkeypatch):
    monkeypatch.setenv("ADVQA_CACHE", str(tmp_path))
    assert fetch("squad1-dev", str(shared / "data/squad")).name == "dev-v1.1.json"
    for language in ("en", "de", "ru", "tr", "zh"):
        assert fetch(f"xquad-{language}", str(shared / "data/xquad")).exists()


@pytest.mark.parametrize(
    ("name", "part"), [("squad1-odd", "squad1-test"), ("xquad-de-even", "xquad-de-tune")]
)
def test_alternate_articles_cut_every_set_alike(shared, tmp_path, monkeypatch, name, part):
    monkeypatch.setenv("ADVQA_CACHE", str(tmp_path))
    fetch("squad1-dev", str(shared / "data/squad"))
    fetch(name, str(shared / "data/xquad"))
    expected = read_examples(shared / f"data/splits/{part}.json.gz")
    assert {e.id for e in load_data(name).examples} == {e.id for e in expected}


def test_the_bundled_sample_has_a_name_and_needs_no_download(mirror):
    loaded = load_data("sample")
    assert [e.id for e in loaded.examples] == [e.id for e in bundled_sample()]
    assert (loaded.report.lines(), cached(mirror)) == ([], [])
