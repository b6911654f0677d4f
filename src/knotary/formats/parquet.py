"""Parquet files. A row's line is its number, from 1, counting the rows that the screen has taken out."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from knotary.formats.file import File
from knotary.formats.json_children import PARENT, no_such_array
from knotary.formats.layout import Block, Layout, Opened, Wanted, check_width, require_key
from knotary.formats.native import marked, plain_numbers
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary.types import type_holding_arrow

_FAULTS = (OSError, pa.ArrowException, ValueError, TypeError, OverflowError)
# In the metadata of a screened file: the lines of the rows that are gone, as a JSON array.
GAPS = b"knotary.gaps"


def open_parquet(path: Path, file: File, _source: Source, wanted: Wanted) -> Opened:
    from pyarrow import parquet  # Slow to import.

    file.saved(path)
    try:
        stored = parquet.ParquetFile(path)
        schema = stored.schema_arrow
        if wanted.each:
            schema = _children(schema.empty_table(), pa.arange(0, 0), wanted.each, file)[0].schema
        fields = [(field.name, leaf) for field in schema for leaf in _leaves(field)]
    except _FAULTS as error:
        raise _damaged(file, error) from None
    check_width(file, None, len(fields))
    size = sum(stored.metadata.row_group(n).total_byte_size for n in range(stored.num_row_groups))
    file.check_expansion(path.stat().st_size, size)
    names = [leaf.name for _, leaf in fields]
    require_key(names, None, file, wanted)

    def read(positions: Collection[int]) -> Iterator[Block]:
        done, needed = 0, None if wanted.each else list(dict.fromkeys(fields[at][0] for at in positions))
        try:
            all_lines = lines_of(stored)
            for batch in stored.iter_batches(columns=needed):
                batch.validate(full=True)
                table, lines = _flat(pa.Table.from_batches([batch])), all_lines[done : done + len(batch)]
                if wanted.each:
                    table, lines = _children(table, lines, wanted.each, file)
                if len(lines):
                    yield Block(lines, {at: _texts(table[names[at]].chunk(0)) for at in positions})
                done += len(batch)
        except _FAULTS as error:
            raise _damaged(file, error) from None

    own = {position: kind for position, (_, leaf) in enumerate(fields) if (kind := _property_type(leaf.type))}
    return Opened(Layout("parquet", names, types=own), read)


def gaps_in(stored: Any) -> list[int]:
    return list(map(int, json.loads((stored.metadata.metadata or {}).get(GAPS, "[]"))))


def lines_of(stored: Any) -> pa.Array:
    """The line of each row of a ParquetFile."""
    gaps = gaps_in(stored)
    lines = pa.arange(1, stored.metadata.num_rows + len(gaps) + 1)
    return lines.filter(pc.invert(pc.is_in(lines, pa.array(gaps, pa.int64())))) if gaps else lines


def _flat(table: pa.Table) -> pa.Table:
    while any(map(types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _children(table: pa.Table, lines: pa.Array, each: str, file: File) -> tuple[pa.Table, pa.Array]:
    """A row for each struct in the list at a path, and the line of the row that holds it."""
    table = _flat(table)
    arrays = [one.name for one in table.schema if _holds_structs(one.type)]
    name = next((one for one in arrays if fold(f"{each}.").startswith(fold(f"{one}."))), None)
    if name is None:
        raise no_such_array(file, each, arrays)
    held = table[name].combine_chunks()
    parents, items = pc.list_parent_indices(held), pc.list_flatten(held)
    parents, items = parents.filter(items.is_valid()), items.drop_null()
    children, outer = pa.Table.from_struct_array(items), table.drop_columns(name).take(parents)
    for column, values in zip(outer.column_names, outer.columns, strict=True):
        children = children.append_column(PARENT + column, values)
    rest = ".".join(each.split(".")[name.count(".") + 1 :])
    return _children(children, lines.take(parents), rest, file) if rest else (_flat(children), lines.take(parents))


def _holds_structs(kind: pa.DataType) -> bool:
    return bool((types.is_list(kind) or types.is_large_list(kind)) and types.is_struct(kind.value_type))


def _damaged(file: File, error: Exception) -> Exception:
    return file.error(None, f"it cannot be read as Parquet: {str(error).splitlines()[0]}")


def _leaves(field: pa.Field) -> list[pa.Field]:
    return [leaf for part in field.flatten() for leaf in _leaves(part)] if types.is_struct(field.type) else [field]


def _property_type(kind: pa.DataType) -> str | None:
    if types.is_dictionary(kind):
        return _property_type(kind.value_type)
    return None if types.is_null(kind) else str(type_holding_arrow(kind))


def _texts(column: pa.Array) -> pa.Array:
    kind = column.type
    if types.is_dictionary(kind):
        return _texts(column.dictionary_decode())
    if type_holding_arrow(kind).item:
        column = column.cast(pa.list_(kind.value_type))
        items = pc.utf8_trim_whitespace(_texts(column.values))
        return _as_json(pa.ListArray.from_arrays(column.offsets, items, mask=column.is_null()))
    if types.is_nested(kind):
        return _as_json(column)
    if types.is_timestamp(kind):
        # Arrow keeps a time that has a zone in UTC.
        text = column.cast(pa.timestamp(kind.unit)).cast(pa.string())
        text = pc.replace_substring_regex(text, r"(\.\d*[1-9])0+$|\.0+$", r"\1")
        return marked(pc.binary_join_element_wise(text, "Z", "") if kind.tz else text)
    if types.is_floating(kind):
        return marked(plain_numbers(column.cast(pa.string())))
    if types.is_integer(kind) or types.is_decimal(kind) or types.is_date(kind):
        return marked(column.cast(pa.string()))
    if isinstance(kind, pa.BaseExtensionType) or types.is_duration(kind) or "binary" in str(kind):
        column = pa.array([None if one is None else _as_text(one) for one in column.to_pylist()], pa.string())
    return pc.utf8_trim_whitespace(column.cast(pa.string()))


def _as_text(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _as_json(column: pa.Array) -> pa.Array:
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True, default=_as_text).encode
    return pa.array([None if one is None else encode(one) for one in column.to_pylist()], pa.string())
