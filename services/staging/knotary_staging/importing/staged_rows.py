"""An entity's staged rows while its imports run, and what each mode does to them.

A row names the record and line that last changed it. A value has an origin of its own only where that differs.
"""

from collections.abc import Collection, Iterable, Sequence

from knotary.model.names import ENGINE_KEY, fold
from knotary.tables.sql import commas, micros, origin, sql_type, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench, widened
from knotary.v1.record_pb2 import ImportMode
from knotary.v1.state_pb2 import ImportSummary, Property, Table
from knotary_staging.importing.row_keys import equal_rows
from knotary_staging.importing.typed_rows import Rows, filled_in


class StagedRows:
    def __init__(self, bench: Workbench, table: Table, key: Sequence[str]) -> None:
        self._bench, self._table, self.key = bench, table, list(key)
        self.properties = list(table.properties)
        self._rows, self._count = bench.entity_rows(table), table.rows
        self._writes = 0
        self.removed: list[str] = []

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

    def merged(self, parts: Sequence[Rows]) -> Sequence[Rows]:
        """The tables to apply: one at most."""
        if len(parts) < 2:
            return parts
        for part in parts:
            self.widen(part.properties)
        return [filled_in(self._bench, parts, self.key, self._rows)]

    def apply(
        self, rows: Rows, mode: ImportMode.ValueType, fresh: Collection[int], time_micros: int, summary: ImportSummary
    ) -> int:
        """Writes rows over the staged ones, as the mode says, and counts them in the summary.

        `fresh` has the records that this import has not read before. Returns how many of the keys are staged.
        """
        self.widen(rows.properties)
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
            writes.append(f"select {self._added_columns(rows, time_micros)} from {unknown}")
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
            self._replace(" union all ".join([kept, *writes] if self._count else writes), self._count + added)
        return known + added

    def keys_of(self, rows: Rows) -> str:
        self.widen(one for one in rows.properties if fold(one.name) in map(fold, self.key))
        return f"select {commas(map(value, self.key))} from {rows.table}"

    def keys_listed(self, rows: Rows) -> str:
        """The keys that a list of rows to delete names. Without a `key`, it names every row with the same values."""
        keys = self.keys_of(rows)
        return equal_rows(self._rows, f"({keys})") if self.key == [ENGINE_KEY] else keys

    def rejected_keys(self, parts: Sequence[Rows], keys: Sequence[str]) -> list[str] | None:
        """The keys of bad rows, which must cause no removal. None if one of them could be any row."""
        spared = []
        for table in (part.rejected for part in parts if part.rejected):
            if self.key == [ENGINE_KEY]:
                return None
            key = commas(map(value, self.key))
            # A key from cells that may have shifted is believed only if it names a row that would otherwise go.
            doomed = f"(select {key} from {self._rows} old anti join {self._among(keys)})"
            empty = " or ".join(f"{value(part)} is null" for part in self.key)
            if self._bench.row(f"from {table} anti join {doomed} using ({key}) where not _aligned or {empty}"):
                return None
            spared.append(f"select {key} from {table}")
        return spared

    def remove(self, keys: Sequence[str], *, present: bool) -> int:
        """Removes the rows whose key is, or is not, among the results of some `keys_of`."""
        if not self._count:
            return 0
        join = "semi" if present else "anti"
        doomed = self._bench.temporary(f"select old.* from {self._rows} old {join} join {self._among(keys)}")
        if count := self._bench.count(doomed):
            self.removed.append(doomed)
            rest = f"select old.* from {self._rows} old anti join {doomed} new on {self._same_key()}"
            self._replace(rest, self._count - count)
        return count

    def count_absent(self, keys: Sequence[str]) -> int:
        return self._bench.count(f"{self._rows} old anti join {self._among(keys)}") if self._count else 0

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
        self._table = cleared
        self._settle("old._records + 1")
        if self._writes or len(own) < len(self.properties):
            self._rows, self.properties = widened(self._rows, self.properties, own), own
            self._table, self._writes = Table(), 1

    def save(self, *, ordered: bool) -> Table:
        """Stores the rows. If no value differs from the table that it started from, it returns that."""
        if self._writes > 1 and self._table.rows:
            self._settle("greatest(old._records, new._records)")
        if not self._writes and len(self.properties) == len(self._table.properties):
            return self._table
        order = f" order by {commas(map(value, self.key))}" if ordered else ""
        return self._bench.save(f"from {self._rows}{order}", self.properties, self.key)

    def _among(self, keys: Sequence[str]) -> str:
        shape = f"select {commas(map(value, self.key))} from {self._rows} where false"
        return f"({' union all by name '.join([shape, *keys])}) new on {self._same_key()}"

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

    def _added_columns(self, rows: Rows, time_micros: int) -> str:
        has = {fold(one.name) for one in rows.properties}
        own = {name: f"nullif({origin(name)}, (_record, _line)::{ORIGIN_TYPE})" for name in has if rows.has_origins}
        columns = (
            f"{value(one.name) if fold(one.name) in has else 'null'}::{sql_type(one.type)} as {value(one.name)},"
            f" {own.get(fold(one.name), 'null')}::{ORIGIN_TYPE} as {origin(one.name)}"
            for one in self.properties
        )
        time = micros(time_micros)
        return (
            f"{commas(columns)}, _record::bigint as _record, _line, greatest(_records, 1)::bigint as _records,"
            f" {time} as _first_seen, {time} as _last_changed"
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
                _records, _first_seen, _last_changed
            from (
                select {commas(resolved)}, list_max([{commas(latest)}]) as _latest, ({records})::bigint as _records,
                    old._first_seen, {time} as _last_changed
                from {incoming} new join {staged} old on {self._same_key()}
                where {" or ".join(differs.values())})""")

    def _settle(self, records: str) -> None:
        """Keeps the provenance of every value that ends as it began, so that imports which undo each other change
        nothing.
        """
        ended, self._rows = self._rows, self._bench.entity_rows(self._table, self.properties)
        changes = self._overwritten(self._rows, ended, self.properties, records, "new._last_changed")
        on = self._same_key()
        added = f"select new.* from {ended} new anti join {self._rows} old on {on}"
        if self._count == self._table.rows and not (self._bench.count(changes) or self._bench.row(added)):
            self._writes = 0
            return
        staying = f"(select old.* from {self._rows} old semi join {ended} new on {on})"
        self._rows = f"""(select old.* from {staying} old anti join {changes} new on {on}
            union all from {changes} union all {added})"""
