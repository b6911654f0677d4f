"""Which properties a view's rows have. One that only hidden rows brought must not show, not even by its name."""

from collections.abc import Collection, Sequence

from knotary.model.names import fold
from knotary.tables.sql import commas, origin, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import Property, Table


def properties_of(
    bench: Workbench, rows: str, shown: Sequence[Property], files_read: Table, known: Collection[str]
) -> list[Property]:
    """Those of the shown properties that are `known` by folded name, that the rows fill, or that head a column."""
    if not (doubtful := [one for one in shown if fold(one.name) not in known]):
        return list(shown)
    [counts] = bench.rows(f"select {commas(f'count({value(one.name)})' for one in doubtful)} from {rows}")
    empty = {fold(one.name) for one, count in zip(doubtful, counts, strict=True) if not count}
    if empty and files_read.rows:
        empty -= _in_headers(bench, rows, shown, files_read)
    return [one for one in shown if fold(one.name) not in empty]


def _in_headers(bench: Workbench, rows: str, shown: Sequence[Property], files_read: Table) -> set[str]:
    """The columns that every file has, and those of each file that the rows cite. In JSON, only rows name columns."""
    files = bench.scan(files_read)
    records = commas(
        f"if({value(one.name)} is null, null, coalesce({origin(one.name)}.record, _record))" for one in shown
    )
    cited = f"""(select source, path from {files} file
        semi join (select distinct unnest([{records}]) as record from {rows})
        on record between file.first and file.last)"""
    columns = f"""(select unnest(list_distinct(properties)) as name, (source, path) in (from {cited}) as is_cited
        from {files} where format not in ('json', 'jsonl'))"""
    found = bench.rows(
        f"select name from {columns} group by name having bool_or(is_cited) or count(*) = {files_read.rows:d}"
    )
    return {name for (name,) in found}
