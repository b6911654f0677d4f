"""The reader of each format other than mail. Most are slow to import, so each is imported when it is first needed."""

import importlib
import re
from collections.abc import Callable, Iterator

from knotary.tables.places import Place
from knotary_extraction.document import UnreadableError, storable
from knotary_extraction.formats.content import Content, Section, content_of, first_title
from knotary_extraction.formats.files import Raw
from knotary_extraction.formats.html_text import html_encoding, read_html
from knotary_extraction.formats.places import lines_of, places_of, title_places, without_markup

# For each format that is not text, its module in this folder and the function there.
_BINARY = {
    "pdf": ("pdf", "read_pdf"),
    "docx": ("word", "read_word"),
    "pptx": ("slides", "read_slides"),
    "odt": ("open_document", "read_open_document"),
    "rtf": ("rich_text", "read_rich_text"),
    "xlsx": ("workbook", "read_workbook"),
}
_FRONT_MATTER = re.compile(r"---\r?\n(.{0,5000}?)\n---\s", re.DOTALL)
_STATED_TITLE = re.compile(r"""^title: *["']?(.*[^\s"'])""", re.MULTILINE)
_CODE = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]+(.*)|^(\w.*)\n(?:=+|--+)[ \r]*$", re.MULTILINE)

Decode = Callable[[bytes, str], str]


def read_content(raw: Raw, decode: Decode) -> Content:
    if raw.format in _BINARY:
        module, function = _BINARY[raw.format]
        read: Callable[[bytes], Content] = getattr(importlib.import_module(f"{__package__}.{module}"), function)
        return read(raw.content)
    if raw.format == "html":
        page = read_html(_source_text(raw, decode))
        return content_of([Section(page.text)], page.title)
    # The text stays as it is, so that its lines are those of the file.
    text = storable(text_of(raw, decode))
    return Content([Section(text)], _markdown_title(text) if raw.format == "markdown" else None)


def content_places(raw: Raw, decode: Decode, content: Content) -> list[Place]:
    """Where the text and the title that were read from a file are in it."""
    if raw.format in _BINARY:
        lines = []
        places = [place for start, one in content.starts() for place in _section_places(start, one)]
    else:
        lines = list(lines_of(_source_text(raw, decode)))
        places = places_of(content.text, without_markup(lines) if raw.format == "html" else lines)
    return places + title_places(content.title, content.text, places, lines)


def _section_places(start: int, section: Section) -> Iterator[Place]:
    yield Place("text", start, 1, section.page or 0, section.sheet or "", "file")
    if section.rows:
        line_starts = [0, *(found.end() for found in re.finditer("\n", section.text))]
        for at, row in zip(line_starts[-len(section.rows) :], section.rows, strict=True):
            yield Place("text", start + at, row, sheet=section.sheet or "")


def _source_text(raw: Raw, decode: Decode) -> str:
    is_html = raw.format == "html"
    return text_of(raw._replace(encoding=html_encoding(raw.content, raw.encoding)) if is_html else raw, decode)


def text_of(raw: Raw, decode: Decode) -> str:
    text = decode(raw.content, raw.encoding)
    if "\0" in text:
        raise UnreadableError("it holds NUL bytes, so it is not text")
    return text


def _markdown_title(text: str) -> str | None:
    front = _FRONT_MATTER.match(text)
    stated = front and _STATED_TITLE.search(front[1])
    heading = _HEADING.search(_CODE.sub("", text[front.end() if front else 0 :]))
    return first_title(heading and (heading[1] or heading[2] or "").rstrip("# \r"), stated and stated[1])
