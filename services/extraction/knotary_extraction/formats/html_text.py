"""The text of HTML, with quoted replies marked as plain mail marks them."""

from lxml import etree  # type: ignore[import-untyped]

from knotary_extraction.document import UnreadableError, one_line

_MAX_DEPTH = 5000
_HIDDEN = {"script", "style", "title", "template"}
_BLOCK_NAMES = """address article aside blockquote br caption dd div dt figcaption footer form h1 h2 h3 h4 h5 h6 header
    hr li main nav ol option p pre section table td th tr ul"""
_BLOCKS = set(_BLOCK_NAMES.split())
# These end a sentence even without a full stop.
_SET_APART = {"h1", "h2", "h3", "h4", "h5", "h6", "li", "p", "table", "tr"}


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
