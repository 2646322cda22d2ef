"""The headings and text of a page of HTML, Markdown or plain text, without its furniture."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder

from markdown_it import MarkdownIt

FENCE = "```"
_DEEPEST = 150  # Tags below this are read as their text; unclosed ones pile up without end.
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")
_BLOCK = re.compile(
    "address|article|aside|blockquote|body|caption|center|d[dlt]|details|div|fieldset|figcaption|"
    "figure|form|h[1-6r]|header|html|li|main|[ou]l|p|pre|section|summary|table|t[dhr]|tbody|thead"
)
_NO_CONTENT = re.compile(
    "del|dialog|footer|iframe|nav|noscript|s|script|select|style|svg|template|textarea|title"
)
_FURNITURE = re.compile(
    r"(site-|page-|main-)?(nav|navbar|navigation|menu|sidebar|footer)|breadcrumbs?|toc|headerlink|"
    r"contentinfo|cookies?-(banner|bar|consent|notice)|sr-only|visually-hidden"
)
# A tag, and the open tags that it ends without an end tag.
_ENDS = {"li": "li", "td": "td th", "th": "td th", "tr": "td th tr", "tbody": "td th tr thead"}
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+) *\n((?:#.*\n|\n)*[\w-]+ *[:=](?s:.*?))\n\1 *(?:\n|\Z)")
_TITLE = re.compile(r"^title *[:=](.*)", re.MULTILINE)
# What site generators add to Markdown: call-outs, anchors and template tags.
_DIRECTIVE = re.compile(
    r"^(:::|!!!) ?\w*|:::$|\{#[\w-]+\}|\{%[^{}]*%\}|\{\{[<%][^{}]*\}\}|\[![A-Z]+\]"
)
# Unclosed, these take in all the rest of a page. In Markdown, such a one is a word of the prose.
_RAW_TEXT = ("iframe", "script", "style", "textarea", "title")
_MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


class Block(NamedTuple):
    """A paragraph, a list, a table or fenced code; with a `level` from 1, a heading."""

    text: str
    level: int = 0


class Page(NamedTuple):
    """`title` is what the file states apart from its headings, or empty."""

    title: str
    blocks: list[Block]


def html_page(source: str) -> Page:
    root = _Tree.parse(source)
    mains = (e for e in root.iter() if e.tag == "main" or e.get("role") == "main")
    content = next(mains, root)
    _prune(content, content is not root)
    blocks, title = list(_blocks(content)), root.get("title", "")
    return Page("" if any(block.level == 1 for block in blocks) else title, blocks)


def markdown_page(source: str) -> Page:
    title = ""
    if matter := _FRONT_MATTER.match(source):
        stated, source = _TITLE.search(matter[2]), source[matter.end() :]
        title = _spaced(stated[1]).strip("\"'>|-") if stated else ""
    html = _MARKDOWN.render(source)
    for tag in _RAW_TEXT:
        if f"</{tag}" not in html.lower():
            html = re.sub(rf"<(?={tag}[\s>])", "&lt;", html, flags=re.IGNORECASE)
    root = _Tree.parse(html)
    _prune(root, True)
    blocks = [
        b if b.text.startswith(FENCE) else Block(_DIRECTIVE.sub("", b.text).strip(), b.level)
        for b in _blocks(root)
    ]
    return Page(title, [block for block in blocks if block.text])


def text_page(source: str) -> Page:
    """An underlined line is a heading, and so is a short first line that is no sentence."""
    blocks = []
    for paragraph in re.split(r"\n\s*\n", source.strip()):
        lines = [_spaced(line) for line in paragraph.splitlines()]
        if len(lines) > 1 and re.fullmatch("={3,}|-{3,}", lines[1]):
            blocks.append(Block(lines[0], 1 if "=" in lines[1] else 2))
            lines = lines[2:]
        # Only a long line can have been wrapped, and none is wrapped into a list's item.
        text = re.sub(r"(?<=.{40})\n(?![-*•] |\d+[.)] )", " ", "\n".join(lines))
        blocks += [Block(text)] if text else []
    if len(blocks) > 1 and re.fullmatch(r".{1,79}[\w?)]", blocks[0].text):
        blocks[0] = Block(blocks[0].text, 1)
    return Page("", blocks)


class _Tree(HTMLParser):
    """Builds elements from HTML that need not close its tags."""

    def __init__(self) -> None:
        super().__init__()
        self._builder = TreeBuilder()
        self._open: list[str] = []

    @classmethod
    def parse(cls, source: str) -> Element:
        tree = cls()
        root = tree._builder.start("html", {})
        tree.feed(source)
        tree.close()
        tree._close_from(0)
        tree._builder.end("html")
        root.set("title", _spaced(root.findtext(".//title", "")))
        return root

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Word's `<![if …]>` is a comment to a browser, and some Pythons raise on others."""
        return self.parse_bogus_comment(i)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        ended = {"p", *_ENDS.get(tag, "").split()} if _BLOCK.fullmatch(tag) else ()
        while self._open and self._open[-1] in ended:
            self._builder.end(self._open.pop())
        self._builder.start(tag, {name: value or "" for name, value in attrs})
        self._open.append(tag)
        if _VOID.fullmatch(tag) or (len(self._open) > _DEEPEST and tag not in ("script", "style")):
            self._builder.end(self._open.pop())

    def handle_endtag(self, tag: str) -> None:
        if tag in self._open:
            self._close_from(len(self._open) - 1 - self._open[::-1].index(tag))

    def handle_data(self, data: str) -> None:
        self._builder.data(data)

    def _close_from(self, depth: int) -> None:
        while len(self._open) > depth:
            self._builder.end(self._open.pop())


