"""JSON and JSON Lines. A row that changes is written anew on its first line, and its other lines are left blank."""

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from knotary.formats.file import File
from knotary.formats.json_items import Document, Item, line_items
from knotary.formats.layout import BadRow
from knotary.formats.text import Text
from knotary_staging.screening.cut import PLACEHOLDER, Cut
from knotary_staging.screening.rewriting.nested_rows import REMOVED, apply_to_line, fields_at
from knotary_staging.screening.rewriting.text_files import open_text

_COMMA_AFTER = re.compile(r"\s*,")
_quote = json.JSONEncoder(ensure_ascii=False).encode


def rewrite_json_lines(file: File, cut: Cut, scratch: Path, left: Path) -> None:
    text, rows, written = Text(scratch, file, cut.source), _Rows(cut), 0
    with text.open(newline="") as lines, open_text(left, cut.source) as out:
        for item in (one for one in line_items(text, file) if cut.dropped or one[0] in cut.lines):
            line = item[0]
            out.writelines(itertools.islice(lines, line - written - 1))
            old, written = next(lines), line
            if isinstance(item, BadRow):
                new = PLACEHOLDER if line not in cut.unread or cut.took_unread(line, item.text) else ""
            else:
                [row] = rows.left_of(line, [item[1]])
                new = "" if row is REMOVED else _as_json(row)
            out.write(new + ("\r\n" if "\r" in old else "\n"))
        out.writelines(lines)
    rows.check_dropped()


def rewrite_json(file: File, cut: Cut, scratch: Path, left: Path) -> None:
    document, rows = _Spans(Text(scratch, file, cut.source), file, cut), _Rows(cut)
    text, pieces, copied = document.text, list[str](), 0
    for line, on_line in itertools.groupby(document.spans(cut.source.at), lambda span: span.line):
        if not (cut.dropped or line in cut.lines):
            continue
        spans = list(on_line)
        for span, row in zip(spans, rows.left_of(line, [span.row for span in spans]), strict=True):
            if row is REMOVED and span.name_start is not None:
                copied = _leave_out_member(text, span.name_start, span.end, copied, pieces)
            else:
                new = "null" if row is REMOVED else _as_json(row)
                pieces += [text[copied : span.start], new, "\n" * text.count("\n", span.start, span.end)]
                copied = span.end
    rows.check_dropped()
    with open_text(left, cut.source) as out:
        out.writelines([*pieces, text[copied:]])


def _leave_out_member(text: str, start: int, end: int, copied: int, pieces: list[str]) -> int:
    """Adds the text up to a member of an object, and passes it and one comma. Returns where that ends."""
    pieces.append(text[copied:start])
    if comma := _COMMA_AFTER.match(text, end):
        end = comma.end()
    else:
        at = max(number for number, piece in enumerate(pieces) if piece.strip())
        before = pieces[at].rstrip()
        # An object without members would be read as a row, so it becomes an empty array.
        emptied = before.endswith("{")
        pieces[at] = before[:-1] + ("[]" if emptied else "") + pieces[at][len(before) :]
        end = text.index("}", end) + 1 if emptied else end
    pieces.append("\n" * text.count("\n", start, end))
    return end


class _Span(NamedTuple):
    line: int
    row: Any
    start: int
    end: int
    # If the row is the value of an object's field: where the name of that starts.
    name_start: int | None


class _Spans(Document):
    """The build's reader, which here also says where in the text each row is."""

    def __init__(self, content: Text, file: File, cut: Cut) -> None:
        super().__init__(content, file, cut.source.keyed_by, () if cut.wanted.each else cut.wanted.required)
        self.text = self._text
        # Where the latest field's name starts, and the colon after it ends.
        self._name = (0, -1)
        self._name_start = self._rows_start = 0

    def spans(self, at: str | None) -> Iterator[_Span]:
        return (self._span for _ in self.items(at))

    def _rows(self) -> Iterator[Item]:
        self._rows_start = self._at
        return super()._rows()

    def _fields(self) -> Iterator[str]:
        for name in super()._fields():
            self._name = (self._name_start, self._at)
            yield name

    def _members(self, closing: str) -> Iterator[None]:
        for _ in super()._members(closing):
            self._name_start = self._at
            yield

    def _item(self) -> Item:
        is_named = self._at == self._name[1] and self._at > self._rows_start
        self._next()
        start = self._at
        line, row = super()._item()
        self._span = _Span(line, row, start, self._at, self._name[0] if is_named else None)
        return line, row


class _Rows:
    def __init__(self, cut: Cut) -> None:
        self._cut, self._paths = cut, {name: name.split(".") for name in cut.dropped}
        self._unseen, self._has_rows = set(cut.dropped), False

    def left_of(self, line: int, rows: list[Any]) -> list[Any]:
        self._has_rows = self._has_rows or any(type(row) is dict for row in rows)
        dropped = [(name, list(fields_at(rows, path))) for name, path in self._paths.items()]
        self._unseen -= {name for name, fields in dropped if fields}
        for slot in (slot for _, fields in dropped for slot in fields):
            slot.set(None)
        return apply_to_line(self._cut, line, rows, _as_json) if line in self._cut.lines else rows

    def check_dropped(self) -> None:
        if self._unseen and self._has_rows:
            raise self._cut.lacks(min(self._unseen), self._cut.layout.names)


def _as_json(value: Any) -> str:
    if type(value) is dict:
        return f"{{{', '.join(f'{_quote(name)}: {_as_json(held)}' for name, held in value.items())}}}"
    if type(value) is list:
        return f"[{', '.join(map(_as_json, value))}]"
    return value.decode() if type(value) is bytes else _quote(value)
