"""The text layer of a PDF."""

from contextlib import closing

import pypdfium2  # type: ignore[import-untyped]

from knotary_extraction.document import UnreadableError, check_length

_MAX_PAGES = 10_000
# PDFium puts one of these in place of a hyphen that ends a line.
_LINE_END_HYPHENS = str.maketrans("", "", "\ufffe\x02")


def pdf_text(content: bytes) -> str:
    pages, length = [], 0
    try:
        with closing(pypdfium2.PdfDocument(content)) as pdf:
            if len(pdf) > _MAX_PAGES:
                raise UnreadableError(f"it has more than {_MAX_PAGES:,} pages")
            for page in pdf:
                with closing(page), closing(page.get_textpage()) as layer:
                    pages.append(layer.get_text_range())
                check_length(length := length + len(pages[-1]))
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise UnreadableError("it needs a password" if locked else "it is damaged, or it is not a PDF") from None
    text = "\n\n".join(pages).replace("\r\n", "\n").translate(_LINE_END_HYPHENS).strip()
    if not text:
        raise UnreadableError("the PDF has no text layer. Run OCR on it first")
    return text
