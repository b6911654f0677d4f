"""An origin's place, as people read it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from knotary.v1.trace_pb2 import Origin

_LINES = {
    "part": "the part at line {}",
    "file": "",
    "header": "the header at line {}",
    "encoded": "line {} (encoded)",
    "item": "the item at line {}",
    "row": "row {}",
}


def place_in_words(origin: "Origin") -> str:
    """The place in the file's latest version if that holds the value, since that is the file that people can open."""
    name, then, now = (
        origin.file or origin.source,
        _within(origin, origin.sheet, origin.page, origin.line),
        origin.latest,
    )
    if now.record in (0, origin.record):
        return ", ".join([name, *then])
    today = ", ".join([name, *_within(origin, now.sheet or origin.sheet, now.page or origin.page, now.line)])
    return f"{today} (record {now.record}; first at {', '.join(then) or 'its start'})"


def _within(origin: "Origin", sheet: str, page: int, line: int) -> list[str]:
    wording = _LINES.get(origin.line_is, "row {}" if sheet else "line {}")
    at_line, in_sheet = wording.format(line) if line else "", f"sheet {sheet}" if sheet else ""
    # A row is in a sheet, but the sheet of an attachment is in its part.
    inner = [at_line, in_sheet] if origin.line_is else [in_sheet, at_line]
    return list(filter(None, [origin.member, *inner, f"page {page}" if page else ""]))
