import gzip
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import spacy

from advqa.adversaries import AdversarySettings, prefetch
from advqa.adversaries.language.lexicon import read_antonyms
from advqa.adversaries.resources import fetch_conceptnet, find_pipeline
from advqa.core import InputError

ROOT = Path(__file__).parents[2]
WORDNET = Path("/usr/share/wordnet")


def assertion(relation, start, end):
    return f"/a/[/r/{relation}/,{start}/,{end}/]\t/r/{relation}\t{start}\t{end}\t{{}}\n"


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Offer some bytes on loopback, and give their address."""
    monkeypatch.setenv("ADVQA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def offer(content):
            (tmp_path / "dump").write_bytes(content)
            return f"http://127.0.0.1:{server.server_port}/dump"

        yield offer
        server.shutdown()


def test_only_english_one_word_antonyms_are_kept_and_fetched_once(serve, tmp_path):
    dump = [
        assertion("Antonym", "/c/en/hot/a", "/c/en/cold"),
        assertion("Antonym", "/c/de/heiss", "/c/de/kalt"),
        assertion("Antonym", "/c/en/ice_age", "/c/en/thaw"),
        assertion("Synonym", "/c/en/big", "/c/en/large"),
    ]
    table = fetch_conceptnet(url=serve(gzip.compress("".join(dump).encode())))
    assert table.read_text() == "hot\tcold\n"
    assert list(table.parent.iterdir()) == [table]
    assert read_antonyms(table)["ADJ cold"] == ("hot",)
    assert fetch_conceptnet(url=serve(b"never read")) == table


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<html>", "ConceptNet dump.*Not a gzipped"),
        (gzip.compress(b"a\tb\n"), "no English antonyms"),
    ],
    ids=["not gzip", "other table"],
)
def test_a_wrong_download_leaves_no_table(content, message, serve, tmp_path):
    with pytest.raises(InputError, match=message):
        fetch_conceptnet(serve(content))
    assert not list(tmp_path.rglob("*.tsv"))


def test_a_bad_line_of_antonyms_is_named(tmp_path):
    (tmp_path / "table.tsv").write_text("hot\tcold\nwet dry\n")
    with pytest.raises(InputError, match="line 2"):
        read_antonyms(tmp_path / "table.tsv")


def test_prefetch_loads_only_what_the_adversaries_need(tmp_path):
    settings = AdversarySettings(language_model=str(tmp_path))
    prefetch(settings, ["add-sent", "perturb-question"])
    with pytest.raises(InputError, match="cannot load"):
        prefetch(settings, ["add-sent+perturb-answer"])


def test_an_unknown_pipeline_is_refused_with_the_choices():
    with pytest.raises(InputError, match="en_core_web_md"):
        prefetch(AdversarySettings(pipeline="en_core_web_xl"), ["add-sent"])


@pytest.mark.skipif(os.name != "posix", reason="the client is a shell script")
def test_a_failed_pipeline_fetch_says_how_to_install_it(tmp_path, monkeypatch):
    client = tmp_path / "micromamba"
    client.write_text("#!/bin/sh\necho no network >&2\nexit 1\n")
    client.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("ADVQA_CACHE", str(tmp_path / "cache"))
    with pytest.raises(InputError, match=r"no network.*spacy download en_core_web_lg"):
        prefetch(AdversarySettings(pipeline="en_core_web_lg"), ["add-sent"])


@pytest.mark.integration
@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_a_pipeline_is_fetched_from_conda_forge(tmp_path, monkeypatch):
    monkeypatch.setenv("ADVQA_CACHE", str(tmp_path))
    assert spacy.load(find_pipeline("en_core_web_sm"))("Anna left.")[1].lemma_ == "leave"


@pytest.mark.integration
@pytest.mark.skipif(not WORDNET.is_dir(), reason="needs Debian's wordnet-base")
def test_the_shipped_tables_are_what_the_script_derives(tmp_path):
    script = ROOT / "scripts/derive_wordnet.py"
    subprocess.run([sys.executable, script, WORDNET, "--out", tmp_path], check=True)
    shipped = ROOT / "packages/adversaries/src/advqa/adversaries/data/wordnet"
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        file.name: file.read_text() for file in shipped.iterdir()
    }
