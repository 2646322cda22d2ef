"""The headings and text of a page, as a browser shows it. What is in doubt is kept."""

import re
from collections import Counter, defaultdict
from functools import cache
from textwrap import dedent
from typing import NamedTuple

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser, LexborNode

FENCE = "```"
_MAX_DEPTH = 200  # Of one kind of tag.
# Written into the tree, whose own line ends mean nothing. A heading has one mark for each level.
_LINE, _PARAGRAPH, _LEVEL = "\N{LINE SEPARATOR}", "\N{PARAGRAPH SEPARATOR}", "\x01"
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_BLOCKS = """address, article, aside, blockquote, caption, center, dd, details, dialog, div, dl, dt,
    fieldset, figcaption, figure, footer, form, header, hr, legend, main, ol, p, section, summary,
    td, th, ul"""
_UNSEEN = """annotation, annotation-xml, dialog:not([open]), iframe, noscript, script, style,
    template, title, .katex-html, .headerlink, nav, [role=navigation], del, s, strike,
    :is(footer, [role=contentinfo]):not(:is(main, article, blockquote) *)"""
# A tab or an accordion shows its panel at a click.
_HIDDEN = """:is([hidden], [style*="display:none" i], [style*="display: none" i],
    [style*="visibility:hidden" i], [style*="visibility: hidden" i]):not(body, [role=tabpanel],
    [role=region], [hidden=until-found],
    :is(button, dt, h2, h3, h4, :has(> button)) + :is(div, dd, p))"""
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+) *\n((?:#.*\n|\n)*[\w-]+ *[:=](?s:.*?))\n\1 *(?:\n|\Z)")
# What site generators add to Markdown: tabs, call-outs, anchors and template tags.
_PANEL = re.compile(r'^(?:===|!!!|\?\?\?)\+? +[\w -]*(?:"(.*)")? *\n((?:\n|(?: {4}|\t).*)*)', re.M)
_DIRECTIVE = re.compile(r"^::: ?\w*|:::$|\{#[\w-]+\}|\{%[^{}]*%\}|\{\{[<%][^{}]*\}\}|\[![A-Z]+\]")
_MARKDOWN = MarkdownIt(options_update={"maxNesting": 10_000}).enable(["table", "strikethrough"])


class Block(NamedTuple):
    """A paragraph, a list, a table or fenced code; with a `level` from 1, a heading."""

    text: str
    level: int = 0


class Page(NamedTuple):
    """`title` is what the file states apart from its headings, or empty."""

    title: str
    blocks: list[Block]


def html_page(source: str) -> Page:
    tree = LexborHTMLParser(_shallow(source))
    title = tree.css_first("head > title")
    stated = _line(title) if title else ""
    _prune(tree)
    _mark_up(tree)
    parts = tree.css(":is(main, [role=main]):not(:is(main, [role=main]) *)") or tree.css("body")
    blocks = []
    for paragraph in _PARAGRAPH.join(part.text() for part in parts).split(_PARAGRAPH):
        text = paragraph.lstrip(_LEVEL)
        level = len(paragraph) - len(text)
        if not text.startswith(FENCE):
            text = "\n".join(filter(None, map(_spaced, text.split(_LINE))))
        if text:
            blocks.append(Block(text, level))
    return Page("" if any(block.level == 1 for block in blocks) else stated, blocks)


def markdown_page(source: str) -> Page:
    title = ""
    if matter := _FRONT_MATTER.match(source):
        stated = re.search(r"^title *[:=](.*)", matter[2], re.MULTILINE)
        title, source = _spaced(stated[1]).strip("\"'>|-") if stated else "", source[matter.end() :]
    while _PANEL.search(source):
        source = _PANEL.sub(lambda panel: f"{panel[1] or ''}\n\n{dedent(panel[2])}\n", source)
    tokens = _MARKDOWN.parse(source)
    raw = [t for token in tokens for t in token.children or [token] if t.type.startswith("html")]
    # A tag that is never closed, such as <token> or <select>, is a word of the prose.
    closed = re.findall(r"</([\w-]+)", "".join(token.content for token in raw))
    tags = "|".join({*closed, "br", "hr", "wbr", "img", "li", "p", "t[dhr]"})
    for token in raw:
        token.content = re.sub(rf"(?i)<(?![/!]|(?:{tags})[\s/>])", "&lt;", token.content)
    blocks = [
        b if b.text.startswith(FENCE) else Block(_DIRECTIVE.sub("", b.text).strip(), b.level)
        for b in html_page(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})).blocks
    ]
    return Page(title, [block for block in blocks if block.text])


