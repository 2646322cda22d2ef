import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from advqa.core import Example, InputError, limits
from advqa.core.documents import PASSAGE_BYTES, read_documents
from advqa.core.formats.pages import html_page, markdown_page, text_page

MARKDOWN = """\
---
title: "Refunds"
tags: [billing]
---

- [Timing](#timing)
- [Plans](#plans)

You can ask for a **refund** in
[your account](https://example.org/a). ![A form](form.png)

## Timing {#timing}

1. Open the order.
2. Run:

   ```sh
   shop refund --all
   ```
3. Wait.

### Cards

:::tip
It takes ~~ten~~ five days.
:::

## Plans

| Plan | Fee |
|---|---|
| Basic | $5 |
| Team | $20 |
"""
HTML = """\
<!doctype html><html><head><title>Refunds | Shop</title><style>p {color: red}</style>
<script>var a = "<p>hidden</p>";</script></head><body class="sidebar">
<header><a href="/">Shop</a> Welcome back</header><nav><ul><li>Home<li>Help</ul></nav>
<div class="cookie-banner">We use cookies.</div><![if !IE]><![endif]>
<div><h1>Refunds<a class="headerlink" href="#">¶</a></h1>
<p>Fish &amp; chips are <em>not</em>
   refunded.<p>Write to <a href="/m">the desk</a>.<br>It is open daily.
<h2 id="menu"><button>Which plans?</button></h2><button>Copy</button>
<table><tr><th>Plan<th>Fee<tr><td>Basic<td><p>$5</table>
<ul><li>Cards<li>Cash<ul><li>Coins</ul></ul></div>
<aside>Related articles</aside><footer>© Shop</footer></body></html>
"""


def texts(folder, name, source):
    (folder / name).write_bytes(source.encode())
    return [passage.text for passage in read_documents(folder / name)]


def test_markdown_gives_each_section_under_its_headings(tmp_path):
    assert texts(tmp_path, "a.md", MARKDOWN) == [
        "# Refunds\n\nYou can ask for a refund in your account.",
        "# Refunds > Timing\n\n1. Open the order.\n2. Run:\n\n"
        "```\nshop refund --all\n```\n\n3. Wait.",
        "# Refunds > Timing > Cards\n\nIt takes five days.",
        "# Refunds > Plans\n\nPlan: Basic; Fee: $5.\nPlan: Team; Fee: $20.",
    ]


def test_html_loses_its_navigation_and_scripts(tmp_path):
    assert texts(tmp_path, "a.HTM", HTML) == [
        "# Refunds\n\nFish & chips are not refunded.\n\nWrite to the desk.\nIt is open daily.",
        "# Refunds > Which plans?\n\nPlan: Basic; Fee: $5.\n\n- Cards\n- Cash\n- Coins",
    ]


def test_a_tag_that_markdown_only_mentions_costs_no_text(tmp_path):
    source = "Add a <script> tag.\n\n<style>p {color: red}</style>\n\nThen save."
    assert texts(tmp_path, "a.md", source) == ["Add a <script> tag.\n\nThen save."]


def test_text_that_a_list_only_indents_is_kept(tmp_path):
    page = "<ul>We open at nine.</ul><ul><li>Cards</li> and cash</ul>"
    assert texts(tmp_path, "a.html", page) == ["We open at nine.\n\nCards\n\nand cash"]


def test_only_the_main_part_of_a_page_is_read(tmp_path):
    page = "<title>Fees</title><div>Sign in</div><main><aside>None is due.</aside></main>Bye"
    assert texts(tmp_path, "a.html", page) == ["# Fees\n\nNone is due."]


def test_plain_text_is_unwrapped_but_keeps_its_lists(tmp_path):
    source = "Fees\n\nA fee is due on the first day of each month,\nin advance, in one of these "
    source += "two ways, as you prefer:\n- card\n- cash\n\nLate fees\n---------\nThere are <none>."
    assert texts(tmp_path, "a.txt", source) == [
        "# Fees\n\nA fee is due on the first day of each month, in advance, in one of these two "
        "ways, as you prefer:\n- card\n- cash",
        "# Fees > Late fees\n\nThere are <none>.",
    ]