def _prune(element: Element, in_content: bool) -> None:
    """Empty what surrounds an article. A header or an aside within one is part of it."""
    for child in element:
        names = " ".join(child.get(key, "") for key in ("class", "id", "role")).lower().split()
        # A section's id is made from its words, and a wrapper is often named for what it is beside.
        titled = child.tag in _HEADINGS or (in_content and child.tag == "section")
        named = any(map(_FURNITURE.fullmatch, names)) and child.tag != "body" and not titled
        if (
            _NO_CONTENT.fullmatch(child.tag)
            or (named and child.find(".//h1") is None)
            or (child.tag == "aside" and not in_content)
            or (child.tag == "header" and not in_content and child.find(".//a") is not None)
            or (child.tag == "button" and element.tag not in _HEADINGS)
        ):
            child[:], child.text = [], None
        else:
            _prune(child, in_content or child.tag == "article")


def _blocks(element: Element) -> Iterator[Block]:
    if element.tag in _HEADINGS:
        if text := _line(element).strip("¶# "):
            yield Block(text, _HEADINGS[element.tag])
    elif element.tag == "pre":
        if code := "".join(element.itertext()).strip("\n").rstrip():
            yield Block(f"{FENCE}\n{code}\n{FENCE}")
    elif element.tag in ("ul", "ol") and _is_list(element):
        yield from _list(element)
    elif element.tag == "table" and _is_data(element):
        yield from _table(element)
    else:
        yield from _paragraphs(element)


def _paragraphs(element: Element) -> Iterator[Block]:
    run = Element("p")
    run.text = element.text
    for child in element:
        if any(_BLOCK.fullmatch(inner.tag) for inner in child.iter()):
            yield from _paragraph(run)
            yield from _blocks(child)
            run = Element("p")
            run.text = child.tail
        else:
            run.append(child)
    yield from _paragraph(run)


def _paragraph(run: Element) -> Iterator[Block]:
    """Links with no word between them are a menu or a table of contents."""
    if re.search(r"\w", "".join(_pieces(run, without_links=True))):
        lines = map(_spaced, "".join(_pieces(run)).split("\n"))
        yield Block("\n".join(filter(None, lines)))


def _is_list(element: Element) -> bool:
    """Some pages lay out whole sections as items, and some indent text with a list of none."""
    loose = "".join([element.text or "", *(child.tail or "" for child in element)])
    plain = all(child.tag == "li" for child in element) and not loose.strip()
    return plain and not any(inner.tag in _HEADINGS for inner in element.iter())


def _list(element: Element) -> Iterator[Block]:
    start = element.get("start", "")
    lines: list[str] = []
    for number, item in enumerate(element, int(start) if re.fullmatch(r"\d{1,9}", start) else 1):
        for place, (text, _) in enumerate(_paragraphs(item)):
            if text.startswith(FENCE):
                yield from [Block("\n".join(lines))] * bool(lines) + [Block(text)]
                lines = []
            else:
                mark = f"{number}. " if element.tag == "ol" else "- "
                lines.append(text if place or text.startswith("- ") else mark + text)
    yield from [Block("\n".join(lines))] * bool(lines)


def _is_data(table: Element) -> bool:
    """Older pages are laid out with tables."""
    return not any(e is not table and e.tag in ("table", *_HEADINGS) for e in table.iter())


def _table(table: Element) -> Iterator[Block]:
    """Each row names its columns, so that it can be read alone."""
    rows = [[cell for cell in row if cell.tag in ("td", "th")] for row in table.iter("tr")]
    headed = len(rows) > 1 and all(cell.tag == "th" for cell in rows[0])
    names = [_line(cell) for cell in rows.pop(0)] if headed else []
    lines = [_line(caption) for caption in table.iter("caption")]
    for row in rows:
        pairs = zip(
            names if len(names) == len(row) else [""] * len(row), map(_line, row), strict=True
        )
        if line := "; ".join(f"{name}: {text}" if name else text for name, text in pairs if text):
            lines.append(line if line[-1] in ".!?" else f"{line}.")
    yield from [Block("\n".join(lines))] * any(lines)


def _pieces(element: Element, without_links: bool = False) -> Iterator[str]:
    yield (element.text or "").replace("\n", " ")
    for child in element:
        gap = "\n" if child.tag == "br" or _BLOCK.fullmatch(child.tag) else ""
        if not (without_links and child.tag == "a" and "href" in child.attrib):
            yield from (gap, *_pieces(child, without_links), gap)
        yield (child.tail or "").replace("\n", " ")


def _line(element: Element) -> str:
    return _spaced("".join(_pieces(element)))


def _spaced(text: str) -> str:
    return " ".join(re.sub("[\u00ad\u200b\ufeff]", "", text).split())
