import re
from random import Random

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
<nav><ul><li>Home<li>Help</ul></nav><![if !IE]><![endif]>
<div><h1>Refunds<a class="headerlink" href="#">¶</a></h1>
<p>Fish &amp; chips are <em>not</em>
   refunded.<p>Write to <a href="/m">the desk</a>.<br>It is open daily.
<h2 id="menu"><button>Which plans?</button></h2><button>Copy</button>
<table><tr><th>Plan<th>Fee<tr><td>Basic<td><p>$5</table>
<ul><li>Cards<li>Cash<ul><li>Coins</ul></ul></div>
<footer>© Shop</footer></body></html>
"""


def texts(folder, name, source):
    (folder / name).write_bytes(source.encode())
    return [passage.text for passage in read_documents(folder / name)]


def test_markdown_gives_each_section_under_its_headings(tmp_path):
    assert texts(tmp_path, "a.md", MARKDOWN) == [
        "# Refunds\n\nYou can ask for a refund in your account. A form",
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
    assert texts(tmp_path, "a.html", page) == ["We open at nine.\n\n- Cards\nand cash"]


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
        "a.md": "# Fees\n\nNone is due.",
        "old/copy of a.html": "<h1>Fees</h1><p>None  is due.",
        "old/deep/hours.txt": "We open at nine.",
        "empty.md": "",
        "manual.pdf": "%PDF",
        ".git/notes.md": "Private.",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    (tmp_path / "loop").symlink_to(tmp_path)
    passages = read_documents(tmp_path)
    assert [(p.title, p.text) for p in passages] == [
        ("Fees", "# Fees\n\nNone is due."),
        ("old/deep/hours", "We open at nine."),
    ]
    assert passages[0].id == Example("q", "What?", passages[0].text).passage_id
    assert dict(re.findall(r"\d × (\w+ \S+).*\((.*)\)", caplog.text)) == {
        "hidden file": ".git",
        "no file": "loop; manual.pdf",
        "file without": "empty.md",
    }


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_a_document_that_is_not_utf8_is_refused_by_name(tmp_path, encoding):
    (tmp_path / "good.txt").write_text("We open at nine.")
    (tmp_path / "menu.txt").write_text("Café", encoding)
    with pytest.raises(InputError, match=r"menu\.txt.*not UTF-8"):
        read_documents(tmp_path)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("<h1>SDK for C# <a href=#x>#</a></h1>Yes.", "# SDK for C#\n\nYes."),
        ("<table><tr><th>SSO<tr><td><img alt=Yes src=y.png></table>", "SSO: Yes."),
        ("SSO:<svg aria-label=Yes><path/></svg>", "SSO: Yes"),
        ("10<sup>-3</sup> CO<sub>2</sub>, 11<sub>2</sub>, 1<sup>st</sup>", "10^-3 CO2, 11_2, 1st"),
        ("$12<sup><a href=#n>1</a></sup> or $9<a href=#n><sup>2</sup></a>", "$12[1] or $9^2"),
        ("<math><mfrac><mn>1</mn><msup><mn>2</mn><mn>3</mn></msup></mfrac></math>", "1/2^3"),
        ("Inbox 4<span class=sr-only>2 unread</span>", "Inbox 4 2 unread"),
        ("<p hidden>Loading</p><button>How?</button><div hidden>So.</div>", "How?\n\nSo."),
        ("<main>One.</main>Bye<main>Two.</main>", "One.\n\nTwo."),
        ("<ul><li><a href=/w>Windows</a><li><a href=/l>Linux</a></ul>", "- Windows\n- Linux"),
        ("<h1>Help</h1><h2>Call 555 0100</h2>", "# Help\n\nCall 555 0100"),
        (
            "<table><tr><th rowspan=2>Plan<th colspan=2>Fee<tr><th>Month<th>Year"
            "<tr><th>Pro<td>$1<td>$9</table>",
            "Plan: Pro; Fee Month: $1; Fee Year: $9.",
        ),
    ],
)
def test_html_reads_as_a_browser_shows_it(tmp_path, source, shown):
    assert texts(tmp_path, "a.html", source) == [shown]


def test_long_code_is_cut_into_blocks_of_code(tmp_path):
    lines = [f"x = {number}" for number in range(300)]
    found = texts(tmp_path, "a.md", "\n".join(["```", *lines, "```"]))
    assert all(text.startswith("```\n") and text.endswith("\n```") for text in found)
    assert re.findall("x = .*", "\n".join(found)) == lines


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


# Each @ stands for a word of its own, and each % for more of the page.
HTML_PARTS = [
    *(f"<{tag}>%</{tag}>" for tag in ("p", "div", "h1", "h2", "h3", "pre", "aside", "header")),
    *(f" <{tag}>%</{tag}> " for tag in ("b", "span class=menu", "a href=/x", "code", "unknown")),
    "<div class=sidebar>%</div>",
    "<ul><li>%<li>%</ul>",
    "<ol start=3><li><p>%</p></li>%</ol>",
    "<dl><dt>%<dd>%</dl>",
    "<table><caption>%<tr><th>%<th>%<tr><td colspan=2>%<td>%</table>",
    "<table><tr><td><b>@</b><td><b>@</b><tr><td rowspan=2>%<td><tr><td></table>",
    "<table><tr><th>@<th>@<tr><th>@<td>%<tr><td>%</table>",
    "<p>@ <button>@</button> @</p>",
    "<button aria-expanded=false>@</button><div hidden>%</div>",
    " @<sup>@</sup> @<br>@<img alt=@>@<span hidden>0</span> ",
    " @<!-- 0 --><script>0</script> <select><option>@<option>@</select> ",
]
MARKDOWN_PARTS = [
    *("# @", "## @", "### @ @", "@\n===", "@ **@** _@_ `@` [@](/x) ![@](x.png)", "> @\n> @"),
    *("- @\n  - @\n    1. @", "| @ | @ |\n|-|-|\n| @ | |", "```\n@\n```", "    @", "@ <@> @"),
    *('=== "@"\n\n    @', '!!! note "@"\n    @', ":::tip\n@\n:::", "@ <script> @", "<p>@</p>"),
]
TEXT_PARTS = ["@", "@ @.", "@\n---", "@\n@", "- @\n- @", "@ " * 300]


def page(rng, parts, depth=3):
    """A random page of those parts, with the words still to be filled in."""
    chosen = "\n\n".join(rng.choices(parts, k=rng.randint(1, 2 * depth)))
    return re.sub("%", lambda _: page(rng, parts, depth - 1) if depth > 1 else " @ ", chosen)


@pytest.mark.parametrize(
    ("name", "parts"), [("a.html", HTML_PARTS), ("a.md", MARKDOWN_PARTS), ("a.txt", TEXT_PARTS)]
)
def test_no_visible_word_is_lost_or_fused(tmp_path, name, parts):
    for seed in range(200):
        first, *rest = page(Random(seed), parts).split("@")
        source = first + "".join(f"w{number}{text}" for number, text in enumerate(rest))
        found = re.findall(r"\w*w\d\w*", " ".join(texts(tmp_path, name, source)))
        assert set(found) == {f"w{number}" for number in range(len(rest))}, source


def test_a_long_list_without_end_tags_keeps_its_items_and_their_numbers(tmp_path):
    page = "<ol>" + "<li>a<br>b<ul><li>c</ul>" * 300
    expected = "".join(f"{number}. a b - c " for number in range(1, 301))
    assert " ".join(texts(tmp_path, "a.html", page)).split() == expected.split()
