"""An origin's place, as people read it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from knotary.v1.trace_pb2 import Origin

_LINES = {
    "part": "the part at line {}",
    "file": "",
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
    wording = "row {}" if sheet else _LINES.get(origin.line_is, "line {}")
    parts = [f"sheet {sheet}" if sheet else "", wording.format(line) if line else "", f"page {page}" if page else ""]
    return list(filter(None, parts))
