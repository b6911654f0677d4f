"""Parquet. The file is written anew, statistics and all, and notes the lines of the rows that are gone."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from knotary.formats.file import File
from knotary.formats.parquet import GAPS, gaps_in, lines_of
from knotary_staging.screening.cut import Cut
from knotary_staging.screening.rewriting.nested_rows import REMOVED, apply_to_line, path_after


def rewrite_parquet(file: File, cut: Cut, scratch: Path, left: Path) -> None:
    from pyarrow import parquet  # Slow to import.

    stored = parquet.ParquetFile(file.saved(scratch))
    lines, gaps, done = lines_of(stored), gaps_in(stored), 0
    changing = pa.array(sorted(cut.lines), pa.int64())
    try:
        schema = pa.schema(_nullable(pa.struct(stored.schema_arrow)).fields)
        for name in cut.dropped:
            if not _has(pa.struct(schema), name.split(".")):
                raise cut.lacks(name, cut.layout.names)
        with parquet.ParquetWriter(left, schema, compression="zstd") as out:
            for batch in stored.iter_batches():
                rows, its_lines = batch.cast(schema).to_struct_array(), lines[done : (done := done + len(batch))]
                for name in cut.dropped:
                    rows = _without(rows, name.split("."))
                whole, parts, copied = pa.RecordBatch.from_struct_array(rows), [], 0
                for at in pc.indices_nonzero(pc.is_in(its_lines, changing)).to_pylist():
                    row = _changed(cut, line := its_lines[at].as_py(), whole.slice(at, 1))
                    parts += [whole.slice(copied, at - copied), *([] if row is None else [row])]
                    gaps += [line] if row is None else []
                    copied = at + 1
                out.write_table(pa.Table.from_batches([*parts, whole.slice(copied)], schema))
            out.add_key_value_metadata({GAPS: json.dumps(sorted(gaps))})
    except pa.ArrowException as error:
        raise file.error(None, f"it cannot be screened, as Parquet cannot be written like it: {error}") from None


def _changed(cut: Cut, line: int, row: pa.RecordBatch) -> pa.RecordBatch | None:
    scalar = row.to_struct_array()[0]
    [after], before = apply_to_line(cut, line, [_opened(scalar)], _shown), _opened(scalar)
    if after is REMOVED:
        return None
    for position, field in enumerate(row.schema):
        if (value := after[field.name]) != before[field.name]:
            column = pa.nulls(1, field.type) if value is None else pa.array([value], field.type)
            row = row.set_column(position, field, column)
    return row


def _opened(scalar: pa.Scalar) -> Any:
    """A value as dicts and lists. Its leaves stay Arrow's, since Python has no exact equal for some."""
    if not scalar.is_valid:
        return None
    if types.is_struct(scalar.type):
        return {name: _opened(held) for name, held in scalar.items()}
    if _is_list(scalar.type):
        return [_opened(item) for item in scalar.values]
    return scalar.as_py() if types.is_string(scalar.type) or types.is_large_string(scalar.type) else scalar


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=_as_text)


def _as_text(scalar: pa.Scalar) -> str:
    # Python has no nanoseconds.
    return str(scalar.cast(pa.string()) if getattr(scalar.type, "unit", "") == "ns" else scalar)


def _is_list(kind: pa.DataType) -> bool:
    return bool(types.is_list(kind) or types.is_large_list(kind))


def _nullable(kind: pa.DataType) -> pa.DataType:
    if types.is_struct(kind):
        return pa.struct([(field.name, _nullable(field.type)) for field in kind])
    if _is_list(kind):
        return (pa.list_ if types.is_list(kind) else pa.large_list)(_nullable(kind.value_type))
    return kind


def _has(kind: pa.DataType, path: Sequence[str]) -> bool:
    if not path or _is_list(kind):
        return not path or _has(kind.value_type, path)
    fields = ((field, path_after(field.name, path)) for field in (kind if types.is_struct(kind) else ()))
    return any(rest is not None and _has(field.type, rest) for field, rest in fields)


def _without(values: pa.Array, path: Sequence[str]) -> pa.Array:
    """The values with nulls at a dotted path."""
    if not path:
        return pa.nulls(len(values), values.type)
    if not _has(values.type, path):
        return values
    if _is_list(values.type):
        return type(values).from_arrays(values.offsets, _without(values.values, path), mask=values.is_null())
    fields = list(values.type)
    children = [
        child if (rest := path_after(field.name, path)) is None else _without(child, rest)
        for field, child in zip(fields, values.flatten(), strict=True)
    ]
    return pa.StructArray.from_arrays(children, fields=fields, mask=values.is_null() if values.null_count else None)