def text_page(source: str) -> Page:
    """An underlined line is a heading, and so is a short first line that is no sentence."""
    blocks = []
    for paragraph in re.split(r"\n\s*\n", re.sub("\N{SOFT HYPHEN} *\n *", "", source).strip()):
        lines = [_spaced(line) for line in paragraph.splitlines()]
        if len(lines) > 1 and re.fullmatch("={3,}|-{3,}", lines[1]):
            blocks.append(Block(lines[0], 1 if "=" in lines[1] else 2))
            lines = lines[2:]
        # Only a long line can have been wrapped, and none is wrapped into a list's item.
        if text := re.sub(r"(?<=.{40})\n(?![-*•] |\d+[.)] )", " ", "\n".join(lines)):
            blocks.append(Block(text))
    if len(blocks) > 1 and re.fullmatch(r".{1,79}[\w?)#+]", blocks[0].text):
        blocks[0] = Block(blocks[0].text, 1)
    return Page("", blocks)


def _shallow(source: str) -> str:
    """Tags that pile up unclosed become siblings, as time grows with the square of the depth."""
    depths = Counter[str]()

    def closing(tag: re.Match[str]) -> str:
        name = tag[2].lower()
        depths[name] = max(0, depths[name] + (-1 if tag[1] else 1))
        return tag[0] if tag[1] or depths[name] <= _MAX_DEPTH else f"</{name}>{tag[0]}"

    return re.sub(r"(?i)<(/?)(?!br\b)([a-z][\w-]*)", closing, source)


def _prune(tree: LexborHTMLParser) -> None:
    """Remove what is not shown or is struck out, tables of contents, and buttons such as "Copy"."""
    panels = {
        id for n in tree.css("[aria-controls]") for id in str(n.attrs["aria-controls"]).split()
    }
    unseen = tree.css(_UNSEEN) + [node for node in tree.css(_HIDDEN) if node.id not in panels]
    for node in tree.css(":is(ul, ol):not(li *)"):
        if _line(node) == " ".join(map(_line, node.css('a[href^="#"]'))):
            unseen.append(node)
    buttons = tree.css(":is(body, main, article, div) > button:not([aria-expanded], :has(+ div))")
    has_prose = cache(lambda parent: parent.text(deep=False).strip())
    unseen += [node for node in buttons if not has_prose(node.parent) and "?" not in node.text()]
    for node in unseen:
        node.decompose(recursive=False)


