"""The text that a page of HTML shows, with quoted replies marked as plain mail marks them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from xml.etree import ElementTree

import cssselect2
import webencodings
from lxml import etree  # type: ignore[import-untyped]

from knotary_extraction.document import UnreadableError, check_length, one_line
from knotary_extraction.formats.charsets import is_utf8
from knotary_extraction.formats.content import first_title
from knotary_extraction.formats.html_styles import Look, Styles
from knotary_extraction.formats.tables import MAX_SPAN, has_empty_cells, table_text

_MAX_DEPTH = 5000
_NEVER_SHOWN = {"script", "style", "title", "template", "noscript", "noembed", "iframe", "datalist"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
# These end a sentence even without a full stop.
_SET_APART = {*_HEADINGS, "li", "p", "table", "tr"}
_BLOCK_NAMES = """address article aside blockquote br caption dd div dt figcaption footer form header hr main nav ol
    option pre section td th ul"""
_BLOCKS = {*_BLOCK_NAMES.split(), *_SET_APART}

_DECLARED = re.compile(rb"(?i)<(?:meta|\?xml)\s[^>]{0,200}?(?:charset|encoding) ?= ?[\"']?([\w-]+)")


class Page(NamedTuple):
    text: str
    title: str | None
    # Whether a plain version would mislead: it would show what the page hides, or lose the empty cells of a table.
    needs_html: bool


def html_encoding(content: bytes, given: str) -> str:
    """The encoding to read HTML in.

    A page's own word counts only against bytes that are not UTF-8, since one that is saved anew keeps its tag.
    """
    declared = _DECLARED.search(content[:4096])
    if declared and given in ("utf-8", "") and not is_utf8(content):
        return str(known.name) if (known := webencodings.lookup(declared[1].decode())) else given
    return given


def read_html(html: str) -> Page:
    parser = etree.HTMLParser(target=_Tree(), huge_tree=True, no_network=True)
    # A page that is cut short may end inside a tag.
    parser.feed(html.replace("\0", "").removesuffix("</").removesuffix("<") or " ")
    root = parser.close()
    styles = Styles(
        (sheet.text or "" for sheet in root.iter("style") if sheet.get("media") != "print"),
        has_linked_sheet=any("stylesheet" in link.get("rel", "").lower() for link in root.iter("link")),
    )
    reader = _Reader(styles)
    text = reader.read(root)
    # A lesser heading may be that of a menu.
    title = first_title(reader.headings.get("h1"), root.findtext(".//head/title"), *reader.headings.values())
    return Page(text, title, reader.needs_html)


class _Tree:
    """Takes a page from the parser. lxml's own trees end in silence at a lesser depth."""

    def __init__(self) -> None:
        self._builder, self._depth = ElementTree.TreeBuilder(), 0
        self._root = self._builder.start("div", {})
        self.data = self._builder.data

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise UnreadableError(f"its HTML nests more than {_MAX_DEPTH:,} deep")
        self._builder.start(tag, dict(attributes) if attributes else {})

    def end(self, tag: str) -> None:
        self._depth -= 1
        self._builder.end(tag)

    def close(self) -> ElementTree.Element:
        self._builder.end("div")
        return self._root


@dataclass
class _Flow:
    """The text of the page, or of one cell."""

    lines: list[str] = field(default_factory=list)
    line: list[str] = field(default_factory=list)
    quotes: int = 0

    def add(self, line: str) -> None:
        self.lines.append(f"> {line}" if self.quotes and line and not line.startswith("> ") else line)

    def end_line(self, *, set_apart: bool = False) -> None:
        if line := one_line("".join(self.line).replace("\xad", "")):
            self.add(line)
        self.line = []
        if set_apart and self.lines and self.lines[-1]:
            self.lines.append("")

    def text(self) -> str:
        self.end_line()
        return "\n".join(self.lines).strip()


