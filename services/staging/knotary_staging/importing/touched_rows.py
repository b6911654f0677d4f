"""Those of an entity's staged rows that a night's changes bear on. An import runs as if there were no others."""

from collections.abc import Sequence

from knotary.tables.patching import patched
from knotary.tables.sql import commas, value
from knotary.tables.workbench import Workbench, widened
from knotary.v1.state_pb2 import Property, RowChanges, Table
from knotary_staging.importing.staged_rows import StagedRows


class TouchedRows(StagedRows):
    def __init__(self, bench: Workbench, table: Table, keys: str) -> None:
        """Takes the rows that have some keys, and those that are marked as missing from their source."""
        self._whole, key = table, commas(map(value, table.key))
        numbered = f"(select *, file_row_number from {bench.scan(table)})"
        self._touched = bench.temporary(f"""
            from {numbered} semi join {keys} using ({key}) where _missing_since is null
            union all from {numbered} where _missing_since is not null""")
        self._part = Table(rows=bench.count(self._touched), properties=table.properties, key=table.key)
        super().__init__(bench, self._part, table.key)
        # How many other rows there are.
        self.untouched = table.rows - self._part.rows

    def save(self, *, ordered: bool) -> Table:
        saved = super().save(ordered=ordered)
        return self._whole if saved is self._part else saved

    def _rows_of(self, table: Table, properties: Sequence[Property]) -> str:
        if table is self._part:
            return widened(self._touched, table.properties, properties)
        return super()._rows_of(table, properties)

    def _store(self, *, ordered: bool) -> Table:
        bench, key = self._bench, self._key_columns
        before, after = self._rows_of(self._part, self.properties), bench.temporary(f"from {self._rows}")
        same = bench.temporary(f"select {key} from (from {before} intersect from {after})")
        old = bench.temporary(f"from {self._touched} anti join {same} using ({key})")
        new = bench.temporary(f"""from {after} anti join {same} using ({key})
            left join (select {key}, file_row_number from {old}) using ({key})""")
        left, arrived = (
            bench.save(f"select * exclude (file_row_number) from {rows}", self.properties, self.key)
            for rows in (old, new)
        )
        self.changes = RowChanges(left=left, arrived=arrived)
        return patched(bench, self._whole, old, new, ordered=ordered)
