"""Where the words of a document are in its file. Extraction notes that as it parses, and every citation looks it up."""

from collections.abc import Sequence
from typing import NamedTuple

# The columns that say where something is, in the order in which an origin is made of them.
PLACE = "_record, _line, page, sheet, line_is, member"
# The columns that tell the copies of a document apart.
COPY = ("_record", "_line", "member", "part")


class Place(NamedTuple):
    """Where a stretch of one of a document's properties is written. It runs from `start` to the next place's."""

    # Empty for the document as a whole. For someone in a mail's header, the header and then the address or the name.
    property: str
    start: int
    # From 1, which is the first line of the file or, in a mailbox, of the message.
    line: int
    # From 1; 0 in a file without pages.
    page: int = 0
    sheet: str = ""
    # Empty if the words can be read on that line. Otherwise what the line is, as `Origin.line_is` lists it.
    line_is: str = ""


def placed(copies: str, rows: str, by: Sequence[str] = COPY[:2]) -> str:
    """SQL for some rows, each with the `PLACE` of one character of a document.

    `copies` are the parsed batches. A row names a copy by `document` and the columns `by`, where `_line` is the one
    that its file or message starts on. It names the character by `property` and `start`. A property without places gets
    that of the whole document.
    """
    copy = ", ".join(by)
    places = f"""(select document, {copy}, in_zip, unnest(places, recursive := true) from (
        select id as document, {copy}, member as in_zip, places from {copies} where id in (select document from {rows})
        qualify row_number() over (partition by id, {copy} order by member, part) = 1))"""

    def same_copy(other: str) -> str:
        return " and ".join(f"{other}.{column} = asked.{column}" for column in ("document", *by))

    found = ", ".join(f"coalesce(own.{column}, whole.{column}) as {column}" for column in Place._fields[3:])
    return f"""(with places as materialized {places}
        select asked.* replace (asked._line + coalesce(own.line, whole.line) - 1 as _line), {found}
            {"" if "member" in by else ", whole.in_zip as member"}
        from {rows} asked
        asof left join places own on {same_copy("own")} and own.property = asked.property and asked.start >= own.start
        join places whole on {same_copy("whole")} and whole.property = '')"""
