"""The text of an ODT file, as it reads with its tracked changes accepted."""

import re
import zipfile
from typing import Any

from lxml import etree  # type: ignore[import-untyped]

from knotary_extraction.formats.content import Content, Section, content_of, reading
from knotary_extraction.formats.office import Markup, checked_package, comment_text

_OFFICE, _TEXT, _TABLE, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "text", "table", "style")
)
_DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"
_PARAGRAPHS = (f"{_TEXT}p", f"{_TEXT}h")


def read_open_document(content: bytes) -> Content:
    with reading("an ODT file"), zipfile.ZipFile(checked_package(content)) as archive:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        main, styles, meta = (
            etree.fromstring(archive.read(name) if name in archive.namelist() else "<none/>", parser)
            for name in ("content.xml", "styles.xml", "meta.xml")
        )
        [body] = main.iterfind(f"{_OFFICE}body/{_OFFICE}text")
        markup = _OpenDocument([*styles.iter(f"{_STYLE}style"), *main.iter(f"{_STYLE}style")])
        margins = [*body.iter(f"{_TEXT}note-body"), *styles.iter(f"{_STYLE}master-page")]
        comments = [
            comment_text(one.findtext(f"{_DUBLIN_CORE}creator"), markup.text(one))
            for one in body.iter(f"{_OFFICE}annotation")
        ]
        texts = [*dict.fromkeys(map(markup.text, [body, *margins])), *comments]
        return content_of(map(Section, texts), markup.first_heading(body), meta.findtext(f".//{_DUBLIN_CORE}title"))


class _InParagraphs:
    """The elements that hold text. Within a paragraph that is any of ODT's many kinds of span, link and field."""

    def __contains__(self, tag: object) -> bool:
        return str(tag).startswith(_TEXT)


class _OpenDocument(Markup):
    paragraphs, table, row = _PARAGRAPHS, f"{_TABLE}table", f"{_TABLE}table-row"
    cells = (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")
    texts = _InParagraphs()
    marks = {f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n", f"{_TEXT}s": " "}  # noqa: RUF012
    # Deleted text, what follows the body instead, and the patterns for a table of contents.
    unseen = frozenset(
        [f"{_OFFICE}annotation"]
        + [_TEXT + name for name in ("tracked-changes", "note", "hidden-text", "table-of-content-source")]
    )

    def __init__(self, styles: list[Any]) -> None:
        super().__init__()
        by_name = {style.get(f"{_STYLE}name"): style for style in styles}
        self._hidden_styles = {
            name for name, style in by_name.items() if any(one.get(f"{_TEXT}display") == "none" for one in style)
        }
        self._title_styles = {
            name for name, style in by_name.items() if "Title" in (name, style.get(f"{_STYLE}parent-style-name"))
        }

    def is_hidden(self, element: Any) -> bool:
        return (
            super().is_hidden(element)
            or element.get(f"{_TEXT}style-name", "") in self._hidden_styles
            or element.get(f"{_TEXT}display") == "none"
        )

    def own_text(self, text: str | None) -> str:
        return re.sub(r"[ \t\r\n]+", " ", text or "")

    def row_cells(self, row: Any) -> list[str]:
        cells = []
        for cell in self.within(row, self.cells):
            text = self.text(cell)
            cells += [text] * self.times(cell.get(f"{_TABLE}number-columns-repeated"), len(text) + 2)
        return cells

    def table_rows(self, table: Any) -> list[list[str]]:
        rows = []
        for row in self.within(table, [self.row]):
            if any(cells := self.row_cells(row)):
                rows += [cells] * self.times(row.get(f"{_TABLE}number-rows-repeated"), len("| ".join(cells)))
        return rows

    def first_heading(self, body: Any) -> str | None:
        headings = (
            self.text(one)
            for one in self.within(body, _PARAGRAPHS)
            if one.tag == f"{_TEXT}h" or one.get(f"{_TEXT}style-name", "") in self._title_styles
        )
        return next(filter(None, headings), None)