def _mark_up(tree: LexborHTMLParser) -> None:
    """Write into the text what the layout shows: breaks, bullets, exponents and icons."""
    for node in tree.css(
        "img, :is(svg, i, span)[aria-label], .sr-only, .visually-hidden, svg text"
    ):
        said = _line(node) or node.attrs.get("alt") or node.attrs.get("aria-label")
        node.replace_with(f" {said} " if said else " ")
    for selector, sign in (("msup", "^"), ("msub", "_"), ("mfrac", "/")):
        for node in tree.css(f"{selector} > * + *"):
            node.insert_before(sign)
    for node in tree.css("sup, sub"):
        text, before = _line(node), node.prev.text() if node.prev else ""
        if node.tag == "sup" and text.isalnum() and node.css_first("a"):
            node.replace_with(f"[{text}]")
        elif node.tag == "sup" and re.match(r"(?!(st|nd|rd|th)$)[-−+\w]", text):
            node.insert_before("^")
        elif text and before[-1:].isdigit() and node.tag == "sub":
            node.insert_before("_")
    for node in tree.css("ul, ol"):
        start = re.match(r"\d{1,9}", node.attrs.get("start") or "")
        items = (item for item in node.iter() if item.tag == "li")
        for number, item in enumerate(items, int(start[0]) if start else 1):
            texts = (n for n in item.traverse(include_text=True) if (n.text_content or "").strip())
            if first := next(texts, None):
                first.insert_before(f"{number}. " if node.tag == "ol" else "- ")
    breaks = dict.fromkeys(tree.css(_BLOCKS), _PARAGRAPH)
    breaks |= dict.fromkeys(
        tree.css("br, li, option, button + button, li :is(p, div, ol, ul)"), _LINE
    )
    for node, mark in breaks.items():
        node.insert_before(mark)
        node.insert_after(mark)
    for node in tree.css(f"table:not(:has(table, {_HEADINGS}))"):  # The others only lay a page out.
        node.replace_with(_PARAGRAPH + _LINE.join(_table(node)) + _PARAGRAPH)
    for node in tree.css(_HEADINGS):
        text = re.sub(r"(^|\s)[#¶](\s|$)|¶$", " ", _line(node))
        node.replace_with(_PARAGRAPH + _LEVEL * int(str(node.tag)[1]) + text + _PARAGRAPH)
    for node in tree.css("pre"):
        code = re.sub(f"[{_LINE}{_PARAGRAPH}]+", "\n", node.text()).strip("\n").rstrip()
        node.replace_with(f"{_PARAGRAPH}{FENCE}\n{code}\n{FENCE}{_PARAGRAPH}" if code else " ")


def _table(table: LexborNode) -> list[str]:
    """A line for each row. It names its columns, so that it can be read alone."""
    rows = [row.css("td, th") for row in table.css("tr")]
    grid: list[dict[int, LexborNode]] = [{} for _ in rows]
    for top, cells in enumerate(rows):
        left = 0
        for cell in cells:
            while left in grid[top]:
                left += 1
            for row in grid[top : top + _span(cell, "rowspan")]:
                row |= dict.fromkeys(range(left, left + min(_span(cell, "colspan"), 50)), cell)
    lines = [_line(caption) for caption in table.css("caption")]
    names: dict[int, list[str]] = defaultdict(list)
    while len(grid) > 1 and all(_is_header(cell, bold=not names) for cell in grid[0].values()):
        for column, cell in grid.pop(0).items():
            names[column].append(_line(cell))
    labels = {column: _spaced(" ".join(dict.fromkeys(own))) for column, own in names.items()}
    for row in grid:
        pairs = dict.fromkeys((labels.get(at), cell) for at, cell in sorted(row.items()))
        texts = [f"{name}: {_line(c)}" if name else _line(c) for name, c in pairs if _line(c)]
        if line := "; ".join(texts):
            lines.append(line if line[-1] in ".!?" else f"{line}.")
    filled = {column for row in grid for column, cell in row.items() if _line(cell)}
    return [*lines, "; ".join(name for at, name in labels.items() if name and at not in filled)]


def _is_header(cell: LexborNode, *, bold: bool) -> bool:
    """Word marks a header by bold type alone."""
    stressed = " ".join(map(_line, cell.css("b, strong"))) if bold else ""
    return cell.tag == "th" or _line(cell) == stressed


def _span(cell: LexborNode, name: str) -> int:
    stated = re.match(r"\s*([1-9]\d{0,2})", cell.attrs.get(name) or "")
    return int(stated[1]) if stated else 1


def _line(node: LexborNode) -> str:
    return _spaced(node.text())


def _spaced(text: str) -> str:
    return " ".join(re.sub("[\u00ad\u200b\ufeff]", "", text).split())