@dataclass
class _Table:
    rows: list[list[str]] = field(default_factory=list)
    # By column, the number of the last row that a cell from above reaches down to.
    covered: dict[int, int] = field(default_factory=dict)
    cells: int = 0

    def add(self, text: str, attributes: Mapping[str, str]) -> None:
        if not self.rows:
            self.rows.append([])
        row, before = self.rows[-1], len(self.rows[-1])
        while self.covered.get(len(row), 0) >= len(self.rows):
            row.append("")
        across, down = (_span(attributes.get(name, "")) for name in ("colspan", "rowspan"))
        self.covered |= dict.fromkeys(range(len(row), len(row) + across), len(self.rows) + down - 1)
        row += [text, *[""] * (across - 1)]
        self.cells += len(row) - before
        check_length(self.cells)


def _span(written: str) -> int:
    return min(int(digits[0]), MAX_SPAN) if (digits := re.match(r"[1-9][0-9]{0,5}", written.strip())) else 1


class _Reader:
    def __init__(self, styles: Styles) -> None:
        # The first heading of each level.
        self.headings: dict[str, str] = {}
        self.needs_html = False
        self._styles, self._flows, self._tables = styles, [_Flow()], list[_Table]()
        self._preformatted = 0
        # The pieces of such a heading, while it is open.
        self._in_heading: list[str] | None = None

    def read(self, root: ElementTree.Element) -> str:
        # A stack of our own, since pages nest deeper than Python recurses.
        top = cssselect2.ElementWrapper.from_html_root(root)
        stack: list[tuple[Any, Any, Look]] = [(root, top.iter_children(), self._styles.page)]
        self._write(root.text, self._styles.page)
        while stack:
            element, children, look = stack[-1]
            if (child := next(children, None)) is None:
                stack.pop()
                self._end(element)
                self._write(element.tail, stack[-1][2] if stack else look)
                continue
            inner = child.etree_element
            if inner.tag not in _NEVER_SHOWN and (inner_look := self._look(child, look)):
                self._start(inner.tag)
                self._write(inner.text, inner_look)
                stack.append((inner, child.iter_children(), inner_look))
            else:
                self._write(inner.tail, look)
        return self._flows[0].text()

    def _look(self, element: Any, outer: Look) -> Look | None:
        look = self._styles.look(element, outer)
        self.needs_html |= look is None and any(map(str.strip, element.etree_element.itertext()))
        return look

    def _write(self, text: str | None, look: Look) -> None:
        if not text:
            return
        if look.hides_text:
            self.needs_html |= not text.isspace()
            text = " "
        for number, piece in enumerate(text.split("\n") if self._preformatted else [text]):
            if number:
                self._flows[-1].end_line()
            self._flows[-1].line.append(piece)
            if self._in_heading is not None:
                self._in_heading.append(piece)

    def _start(self, tag: str) -> None:
        self._pass(tag, 1)
        if tag in _HEADINGS and not self.headings.get(tag):
            self._in_heading = []
        elif tag == "table":
            self._tables.append(_Table())
        elif tag == "tr" and self._tables:
            self._tables[-1].rows.append([])
        elif tag in ("td", "th") and self._tables:
            self._flows.append(_Flow())

    def _end(self, element: ElementTree.Element) -> None:
        tag = element.tag
        if tag in _HEADINGS and self._in_heading is not None:
            self.headings[tag], self._in_heading = "".join(self._in_heading).strip(), None
        elif tag in ("td", "th") and self._tables:
            self._tables[-1].add(self._flows.pop().text(), element.attrib)
        elif tag == "table":
            rows = self._tables.pop().rows
            self.needs_html |= has_empty_cells(rows)
            self._flows[-1].end_line()
            for line in re.sub(r"\n{3,}", "\n\n", table_text(rows)).splitlines():
                self._flows[-1].add(line)
        self._pass(tag, -1)

    def _pass(self, tag: str, step: int) -> None:
        flow = self._flows[-1]
        if tag in _BLOCKS:
            flow.end_line(set_apart=tag in _SET_APART)
            if self._in_heading:
                self._in_heading.append(" ")
        flow.quotes += step * (tag == "blockquote")
        self._preformatted += step * (tag == "pre")
