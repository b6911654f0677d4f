"""The text of a PPTX file: each slide that is shown, with its diagrams, notes and comments."""

from collections.abc import Iterator
from typing import Any

import pptx
from pptx.opc.constants import RELATIONSHIP_TYPE as PARTS
from pptx.oxml import parse_xml
from pptx.oxml.ns import qn

from knotary_extraction.formats.content import Content, Section, content_of, reading
from knotary_extraction.formats.office import FALLBACK, Markup, checked_package, comment_text

_SHAPE_SETTINGS = f"*/{qn('p:cNvPr')}"
_PLACEHOLDER = f"*/{qn('p:nvPr')}/{qn('p:ph')}"


def read_slides(content: bytes) -> Content:
    with reading("a PPTX file"):
        deck, markup = pptx.Presentation(checked_package(content)), _Slides()
        shown = [
            (page, one) for page, one in enumerate(deck.slides, 1) if one.element.get("show") not in ("0", "false")
        ]
        sections = (Section("\n\n".join(filter(None, _texts(slide, markup))), page) for page, slide in shown)
        headings = (markup.text(one.shapes.title.element) for _, one in shown if one.shapes.title is not None)
        # python-pptx makes up a title for a file that states none.
        is_stated = any(link.reltype == PARTS.CORE_PROPERTIES for link in deck.part.package.iter_rels())
        return content_of(sections, next(filter(None, headings), None), deck.core_properties.title * is_stated)


def _texts(slide: Any, markup: Markup) -> Iterator[str]:
    yield markup.text(slide.element)
    for link in slide.part.rels.values():
        if link.reltype in (PARTS.DIAGRAM_DATA, PARTS.CHART, PARTS.NOTES_SLIDE):
            yield markup.text(parse_xml(link.target_part.blob))
        elif link.reltype.endswith("/comments"):  # PowerPoint has an old and a new kind.
            yield from (comment_text(None, markup.text(one)) for one in parse_xml(link.target_part.blob))


class _Slides(Markup):
    paragraphs, table, row, cells = (qn("a:p"),), qn("a:tbl"), qn("a:tr"), (qn("a:tc"),)
    texts, unseen = (qn("a:t"), qn("p:text")), (FALLBACK,)
    marks = {qn("a:br"): "\n"}  # noqa: RUF012

    def is_hidden(self, element: Any) -> bool:
        if element.tag not in (qn("p:sp"), qn("p:grpSp"), qn("p:graphicFrame")):
            return super().is_hidden(element)
        return any(one.get("hidden") in ("1", "true") for one in element.iterfind(_SHAPE_SETTINGS)) or any(
            one.get("type") == "sldNum" for one in element.iterfind(_PLACEHOLDER)
        )
