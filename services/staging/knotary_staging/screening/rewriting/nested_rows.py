"""Applies a cut to one row of JSON or Parquet, held as dicts and lists, and to the rows in its arrays."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from knotary.formats.json_children import PARENT, child_items
from knotary.model.names import fold
from knotary_staging.screening.cut import PLACEHOLDER, Cell, Change, Cut, without

REMOVED = object()
# The field in which an object's outline says where that object is.
_PLACE = "\0"

folded = lru_cache(maxsize=4096)(fold)


class _Slot(NamedTuple):
    """Where a value is."""

    holder: Any
    key: str | int

    def get(self) -> Any:
        return self.holder[self.key]

    def set(self, value: Any) -> None:
        self.holder[self.key] = value


def apply_to_line(cut: Cut, line: int, rows: list[Any], shown: Callable[[Any], str]) -> list[Any]:
    """The outermost rows that start on one line, as they are left. One that goes is REMOVED."""
    changes = cut.changes.get(line, [])
    outlines = [(line, _outline(_Slot(rows, number))) for number in range(len(rows))]
    arrays = {change.each for change in changes} | ({None, *cut.arrays} if line in cut.unread else set())
    found = {each: [row for _, row, *_ in child_items(outlines, each, cut.file, partial=True)] for each in arrays}
    objects = {each: [row for row in held if type(row) is dict] for each, held in found.items()}
    leaving: dict[tuple[int, str | int], _Slot] = {}
    edits = []
    for change in changes:
        row = objects[change.each][change.ordinal]
        fields = [(cell, slot) for cell in change.cells for slot in _fields_of(row, cell)]
        top = next(slot for name, slot in row.items() if name.endswith(_PLACE) and slot.holder is rows)
        gone = _rows_leaving(cut, change, row, fields, top)
        leaving |= {(id(slot.holder), slot.key): slot for slot in gone}
        # A row that goes may have its key from the row around it, which stays.
        edits += [(top, cell, slot) for cell, slot in fields if not gone or cell.column.startswith(PARENT)]
    for slot in leaving.values():
        cut.took_row(line, shown(slot.get()))
    for slot in leaving.values():
        slot.set(REMOVED)
    for top, cell, slot in edits:
        if slot.get() is not None and top.get() is not REMOVED:
            cut.took_cell(line, cell, shown(slot.get()))
            slot.set(without(cell, slot.get()))
    for stray in (row for held in found.values() for row in held if line in cut.unread):
        for slot in _slots_in(stray) if type(stray) is not dict else ():
            if slot.get() is not REMOVED:
                slot.set(PLACEHOLDER if cut.took_unread(line, shown(slot.get())) else REMOVED)
    return [row if row is REMOVED else _pruned(row) for row in rows]


def fields_at(value: Any, path: Sequence[str]) -> Iterator[_Slot]:
    """The fields at a dotted path, in every item of the arrays on the way. A field's own name may have dots."""
    if type(value) is list:
        for item in value:
            yield from fields_at(item, path)
    elif type(value) is dict:
        for name, held in value.items():
            rest = path_after(name, path)
            if rest is not None:
                yield from fields_at(held, rest) if rest else [_Slot(value, name)]


def path_after(name: str, path: Sequence[str]) -> Sequence[str] | None:
    """What is left of a path after a field, or None if the field is neither on that path nor under it."""
    steps = name.split(".")
    shared = min(len(steps), len(path))
    return path[shared:] if folded(".".join(steps[:shared])) == folded(".".join(path[:shared])) else None


def _outline(slot: _Slot) -> Any:
    """A copy of a value in which every object and scalar says where it came from."""
    value = slot.get()
    if type(value) is dict:
        return {name: _outline(_Slot(value, name)) for name in value} | {_PLACE: slot}
    if type(value) is list:
        return [_outline(_Slot(value, number)) for number in range(len(value))]
    return None if value is None else slot


def _slots_in(outline: Any) -> Iterator[_Slot]:
    if type(outline) is list:
        for item in outline:
            yield from _slots_in(item)
    elif outline is not None:
        yield outline[_PLACE] if type(outline) is dict else outline


def _fields_of(row: dict[str, Any], cell: Cell) -> list[_Slot]:
    """The fields behind a column: the row's own, or those of a row around it."""
    prefix, name = "", cell.column
    while not (fields := list(fields_at(row[prefix + _PLACE].get(), name.split(".")))):
        if not (name.startswith(PARENT) and PARENT + prefix + _PLACE in row):
            break
        prefix, name = PARENT + prefix, name.removeprefix(PARENT)
    return fields


def _rows_leaving(
    cut: Cut, change: Change, row: dict[str, Any], fields: Sequence[tuple[Cell, _Slot]], top: _Slot
) -> list[_Slot]:
    """The row itself or, if the value is the key of the outermost row or its name in an object, that one."""
    is_its_key = any(slot.holder is top.get() and folded(str(slot.key)) in cut.keys for _, slot in fields)
    if is_its_key or any(cell.column.replace(PARENT, "") == cut.source.keyed_by for cell in change.cells):
        return [top]
    return [row[_PLACE]] if change.removes_row or not fields else []


def _pruned(value: Any) -> Any:
    if type(value) is dict:
        return {name: _pruned(held) for name, held in value.items()}
    if type(value) is list:
        return [_pruned(item) for item in value if item is not REMOVED]
    return None if value is REMOVED else value