@pytest.mark.parametrize(("name", "source"), [("a.md", MARKDOWN), ("a.html", HTML)])
def test_a_file_pasted_and_saved_on_windows_reads_the_same(tmp_path, name, source):
    windows = "\ufeff" + source.replace("\n", "\r\n").replace("# ", "#\u00a0")
    assert texts(tmp_path, name, windows) == texts(tmp_path, name, source)


@pytest.mark.parametrize("sentence", ["Rule {} applies to parcels. ", "规则{}适用于包裹。", "x{}"])
def test_a_long_section_is_cut_evenly_and_loses_nothing(tmp_path, sentence):
    body = "".join(sentence.format(number) for number in range(500))
    found = texts(tmp_path, "a.md", f"# Rules\n\n{body}")
    parts = [text.removeprefix("# Rules\n\n") for text in found]
    assert all(text.startswith("# Rules\n\n") for text in found)
    assert "".join(parts).replace(" ", "") == body.replace(" ", "")
    assert max(len(text.encode()) for text in found) <= PASSAGE_BYTES
    if sentence != "x{}":
        assert all(part[-1] in ".。" and len(part.encode()) > 400 for part in parts)


def test_a_folder_is_read_through_and_what_is_left_out_is_counted(tmp_path, caplog):
    files = {
        "a.md": b"# Fees\n\nNone is due.\n\n```\n" + b"x = 1\n" * 200 + b"```",
        "old/copy of a.html": b"<h1>Old fees</h1><p>None  is due.",
        "old/deep/hours.txt": b"We open at nine.",
        "empty.md": b"",
        "latin.txt": "Café".encode("latin-1"),
        "wide.txt": "Cafe".encode("utf-16-le"),
        "manual.pdf": b"%PDF",
        ".git/notes.md": b"Private.",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (tmp_path / "loop").symlink_to(tmp_path)
    passages = read_documents(tmp_path)
    assert [(p.title, p.text) for p in passages] == [
        ("Fees", "# Fees\n\nNone is due."),
        ("old/deep/hours", "We open at nine."),
    ]
    assert passages[0].id == Example("q", "What?", passages[0].text).passage_id
    assert dict(re.findall(r"\d × (\w+ \S+).*\((.*)\)", caplog.text)) == {
        "hidden file": ".git",
        "link to": "loop",
        "not text,": "manual.pdf",
        "long block": "a.md",
        "file without": "empty.md",
        "not UTF-8": "latin.txt; wide.txt",
        "repeated passage,": "old/copy of a.html",
    }


def test_a_folder_without_documents_says_what_it_holds(tmp_path):
    (tmp_path / "manual.pdf").touch()
    with pytest.raises(InputError, match=r"no text in a document.*manual\.pdf"):
        read_documents(tmp_path)
    with pytest.raises(InputError, match="no file or folder"):
        read_documents(tmp_path / "absent")


@pytest.mark.parametrize("limit", ["MAX_DOCUMENT_BYTES", "MAX_DOCUMENTS_BYTES"])
def test_documents_past_a_limit_are_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InputError, match="over the limit"):
        texts(tmp_path, "a.txt", "We open at nine.")


@pytest.mark.parametrize("tag", ["<font>", "<div>", "<ul><li>", "<table><tr><td>"])
def test_tags_that_never_close_cost_no_text(tmp_path, tag):
    found = texts(tmp_path, "a.html", "".join(f"{tag}w{number} " for number in range(2000)))
    assert len(re.findall(r"w\d+", " ".join(found))) == 2000


PIECES = "<p> </p> <ol> <li> <table> <tr> <td> <th> <pre> <h1> </h1> <![x <!-- ``` --- # | a . \n"


@given(st.lists(st.sampled_from([*PIECES.split(" "), " ", "\n\n"])).map("".join))
def test_broken_markup_gives_no_empty_block(source):
    for read in (html_page, markdown_page, text_page):
        assert all(block.text.strip() for block in read(source).blocks)
