"""Gives the rows of an entity without a `key` one: a hash of the row's values, and which of its equals it is."""

from collections.abc import Sequence

import pyarrow as pa

from knotary.formats.file import File
from knotary.formats.file_names import bare_path
from knotary.model.names import ENGINE_KEY, fold
from knotary.tables.sql import commas, literal, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import Property
from knotary_staging.importing.recipe import Recipe
from knotary_staging.readers.tables import Cells

ROW_KEY = Property(name=ENGINE_KEY, type="text")
_HASH_DIGITS = 32


def with_row_keys(bench: Workbench, table: str, cells: Cells, properties: Sequence[Property], recipe: Recipe) -> str:
    """A temporary table of the rows with their `_key`."""
    if clashing := [one.name for one in properties if fold(one.name) == fold(ENGINE_KEY)]:
        problem = f"without a `key`, an entity cannot have a column {clashing[0]}. Make it the key, or rename it."
        raise cells.first_file.error(None, problem)
    origins = [file_in_keys(file, recipe) for file in cells.files.values()]
    files = bench.append(None, pa.table({"_order": list(cells.files), "_file": origins}))
    only_first = "where _ordinal = 1" if recipe.rules.distinct or recipe.rules.duplicates else ""
    numbered = bench.temporary(f"""select *, row_number() over (partition by _order, _hash order by _line) as _ordinal
        from (select *, {hash_of_values(properties)} as _hash from {table})""")
    cells.evidence.add_rows(bench, f"from {numbered} semi join (from {numbered} where _ordinal = 2) using (_hash)")
    keyed = bench.temporary(f"""
        select _order, _line, {commas(value(one.name) for one in properties)},
            _hash || '-' || _ordinal || if(_file = '', '', '-' || left(sha256(_file), 12)) as {value(ENGINE_KEY)}
        from {numbered} join {files} using (_order) {only_first} order by _order, _line, _hash, _ordinal""")
    bench.drop(numbered)
    return keyed


def hash_of_values(properties: Sequence[Property]) -> str:
    """SQL for the hash that a row's key starts with."""
    # Nulls are left out, so that a new column changes the keys only of the rows that fill it.
    values = (
        f"{literal(f'{len(name)}:{name}')} || length({value(name)}::varchar) || ':' || {value(name)}::varchar"
        for name in sorted(fold(one.name) for one in properties)
    )
    return f"left(sha256(concat_ws(' ', {commas(values) or literal('')})), {_HASH_DIGITS})"


def keys_listed(staged: str, listed: str, key: Sequence[str]) -> str:
    """The keys that a list of rows to delete names. Without a `key`, it names every staged row with the same values."""
    if list(key) != [ENGINE_KEY]:
        return listed
    old, new = (f"left({side}.{value(ENGINE_KEY)}, {_HASH_DIGITS})" for side in ("old", "new"))
    return f"(select {value(ENGINE_KEY)} from {staged} old semi join {listed} new on {old} = {new})"


def file_in_keys(file: File, recipe: Recipe) -> str:
    """What tells a file's rows from equal ones in other files. It is empty if they count as the same rows."""
    if recipe.source.push:
        return f"record {file.record}"
    name = bare_path(file.path)
    return f"file {recipe.names_in_keys.get(name, name)}" if recipe.rules.overlap == "keep" else ""
