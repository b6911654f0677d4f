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
    name, now = origin.file or origin.source, origin.latest
    then = place_within(origin.member, origin.sheet, origin.page, origin.line, origin.line_is)
    if now.record in (0, origin.record):
        return _listed(name, then)
    today = place_within(origin.member, now.sheet or origin.sheet, now.page or origin.page, now.line, origin.line_is)
    first = _listed(name if now.file else "", then) or "its start"
    return f"{_listed(now.file or name, today)} (record {now.record}; first at {first})"


def place_within(member: str, sheet: str, page: int, line: int, line_is: str) -> str:
    """A place in a file, without the file's name. It is empty for a whole file that has no lines."""
    wording = _LINES.get(line_is, "row {}" if sheet else "line {}")
    at_line, in_sheet = wording.format(line) if line else "", f"sheet {sheet}" if sheet else ""
    # A row is in a sheet, but the sheet of an attachment is in its part.
    inner = [at_line, in_sheet] if line_is else [in_sheet, at_line]
    return _listed(member, *inner, f"page {page}" if page else "")


def _listed(*parts: str) -> str:
    return ", ".join(filter(None, parts))
