"""The objects of an array inside each row of JSON, as rows of their own."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from knotary.errors import suggest
from knotary.formats.file import File
from knotary.formats.json_items import Item
from knotary.formats.layout import BadRow
from knotary.model.names import fold

# Begins the name of a field that a row has from the row around it.
PARENT = "parent."


def child_items(
    items: Iterable[Item | BadRow], each: str | None, file: File, *, partial: bool
) -> Iterator[Item | BadRow]:
    """The rows that `each` names, on the line of the row that holds them. Without `each`, the items as they are.

    Unless the rows may be `partial`, as those of a pushed batch are, it is an error if none has that field.
    """
    if each is None:
        yield from items
        return
    found, fields = False, list[str]()
    for item in items:
        if isinstance(item, BadRow) or type(item[1]) is not dict:
            yield item
            continue
        line, row = item
        found, fields = found or _field_at(row, each.split(".")) is not None, fields or list(row)
        yield from ((line, child) for child in _children(row, each.split(".")))
    if fields and not (found or partial):
        raise no_such_array(file, each, fields)


def no_such_array(file: File, each: str, fields: Iterable[str]) -> Exception:
    return file.error(None, f"its rows have no array {each!r}, which the import's `each` names.{suggest(each, fields)}")


def _field_at(row: dict[str, Any], path: Sequence[str]) -> str | None:
    """The field that a path starts with, unless the row or the objects in that field lack a step of it."""
    for name, held in row.items():
        steps = name.count(".") + 1
        if fold(name) == fold(".".join(path[:steps])):
            inner = [one for one in _as_array(held) if type(one) is dict] if path[steps:] else []
            return name if not inner or any(_field_at(one, path[steps:]) for one in inner) else None
    return None


def _children(row: dict[str, Any], path: Sequence[str]) -> Iterator[Any]:
    """The items at a path. Each array on the way makes the fields outside it those of one more parent."""
    if (name := _field_at(row, path)) is None:
        return
    held, rest = row[name], path[name.count(".") + 1 :]
    outer = {field: value for field, value in row.items() if field != name}
    if rest and type(held) is dict:
        yield from _children(outer | {f"{name}.{field}": value for field, value in held.items()}, path)
        return
    inherited = {PARENT + field: value for field, value in outer.items()}
    for child in _as_array(held):
        if type(child) is not dict:
            yield child
        else:
            yield from _children(child | inherited, rest) if rest else [child | inherited]


def _as_array(value: Any) -> list[Any]:
    """Converters from XML write an array of one item as that item alone."""
    return value if type(value) is list else [value]
