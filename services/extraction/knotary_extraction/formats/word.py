"""The text of a DOCX file, as it reads with its tracked changes accepted."""

import re
from collections.abc import Iterator
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE as PARTS
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.package import Package

from knotary_extraction.formats.content import Content, Section, content_of, reading
from knotary_extraction.formats.office import FALLBACK, Markup, checked_package, comment_text

_MARGINS = (PARTS.FOOTNOTES, PARTS.ENDNOTES, PARTS.HEADER, PARTS.FOOTER)
_VALUE, _RUN = qn("w:val"), qn("w:r")


def read_word(content: bytes) -> Content:
    with reading("a DOCX file"):
        package = Package.open(checked_package(content))
        main = package.main_document_part

        def parts(*kinds: str) -> Iterator[Any]:
            return (parse_xml(link.target_part.blob) for link in main.rels.values() if link.reltype in kinds)

        word = _Word([style for part in parts(PARTS.STYLES) for style in part.iter(qn("w:style"))])
        [body] = parse_xml(main.blob).iterchildren(qn("w:body"))
        texts = dict.fromkeys(map(word.text, [body, *parts(*_MARGINS)]))
        comments = [word.comment(one) for part in parts(PARTS.COMMENTS) for one in part.iter(qn("w:comment"))]
        # python-docx makes up a title for a file that states none.
        is_stated = any(link.reltype == PARTS.CORE_PROPERTIES for link in package.rels.values())
        stated = package.core_properties.title if is_stated else None
        return content_of(map(Section, [*texts, *comments]), word.first_heading(body), stated)


def _setting(element: Any, group: str, name: str) -> str | None:
    """The value of a setting, such as a run's style. One that is there with no value is on."""
    found = element.find(f"{qn(group)}/{qn(name)}")
    return None if found is None else str(found.get(_VALUE, "1"))


class _Word(Markup):
    paragraphs, table, row, cells = (qn("w:p"),), qn("w:tbl"), qn("w:tr"), (qn("w:tc"),)
    texts = (qn("w:t"), qn("m:t"))
    marks = {qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:tab"): "\t", qn("w:noBreakHyphen"): "-"}  # noqa: RUF012
    marks |= {qn("m:den"): "/", qn("m:sup"): "^"}
    # Deleted text, and settings.
    unseen = frozenset([*map(qn, ("w:del", "w:moveFrom", "w:pPr", "w:rPr")), FALLBACK])

    def __init__(self, styles: list[Any]) -> None:
        super().__init__()
        by_id = {style.get(qn("w:styleId")): style for style in styles}
        self._hidden_styles = {key for key, one in by_id.items() if _setting(one, "w:rPr", "w:vanish") in ("1", "true")}
        # A style's id is in the author's language, but the name of a built-in one is always English.
        self._heading_styles = {
            key
            for key, style in by_id.items()
            if any(re.fullmatch(r"(?i)title|heading \d", name.get(_VALUE, "")) for name in style.iter(qn("w:name")))
        }

    def is_hidden(self, element: Any) -> bool:
        if element.tag == self.row:
            return _setting(element, "w:trPr", "w:del") is not None
        if element.tag != _RUN:
            return super().is_hidden(element)
        if (vanishes := _setting(element, "w:rPr", "w:vanish")) is not None:
            return vanishes in ("1", "true", "on")
        return bool(self._hidden_styles) and not self._hidden_styles.isdisjoint(
            [_setting(element, "w:rPr", "w:rStyle"), _setting(element.getparent(), "w:pPr", "w:pStyle")]
        )

    def row_cells(self, row: Any) -> list[str]:
        cells = [""] * self.times(_setting(row, "w:trPr", "w:gridBefore") or "0", 2)
        for cell in self.within(row, self.cells):
            cells += [self.text(cell), *[""] * (self.times(_setting(cell, "w:tcPr", "w:gridSpan"), 2) - 1)]
        return cells

    def first_heading(self, body: Any) -> str | None:
        paragraphs = self.within(body, self.paragraphs)
        headings = (self.text(one) for one in paragraphs if _setting(one, "w:pPr", "w:pStyle") in self._heading_styles)
        return next(filter(None, headings), None)

    def comment(self, comment: Any) -> str:
        return comment_text(comment.get(qn("w:author")), self.text(comment))
