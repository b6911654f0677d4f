"""The text layer of a PDF."""

import re
from collections.abc import Container
from contextlib import closing

import pypdfium2  # type: ignore[import-untyped]

from knotary_extraction.document import UnreadableError, check_length
from knotary_extraction.formats.content import Content, Section, content_of
from knotary_extraction.formats.pdf_lines import LINE_END_HYPHEN, lines_of
from knotary_extraction.formats.pdf_tables import page_text

_MAX_PAGES = 10_000
# What programs write where the author gave none.
_NO_TITLE = re.compile(r"(?i)\(anonymous\)|untitled(?: \w+)?|microsoft word - .*|powerpoint presentation")
_WORD = re.compile(rf"[\w{LINE_END_HYPHEN}-]+")


def read_pdf(content: bytes) -> Content:
    pages, length = [], 0
    try:
        with closing(pypdfium2.PdfDocument(content)) as pdf:
            if len(pdf) > _MAX_PAGES:
                raise UnreadableError(f"it has more than {_MAX_PAGES:,} pages")
            for page in pdf:
                with closing(page), closing(page.get_textpage()) as layer:
                    pages.append(page_text(list(lines_of(page, layer))))
                check_length(length := length + len(pages[-1]))
            title = _stated_title(pdf)
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise UnreadableError("it needs a password" if locked else "it is damaged, or it is not a PDF") from None
    words = {word.casefold() for page in pages for word in _WORD.findall(page)}
    read = content_of((Section(_rejoined(text, words), page) for page, text in enumerate(pages, 1)), title)
    if not read.sections:
        raise UnreadableError("the PDF has no text layer. Run OCR on it first")
    return read


def _stated_title(pdf: pypdfium2.PdfDocument) -> str | None:
    try:
        title = str(pdf.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return None
    return None if _NO_TITLE.fullmatch(title) else title


def _rejoined(text: str, words: Container[str]) -> str:
    """Joins the words that were broken at the end of a line."""

    def whole(word: re.Match[str]) -> str:
        joined, *rest = word[0].split(LINE_END_HYPHEN)
        for piece in rest:
            joined += f"-{piece}" if _has_own_hyphen(joined, piece, words) else piece
        return joined

    return _WORD.sub(whole, text) if LINE_END_HYPHEN in text else text


def _has_own_hyphen(before: str, after: str, words: Container[str]) -> bool:
    """Whether the hyphen at a break belongs to the word. How the document spells it elsewhere counts first."""
    hyphenated, closed = (f"{before}{hyphen}{after}".casefold() in words for hyphen in ("-", ""))
    if hyphenated != closed:
        return hyphenated
    # Typesetters break a word only between small letters, never after its first, and seldom if it has a hyphen already.
    return not (before[-1:].islower() and after[:1].islower()) or len(before) == 1 or "-" in before + after
