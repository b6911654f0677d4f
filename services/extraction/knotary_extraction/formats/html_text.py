"""The text of HTML, with quoted replies marked as plain mail marks them."""

import re

import webencodings
from lxml import etree  # type: ignore[import-untyped]

from knotary_extraction.document import UnreadableError, one_line
from knotary_extraction.formats.charsets import is_utf8

_MAX_DEPTH = 5000
_HIDDEN = {"script", "style", "title", "template"}
_BLOCK_NAMES = """address article aside blockquote br caption dd div dt figcaption footer form h1 h2 h3 h4 h5 h6 header
    hr li main nav ol option p pre section table td th tr ul"""
_BLOCKS = set(_BLOCK_NAMES.split())
# These end a sentence even without a full stop.
_SET_APART = {"h1", "h2", "h3", "h4", "h5", "h6", "li", "p", "table", "tr"}

_DECLARED = re.compile(rb"(?i)<(?:meta|\?xml)\s[^>]{0,200}?(?:charset|encoding) ?= ?[\"']?([\w-]+)")


def html_encoding(content: bytes, given: str) -> str:
    """The encoding to read HTML in.

    A page's own word counts only against bytes that are not UTF-8, since one that is saved anew keeps its tag.
    """
    declared = _DECLARED.search(content[:4096])
    if declared and given in ("utf-8", "") and not is_utf8(content):
        return str(known.name) if (known := webencodings.lookup(declared[1].decode())) else given
    return given


def html_to_text(html: str) -> str:
    parser = etree.HTMLParser(target=_Reader(), huge_tree=True, no_network=True)
    parser.feed(html.replace("\0", "") or " ")
    return str(parser.close())


class _Reader:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._line: list[str] = []
        self._depth = self._hidden = self._quotes = self._preformatted = 0

    def start(self, tag: str, _attributes: object) -> None:
        self._pass(tag, 1)
        if self._depth > _MAX_DEPTH:
            raise UnreadableError(f"its HTML nests more than {_MAX_DEPTH:,} deep")

    def end(self, tag: str) -> None:
        self._pass(tag, -1)

    def data(self, data: str) -> None:
        for number, piece in enumerate(() if self._hidden else data.split("\n") if self._preformatted else [data]):
            if number:
                self._end_line()
            self._line.append(piece)

    def close(self) -> str:
        self._end_line()
        return "\n".join(self._lines).strip()

    def _pass(self, tag: str, step: int) -> None:
        if tag in _BLOCKS:
            self._end_line()
        if tag in _SET_APART and self._lines and self._lines[-1]:
            self._lines.append("")
        self._depth += step
        self._hidden += step * (tag in _HIDDEN)
        self._quotes += step * (tag == "blockquote")
        self._preformatted += step * (tag == "pre")

    def _end_line(self) -> None:
        if line := one_line("".join(self._line)):
            self._lines.append(f"> {line}" if self._quotes else line)
        self._line = []
