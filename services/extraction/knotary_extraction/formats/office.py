"""What DOCX, PPTX and ODT share: each is a zip of XML, whose text is in paragraphs and tables."""

import io
import re
import zipfile
from collections.abc import Collection, Container, Iterable, Mapping
from typing import Any, ClassVar

from knotary_extraction.document import UnreadableError, check_length, check_size
from knotary_extraction.formats.archives import check_method
from knotary_extraction.formats.tables import table_text

# Word and PowerPoint keep a second copy of a text box or formula here, for older programs.
FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")


def checked_package(content: bytes) -> io.BytesIO:
    """An office file that is safe to parse. One in the Strict dialect gets the usual names, which libraries know."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(checked := io.BytesIO(), "w") as copy:
        check_size(sum(member.file_size for member in archive.infolist()), "unpacked, it is")
        for member in archive.infolist():
            check_method(member)
            part = archive.read(member)
            if member.filename.lower().endswith((".xml", ".rels")):
                if b"<!ENTITY" in part:
                    raise UnreadableError("its XML defines entities, which could unfold into any amount of text")
                part = _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", part)
            copy.writestr(member.filename, part)
    return checked


class Markup:
    """Reads the text of a format's XML. A subclass gives that format's names."""

    paragraphs: ClassVar[Collection[str]]
    table: ClassVar[str]
    row: ClassVar[str]
    cells: ClassVar[Collection[str]]
    # The elements whose own text is the document's.
    texts: ClassVar[Container[str]]
    # The text that an empty element stands for.
    marks: ClassVar[Mapping[str, str]]
    unseen: ClassVar[Collection[str]]

    def __init__(self) -> None:
        self._repeated = 0

    def text(self, element: Any) -> str:
        return re.sub(r"\n{3,}", "\n\n", self._inside(element)).strip()

    def is_hidden(self, element: Any) -> bool:
        return element.tag in self.unseen

    def mark(self, element: Any) -> str:
        return self.marks.get(element.tag, "")

    def row_cells(self, row: Any) -> list[str]:
        """The text in each column of a row."""
        return [self.text(cell) for cell in self.within(row, self.cells)]

    def table_rows(self, table: Any) -> list[list[str]]:
        return [self.row_cells(row) for row in self.within(table, [self.row])]

    def within(self, element: Any, tags: Collection[str]) -> Iterable[Any]:
        """The outermost elements of some kinds, however they are wrapped."""
        for child in element:
            if not self.is_hidden(child):
                yield from [child] if child.tag in tags else self.within(child, tags)

    def times(self, written: str | None, characters: int) -> int:
        """A count of repeats. A few bytes can ask for billions, so what they would add counts against the limit."""
        count = max(int(written or 1), 0)
        self._repeated += max(count - 1, 0) * characters
        check_length(self._repeated)
        return count

    def _inside(self, element: Any) -> str:
        has_text = element.tag in self.texts
        pieces = [self.own_text(element.text) if has_text else ""]
        for child in element:
            if self.is_hidden(child):
                pass
            elif child.tag == self.table:
                pieces.append(f"\n\n{table_text(self.table_rows(child))}\n\n")
            elif child.tag in self.paragraphs:
                pieces.append(f"\n\n{self._inside(child)}\n\n")
            else:
                pieces.append(self.mark(child) + self._inside(child))
            pieces.append(self.own_text(child.tail) if has_text else "")
        return "".join(pieces)

    def own_text(self, text: str | None) -> str:
        return text or ""


def comment_text(author: str | None, text: str) -> str:
    """A comment in the margin, marked so that it does not pass for the document's own words."""
    return text and (f"Comment by {author}: {text}" if author else f"Comment: {text}")
