"""The lines that a page of a PDF shows, each as cells: runs of words that wide gaps set apart."""

import ctypes
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium  # type: ignore[import-untyped]

# PDFium puts this in place of a hyphen that ends a line, and joins the lines.
LINE_END_HYPHEN = "\ufffe"
# As a share of the height of the letters. The widest space of justified text is less.
_GAP = 0.9
_SMALLEST_POINTS = 1
_LIST_MARK = re.compile(r"[^\w$€£]|o|\(?(?:\w|[ivx]+|[\d.]+)[.)]")


class Cell(NamedTuple):
    left: float
    right: float
    text: str


class _Box(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float


def lines_of(page: Any, layer: Any) -> Iterator[list[Cell]]:
    cells: list[Cell] = []
    before = None
    for word, box, starts_line in _words(page, layer):
        # PDFium may also end a line between two cells of a row.
        is_beside = before and box.left > before.right and before.bottom < (box.bottom + box.top) / 2 < before.top
        if cells and starts_line and not is_beside:
            yield cells
            cells = []
        is_list = len(cells) == 1 and _LIST_MARK.fullmatch(cells[0].text)
        if cells and (is_list or box.left - cells[-1].right < _GAP * (box.top - box.bottom)):
            cell = cells.pop()
            cells.append(Cell(min(cell.left, box.left), max(cell.right, box.right), f"{cell.text} {word}"))
        else:
            cells.append(Cell(box.left, box.right, word))
        before = box
    if cells:
        yield cells


def _words(page: Any, layer: Any) -> Iterator[tuple[str, _Box, bool]]:
    """Each word that can be seen, its place, and whether it is the first of a line."""
    shown, start = _Shown(page, layer), 0
    for line in layer.get_text_range().replace("\x02", LINE_END_HYPHEN).split("\r\n"):
        is_first = True
        for word in line.split(" "):
            # PDFium counts a character beyond U+FFFF as two.
            length = len(word.encode("utf-16-le", "surrogatepass")) // 2
            if word and (box := shown.box(start, start + length - 1)):
                yield word, box, is_first
                is_first = False
            start += length + 1
        start += 1


class _Shown:
    def __init__(self, page: Any, layer: Any) -> None:
        self._layer, self._page_box = layer.raw, page.get_bbox()
        self._kinds = {one.type for one in page.get_objects()}

    def box(self, first: int, last: int) -> _Box | None:
        """Where a word stands, given its first and last letter. None if nobody can see it."""
        letters = [pdfium.FPDFText_GetCharIndexFromTextIndex(self._layer, index) for index in (first, last)]
        start, end = pdfium.FS_RECTF(), pdfium.FS_RECTF()
        if not all(
            pdfium.FPDFText_GetLooseCharBox(self._layer, *one) for one in zip(letters, (start, end), strict=True)
        ):
            return _Box(0, 0, 0, 1)
        left, bottom, right, top = self._page_box
        is_outside = start.right < left or start.left > right or start.top < bottom or start.bottom > top
        height = start.top - start.bottom
        if is_outside or 0 < max(height, start.right - start.left) < _SMALLEST_POINTS or self._is_unpainted(letters[0]):
            return None
        return _Box(min(start.left, end.left), max(start.right, end.right), start.bottom, start.top)

    def _is_unpainted(self, letter: int) -> bool:
        # The text that OCR found is laid, invisible, over the picture of its page.
        if pdfium.FPDF_PAGEOBJ_IMAGE in self._kinds:
            return False
        mode = pdfium.FPDFTextObj_GetTextRenderMode(pdfium.FPDFText_GetTextObject(self._layer, letter))
        if mode != pdfium.FPDF_TEXTRENDERMODE_FILL:
            return bool(mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE)
        # White letters may stand on anything that is drawn.
        if not self._kinds.isdisjoint([pdfium.FPDF_PAGEOBJ_PATH, pdfium.FPDF_PAGEOBJ_SHADING]):
            return False
        colour = [ctypes.c_uint() for _ in "RGBA"]
        return bool(pdfium.FPDFText_GetFillColor(self._layer, letter, *colour)) and all(
            part.value == 255 for part in colour[:3]
        )
