"""The text of an HTML body, with quoted replies marked as plain mail marks them."""

import re
from html.parser import HTMLParser

_HIDDEN = {"script", "style", "title"}
_BLOCKS = {
    "p",
    "div",
    "br",
    "hr",
    "li",
    "tr",
    "td",
    "th",
    "table",
    "blockquote",
    "pre",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
}


def html_to_text(html: str) -> str:
    reader = _Reader()
    # Older releases of the parser give up on a marked section that they do not know, such as Word's <![if ...]>.
    reader.feed(re.sub(r"<!\[[^<>]*>?", "", html))
    reader.close()
    lines = ((quoted, " ".join("".join(parts).split())) for quoted, parts in reader.lines)
    return "\n".join(f"> {line}" if quoted else line for quoted, line in lines if line)


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[bool, list[str]]] = [(False, [])]
        self._hidden, self._quotes = False, 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden = tag in _HIDDEN
        self._quotes += tag == "blockquote"
        self._break_at(tag)

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        self._quotes = max(0, self._quotes - (tag == "blockquote"))
        self._break_at(tag)

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.lines[-1][1].append(data)

    def _break_at(self, tag: str) -> None:
        if tag in _BLOCKS:
            self.lines.append((self._quotes > 0, []))
