"""Where the words of a document are in its file. Extraction notes that as it parses, and every citation looks it up."""

from typing import NamedTuple


class Place(NamedTuple):
    """Where a stretch of one of a document's properties is written. It runs from `start` to the next place's."""

    property: str
    start: int
    # From 1, which is the first line of the file or, in a mailbox, of the message.
    line: int
    # From 1; 0 in a file without pages.
    page: int
    # Empty if the words can be read on that line. Otherwise what the line is, as `Origin.line_is` lists it.
    line_is: str


def placed(copies: str, rows: str) -> str:
    """SQL for some rows, each with the `_line`, `page` and `line_is` of one character of a document.

    `copies` are the parsed batches. A row names a copy by `document`, `_record` and the `_line` that its file or
    message starts on, and the character by `property` and `start`. A property without places gets the document's own,
    whose `property` is empty.
    """
    places = f"""(select document, _record, _line, unnest(places, recursive := true) from (
        select id as document, _record, _line, places from {copies}
        where id in (select document from {rows})
        qualify row_number() over (partition by id, _record, _line order by part) = 1))"""
    return f"""(with places as materialized {places}
        select asked.* replace (asked._line + coalesce(own.line, whole.line) - 1 as _line),
            coalesce(own.page, 0) as page, coalesce(own.line_is, whole.line_is) as line_is
        from {rows} asked
        asof left join places own on own.document = asked.document and own._record = asked._record
            and own._line = asked._line and own.property = asked.property and asked.start >= own.start
        join places whole on whole.document = asked.document and whole._record = asked._record
            and whole._line = asked._line and whole.property = '')"""
