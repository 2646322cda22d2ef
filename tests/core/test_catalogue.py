import gzip
import hashlib
import json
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
    for domain in ("amazon", "reddit"):
        content = gzip.decompress((shared / f"data/squadshifts/{domain}.json.gz").read_bytes())
        assert hashlib.sha256(content).hexdigest() == CATALOGUE[f"squadshifts-{domain}"].sha256


@pytest.mark.parametrize(
    ("name", "part"), [("squad1-odd", "squad1-test"), ("xquad-de-even", "xquad-de-tune")]
)
def test_alternate_articles_cut_every_set_alike(shared, tmp_path, monkeypatch, name, part):
    monkeypatch.setenv("ADVQA_CACHE", str(tmp_path))
    fetch("squad1-dev", str(shared / "data/squad"))
    fetch(name, str(shared / "data/xquad"))
    expected = read_examples(shared / f"data/splits/{part}.json.gz")
    assert {e.id for e in load_data(name).examples} == {e.id for e in expected}


@pytest.fixture
def reworded_mirror(shared, tmp_path, monkeypatch):
    """An empty mirror, and a cache that has SQuAD dev."""
    monkeypatch.setenv("ADVQA_CACHE", str(tmp_path / "cache"))
    fetch("squad1-dev", str(shared / "data/squad"))
    (tmp_path / "mirror/Disfl-QA").mkdir(parents=True)
    monkeypatch.setenv("ADVQA_MIRROR", str(tmp_path / "mirror"))
    return tmp_path / "mirror"


@pytest.mark.parametrize("name", ["noiseqa-keyboard", "noiseqa-speech", "disflqa"])
def test_reworded_questions_follow_their_originals(shared, reworded_mirror, name):
    """The publisher's form is rebuilt here, with the kinds of row that must be left out."""
    kind = CATALOGUE[name].wording
    test = read_examples(shared / f"data/natural/{kind}-test.jsonl.gz")
    tune = read_examples(shared / f"data/natural/{kind}-tune.jsonl.gz")
    unchanged = read_examples(shared / "data/xquad/xquad.en.json")
    rows = {e.parent_id or e.id: replace(e, parent_id=None) for e in (*unchanged, *tune, *test)}
    path = reworded_mirror / CATALOGUE[name].file
    if name == "disflqa":
        asked = {id: e.question for id, e in rows.items()} | {"unanswerable": "Who, no, why?"}
        path.write_text(json.dumps({id: {"disfluent": text} for id, text in asked.items()}))
    else:
        write_examples([replace(e, id=id) for id, e in rows.items()], path)
    lost = {e.parent_id for e in test if e.question == "#VALUE!"}
    assert len(lost) == 5 * (name == "disflqa")
    expected = [e for e in test if (e.parent_id or e.id) not in lost]

    def contents(examples):
        return {
            (e.parent_id or e.id, e.adversary, e.question, e.context, e.answers) for e in examples
        }

    assert contents(load_data(f"{name}-odd").examples) == contents(expected)


@pytest.mark.parametrize("content", ["<html>Sign in</html>", "7", '{"message": "Not Found"}'])
def test_a_bad_file_of_wordings_is_not_kept(reworded_mirror, content):
    (reworded_mirror / "Disfl-QA/test.json").write_text(content)
    with pytest.raises(InputError):
        fetch("disflqa")
    assert [path.name for path in cached(reworded_mirror)] == ["dev-v1.1.json"]


def test_the_bundled_sample_has_a_name_and_needs_no_download(mirror):
    loaded = load_data("sample")
    assert [e.id for e in loaded.examples] == [e.id for e in bundled_sample()]
    assert (loaded.report.lines(), cached(mirror)) == ([], [])
