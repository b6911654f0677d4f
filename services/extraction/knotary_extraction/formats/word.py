"""The text of a DOCX file, as it reads with its tracked changes accepted."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from knotary_extraction.document import UnreadableError, check_size

_MARGINS = (RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES, RELATIONSHIP_TYPE.HEADER, RELATIONSHIP_TYPE.FOOTER)
_MARKS = {qn("w:p"): "\n\n", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:tab"): "\t", qn("w:noBreakHyphen"): "-"}
# Deleted text, settings, and the second copy that Word keeps of each text box.
_UNSEEN = {
    *map(qn, ("w:del", "w:moveFrom", "w:pPr", "w:rPr")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_TEXT = qn("w:t")


def word_text(content: bytes) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), "unpacked, it is")
        document = docx.Document(io.BytesIO(content))
        margins = [link.target_part for link in document.part.rels.values() if link.reltype in _MARGINS]
        roots = [document.element.body, *(parse_xml(part.blob) for part in margins)]
        return "\n\n".join(dict.fromkeys(filter(None, ("".join(_pieces(root)).strip() for root in roots))))
    except (UnreadableError, MemoryError):
        raise
    except Exception:  # zipfile, zlib, lxml and python-docx each have errors of their own.
        raise UnreadableError("it is damaged, it needs a password, or it is not a DOCX file") from None


def _pieces(element: Any) -> Iterator[str]:
    for child in element:
        if child.tag not in _UNSEEN:
            yield (child.text or "") if child.tag == _TEXT else _MARKS.get(child.tag, "")
            yield from _pieces(child)
