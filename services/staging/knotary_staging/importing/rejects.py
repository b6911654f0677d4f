"""Holds an import's bad rows to its allowance, and keeps them where people can look at them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from knotary.errors import BadInputError, quoted
from knotary.formats.file import UnreadableFileError
from knotary.pipeline.steps import Step
from knotary.tables.sql import commas, literal
from knotary.tables.workbench import Workbench
from knotary.v1.record_pb2 import RecordKind
from knotary.v1.state_pb2 import Table
from knotary_staging.importing.typed_rows import Rows


class RefusedFile(NamedTuple):
    """A whole file that was set aside. Among the rejects it has the line 0."""

    record: int
    source: str
    path: str
    reason: str


def check_rejects(bench: Workbench, parts: Sequence[Rows], allowed: int) -> int:
    """Counts the bad rows, and raises if there are more than are allowed."""
    tables = [f"select _order, _line, _fault, _text, _aligned from {one.rejected}" for one in parts if one.rejected]
    bad = f"({' union all '.join(tables)})"
    count = bench.count(bad) if tables else 0
    if count > allowed:
        [(order, line, reason, text, aligned)] = bench.rows(f"from {bad} order by all limit 1")
        file = next(part.files[order] for part in parts if order in part.files)
        # No one can look up a line of a database, of Parquet, or of JSON that has only one.
        reason += f" The row is {quoted(text, 200)}." if aligned and text not in reason else ""
        if allowed:
            raise file.error(line, f"{reason} In all, {count:,} rows are bad, and `max_rejects` allows {allowed:,}.")
        # With no good row, the fault is the model's or the whole file's, and setting rows aside is no cure.
        refuse = file.bad_row if any(bench.count(part.table) for part in parts) else file.error
        raise refuse(line, reason + (f" In all, {count:,} rows are bad." if count > 1 else ""))
    return count


def with_rejects(
    bench: Workbench, kept: Table, label: str, parts: Sequence[Rows], refused: Sequence[RefusedFile], *, replacing: bool
) -> Table:
    """An entity's table of rejects, with those of one import added, or put in place of its earlier ones."""
    selects = [
        f"""select {one.record}::bigint as _record, 0::bigint as _line, {literal(one.source)} as source,
            {literal(one.path)} as path, {literal(one.reason)} as reason, '' as text, {literal(label)} as import_id"""
        for one in refused
    ]
    for part in (one for one in parts if one.rejected):
        faulty = {order: part.files[order] for (order,) in bench.rows(f"select distinct _order from {part.rejected}")}
        files = commas(
            f"({order}, {file.record}, {literal(file.source)}, {literal(file.path)})" for order, file in faulty.items()
        )
        selects.append(f"""
            select _record::bigint as _record, _line, source, path, _fault as reason, _text as text,
                {literal(label)} as import_id
            from {part.rejected} join (values {files}) files(_order, _record, source, path) using (_order)""")
    if not (selects or (kept.rows and replacing)):
        return kept
    if kept.rows:
        selects.append(f"from {bench.scan(kept)}" + (f" where import_id <> {literal(label)}" if replacing else ""))
    return bench.save(f"from ({' union all by name '.join(selects)}) order by all")


@contextmanager
def advising_on_batches(step: Step) -> Iterator[None]:
    """Says how to withdraw a batch that cannot be read. It cannot be corrected, and would stop every build."""
    try:
        yield
    except UnreadableFileError as error:
        if step.records.entry(error.record).envelope.kind != RecordKind.RECORD_KIND_BATCH:
            raise
        advice = f"That is the pushed batch in record {error.record}. `knotary retract {error.record}` withdraws it."
        raise BadInputError(f"{error}\n{advice}") from None
