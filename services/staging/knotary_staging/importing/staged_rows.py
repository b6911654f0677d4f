"""An entity's staged rows while its imports run, and how rows are written over them.

A row names the record and line that last changed it. A value has an origin of its own only where that differs.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from knotary.model.names import fold, value_column
from knotary.tables import arrow_writing
from knotary.tables.sql import commas, micros, origin, sql_type, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench, widened
from knotary.v1.record_pb2 import ImportMode
from knotary.v1.state_pb2 import ImportSummary, Property, RowChanges, Table
from knotary_staging.importing.typed_rows import Rows, filled_in


class StagedRows:
    def __init__(self, bench: Workbench, table: Table, key: Sequence[str]) -> None:
        self._bench, self._table, self.key = bench, table, list(key)
        self.properties = list(table.properties)
        self._rows, self._count = self._rows_of(table, self.properties), table.rows
        self._writes = 0
        # Tables of the keys that imports have removed.
        self.removed: list[str] = []
        # Once they are saved, if it is known without comparing the tables.
        self.changes: RowChanges | None = None
        # The keys that are to have a `_missing_since`, with that time, once an import has said which.
        self._missing: str | None = None
        # The rows as one file first gave them. Apart from their lines, they all have the same provenance.
        self._first_rows = ""

    @property
    def rows(self) -> str:
        return self._rows

    def widen(self, properties: Iterable[Property]) -> None:
        properties = list(properties)
        types = {fold(one.name): one.type for one in properties}
        if not self._count and any(types.get(fold(one.name), one.type) != one.type for one in self.properties):
            # With no rows, nothing holds a property to the type that its source once gave it.
            self.properties = [Property(name=p.name, type=types.get(fold(p.name), p.type)) for p in self.properties]
            self._rows, self._table = self._bench.entity_rows(Table(), self.properties), Table()
        known = {fold(one.name) for one in self.properties}
        wider = [*self.properties, *(one for one in properties if fold(one.name) not in known)]
        if len(wider) > len(self.properties):
            self._rows, self.properties = widened(self._rows, self.properties, wider), wider

    def merged(self, parts: Sequence[Rows], *, whole: bool) -> Rows:
        """One table to apply. If the parts are the `whole` of the rows, a value that none of them gives is null."""
        rows = parts[0]
        if len(parts) > 1:
            rows = filled_in(self._bench, parts, self.key, f"(from {self._rows} where {not whole})")
        has = {fold(one.name) for one in rows.properties}
        if not (lacking := [one for one in self.properties if whole and fold(one.name) not in has]):
            return rows
        nulls = [f"null::{sql_type(one.type)} as {value(one.name)}" for one in lacking]
        nulls += [f"null::{ORIGIN_TYPE} as {origin(one.name)}" for one in lacking if rows.has_origins]
        return replace(rows, table=f"(select *, {commas(nulls)} from {rows.table})", properties=self.properties)

    def apply(
        self, rows: Rows, mode: ImportMode.ValueType, fresh: Collection[int], time_micros: int, summary: ImportSummary
    ) -> int:
        """Writes rows over the staged ones, as the mode says, and counts them in the summary.

        `fresh` has the records that this import has not read before. Returns how many of the keys are staged.
        """
        incoming = self._incoming(rows, mode, fresh)
        arriving = self._bench.count(incoming)
        known, touched = 0, self._rows
        if self._count:
            # Most rows of an export are as they were. One join puts those aside, and the rest is small.
            compared = [] if mode == ImportMode.IMPORT_MODE_INSERT else rows.properties
            incoming = self._bench.temporary(
                f"select new.* from {incoming} new anti join {self._rows} old on {self._same_row(compared)}"
            )
            touched = self._bench.temporary(
                f"select old.* from {self._rows} old semi join {incoming} new on {self._same_key()}"
            )
            known = arriving - self._bench.count(incoming) + self._bench.count(touched)
        added = updated = 0
        writes = []
        if arriving > known and mode != ImportMode.IMPORT_MODE_UPDATE:
            added = arriving - known
            unknown = f"{incoming} new" + (f" anti join {touched} old on {self._same_key()}" if known else "")
            writes.append(
                f"select {self._added_columns(rows.properties, rows.has_origins, time_micros)} from {unknown}"
            )
        kept = f"from {self._rows}"
        if known and mode != ImportMode.IMPORT_MODE_INSERT:
            records = "old._records + new._records"
            changes = self._overwritten(touched, incoming, rows.properties, records, micros(time_micros))
            updated = self._bench.count(changes)
            summary.unchanged += known - updated
            if updated:
                kept = f"select old.* from {self._rows} old anti join {changes} new on {self._same_key()}"
                writes.append(f"from {changes}")
        summary.added += added
        summary.updated += updated
        if writes:
            alike = not (self._count or rows.has_origins) and len(rows.files) == 1
            self._replace(" union all ".join([kept, *writes] if self._count else writes), self._count + added)
            self._first_rows = self._rows if alike else ""
        return known + added

    def become(self, rows: str, time_micros: int) -> None:
        """Takes the values of a table that has every row, with its origins, `_records` and `_missing_since`."""
        on, count = self._same_key(), self._bench.count(rows)
        self._missing = f"(select {self._key_columns}, _missing_since from {rows} where _missing_since is not null)"
        changes = self._overwritten(self._rows, rows, self.properties, "old._records + 1", micros(time_micros))
        added = self._bench.temporary(f"""select {self._added_columns(self.properties, True, time_micros)}
            from {rows} new anti join {self._rows} old on {on}""")
        if count != self._count or self._bench.count(changes) or self._bench.count(added):
            staying = f"(select old.* from {self._rows} old semi join {rows} new on {on})"
            unchanged = f"select old.* from {staying} old anti join {changes} new on {on}"
            self._replace(f"{unchanged} union all from {changes} union all from {added}", count)

    def remove(self, keys: str) -> int:
        """Removes the rows that have some keys, and returns how many they were."""
        if not self._count:
            return 0
        doomed = self._bench.temporary(
            f"select {self._key_columns} from {self._rows} semi join {keys} using ({self._key_columns})"
        )
        if count := self._bench.count(doomed):
            self.removed.append(doomed)
            rest = f"select old.* from {self._rows} old anti join {doomed} new on {self._same_key()}"
            self._replace(rest, self._count - count)
        return count

    def mark_missing(self, present: str, absent: str | None, time_micros: int) -> None:
        """Takes `_missing_since` from the rows whose keys are present, and gives it to the absent that lack it."""
        key, marks = self._key_columns, self._missing or self._marks(self._table)
        if absent or self._bench.row(f"from {marks}"):
            fresh = f"union all select {key}, {micros(time_micros)} from {absent}" if absent else ""
            self._missing = self._bench.temporary(f"""select {key}, min(_missing_since) as _missing_since
                from (from {marks} anti join {present} using ({key}) {fresh}) group by all""")

    def __len__(self) -> int:
        return self._count

    def keep_provenance(self, cleared: Table) -> None:
        """Gives the values that came back unchanged after a Clear the provenance that they had before it."""
        own, types = self.properties, {fold(one.name): one.type for one in self.properties}
        if not (self._count and cleared.rows) or any(
            types.get(fold(p.name), p.type) != p.type for p in cleared.properties
        ):
            return
        self.widen(cleared.properties)
        self._table, self._missing = cleared, self._missing or self._marks(Table())
        self._settle("old._records + 1")
        if self._writes or len(own) < len(self.properties):
            self._rows, self.properties = widened(self._rows, self.properties, own), own
            self._table, self._writes = Table(), 1

    def save(self, *, ordered: bool) -> Table:
        """Stores the rows. If no value differs from the table that it started from, it returns that."""
        if self._writes > 1 and self._table.rows:
            self._settle("greatest(old._records, new._records)")
        self._write_marks()
        if not self._writes and len(self.properties) == len(self._table.properties):
            return self._table
        return self._store(ordered=ordered)

    def _store(self, *, ordered: bool) -> Table:
        order = f" order by {self._key_columns}" if ordered else ""
        if self._rows == self._first_rows and self._count >= arrow_writing.GROUP_ROWS:
            varying = [*(value_column(one.name) for one in self.properties), "_line"]
            draft = arrow_writing.draft_of_alike(self._bench, self._rows, varying, order)
            return self._bench.keep(draft, self._count, self.properties, self.key)
        return self._bench.save(f"from {self._rows}{order}", self.properties, self.key)

    def _rows_of(self, table: Table, properties: Sequence[Property]) -> str:
        return self._bench.entity_rows(table, properties)

    @property
    def _key_columns(self) -> str:
        return commas(map(value, self.key))

    def _marks(self, table: Table) -> str:
        rows = self._rows_of(table, self.properties)
        return f"(select {self._key_columns}, _missing_since from {rows} where _missing_since is not null)"

    def _write_marks(self) -> None:
        """Gives the rows their `_missing_since`. That comes last, since it is no value, and changes no provenance."""
        if not self._missing:
            return
        new, old = self._missing, self._marks(self._table)
        if self._writes or self._bench.row(f"(from {new} except from {old}) union all (from {old} except from {new})"):
            self._rows = f"""(select old.* replace (new._missing_since as _missing_since)
                from {self._rows} old left join {new} new on {self._same_key()})"""
            self._writes += 1

    def _same_key(self) -> str:
        return " and ".join(f"old.{value(part)} = new.{value(part)}" for part in self.key)

    def _same_row(self, compared: Iterable[Property]) -> str:
        others = (value(one.name) for one in compared if fold(one.name) not in map(fold, self.key))
        return " and ".join([self._same_key(), *(f"old.{cell} is not distinct from new.{cell}" for cell in others)])

    def _replace(self, query: str, count: int) -> None:
        # A first write is only read once more, when it is saved; a chain of them would be run over and over.
        self._rows = self._bench.temporary(query) if self._writes else f"({query})"
        self._count, self._writes = count, self._writes + 1

    def _incoming(self, rows: Rows, mode: ImportMode.ValueType, fresh: Collection[int]) -> str:
        """One row for each key, as if the files applied one after another. `_records` counts those that change it."""
        names = [one.name for one in rows.properties]
        origins = "".join(f"null::{ORIGIN_TYPE} as {origin(name)}, " for name in names if not rows.has_origins)
        if len(rows.files) == 1:
            [record] = (file.record for file in rows.files.values())
            provenance = f"{record} as _record, {int(record in fresh)} as _records"
            return f"(select *, {origins}{provenance} from {rows.table})"

        values, key = commas(map(value, names)), commas(map(value, self.key))
        listed = f"(from {rows.table} join {rows.listed_files(self._bench, fresh)} using (_order))"
        if mode == ImportMode.IMPORT_MODE_INSERT:
            first = f"qualify _order = min(_order) over (partition by {key})"
            return self._bench.temporary(f"select *, {origins}1 as _records from {listed} {first}")
        before = f"""select {values}, -1 as _order, 0 as _fresh
            from {self._rows} old semi join {listed} new on {self._same_key()}"""
        changes = f"""from (from {listed} union all by name {before})
            qualify row({values}) is distinct from lag(row({values})) over (partition by {key} order by _order)"""
        return self._bench.temporary(f"""
            select *, {origins}sum(_fresh) over same_key as _records from ({changes})
            window same_key as (partition by {key}) qualify _order = max(_order) over same_key""")

    def _added_columns(self, given: Iterable[Property], has_origins: bool, time_micros: int) -> str:
        has = {fold(one.name) for one in given}
        own = {name: f"nullif({origin(name)}, (_record, _line)::{ORIGIN_TYPE})" for name in has if has_origins}
        columns = (
            f"{value(one.name) if fold(one.name) in has else 'null'}::{sql_type(one.type)} as {value(one.name)},"
            f" {own.get(fold(one.name), 'null')}::{ORIGIN_TYPE} as {origin(one.name)}"
            for one in self.properties
        )
        time = micros(time_micros)
        return (
            f"{commas(columns)}, _record::bigint as _record, _line, greatest(_records, 1)::bigint as _records,"
            f" {time} as _first_seen, {time} as _last_changed, null::timestamp as _missing_since"
        )

    def _overwritten(self, staged: str, incoming: str, given: Iterable[Property], records: str, time: str) -> str:
        """The staged rows that `incoming` changes, as they then are. An unchanged value keeps its origin."""
        differs = {fold(one.name): f"new.{value(one.name)} is distinct from old.{value(one.name)}" for one in given}
        resolved, latest, final = [], [], []
        for one in self.properties:
            cell, source = value(one.name), origin(one.name)
            old, new = (f"coalesce({r}.{source}, ({r}._record, {r}._line)::{ORIGIN_TYPE})" for r in ("old", "new"))
            if changed := differs.get(fold(one.name)):
                resolved.append(f"new.{cell}, if({changed}, {new}, {old}) as {source}")
                latest.append(f"case when {changed} then {new} end")
            else:
                resolved.append(f"old.{cell}, {old} as {source}")
            final.append(f"{cell}, nullif({source}, _latest) as {source}")
        return self._bench.temporary(f"""
            select {commas(final)}, _latest.record as _record, _latest.line as _line,
                _records, _first_seen, _last_changed, _missing_since
            from (
                select {commas(resolved)}, list_max([{commas(latest)}]) as _latest, ({records})::bigint as _records,
                    old._first_seen, {time} as _last_changed, old._missing_since
                from {incoming} new join {staged} old on {self._same_key()}
                where {" or ".join(differs.values())})""")

    def _settle(self, records: str) -> None:
        """Keeps the provenance of every value that ends as it began, so that imports which undo each other change
        nothing.
        """
        ended, self._rows = self._rows, self._rows_of(self._table, self.properties)
        changes = self._overwritten(self._rows, ended, self.properties, records, "new._last_changed")
        on = self._same_key()
        added = f"select new.* from {ended} new anti join {self._rows} old on {on}"
        if self._count == self._table.rows and not (self._bench.count(changes) or self._bench.row(added)):
            self._writes = 0
            return
        staying = f"(select old.* from {self._rows} old semi join {ended} new on {on})"
        self._rows = f"""(select old.* from {staying} old anti join {changes} new on {on}
            union all from {changes} union all {added})"""
