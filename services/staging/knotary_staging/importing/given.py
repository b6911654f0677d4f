"""What one run of an import gives, once its files are read: rows, the keys that it withdraws, and those it lacks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from knotary.model.names import ENGINE_KEY
from knotary.tables.sql import commas, value
from knotary.tables.workbench import Workbench
from knotary.v1.record_pb2 import ImportMode, ImportRun
from knotary.v1.state_pb2 import ImportSummary
from knotary_staging.importing.typed_rows import Rows


@dataclass
class Given:
    bench: Workbench
    run: ImportRun
    key: Sequence[str]
    parts: Sequence[Rows]
    summary: ImportSummary
    pushed: bool
    # The records that the import has not read before.
    fresh: Collection[int]
    # Whether these are all the rows that the source has. Not so for batches, or if a file was retracted or set aside.
    complete: bool
    # A table of the keys whose rows `where` has now rejected.
    voided: str | None = None
    # Whether some rows may be absent from the source, but a bad row hides which.
    unsure: bool = False

    def __post_init__(self) -> None:
        self._columns = commas(map(value, self.key))
        self._rejected = [part.rejected for part in self.parts if part.rejected]
        self.parts = [part for part in self.parts if part.properties]
        if any(part.voided for part in self.parts):
            self._void()

    @property
    def deleting(self) -> bool:
        return self.run.mode == ImportMode.IMPORT_MODE_DELETE

    @property
    def merging(self) -> bool:
        return self.run.mode == ImportMode.IMPORT_MODE_MERGE

    def keys(self, like: str) -> str:
        """The keys of its rows. `like` is some rows of the entity, which give the columns their types."""
        tables = [f"{like} where false", *(part.table for part in self.parts)]
        return f"({' union all '.join(f'select {self._columns} from {table}' for table in tables)})"

    def absent_among(self, held: str) -> str | None:
        """A table of the keys of some rows that the source lacks. None if that cannot be told.

        A bad row counts as its key's, so nothing can be told if a bad row could be any row.
        """
        if not self.complete:
            return None
        key = self._columns
        absent = self.bench.temporary(f"select {key} from {held} anti join {self.keys(held)} using ({key})")
        if not (self._rejected and self.bench.count(absent)):
            return absent
        if list(self.key) == [ENGINE_KEY]:
            self.unsure = True
            return None
        bad = f"({' union all '.join(f'select {key}, _aligned from {table}' for table in self._rejected)})"
        # A key from cells that may have shifted is believed only if it names a row that would otherwise go.
        empty = " or ".join(f"{value(part)} is null" for part in self.key)
        if self.bench.row(f"from {bad} anti join {absent} using ({key}) where not _aligned or {empty}"):
            self.unsure = True
            return None
        return self.bench.temporary(f"from {absent} anti join {bad} using ({key})")

    def decide(self, staged: str) -> None:
        """Skips each row that lacks what `where` needs, unless its key is staged or an earlier row of it has passed."""
        if not any(part.undecided for part in self.parts):
            return
        key = self._columns
        first = f"""(select {key}, min(_order) as _first
            from (from {self._passed()} union all select -1, {key} from {staged}) group by all)"""
        self.parts = [
            self._narrowed(
                part,
                f"""anti join (from {part.undecided} left join {first} using ({key})
                    where _first is null or _first > _order) using (_order, {key})""",
            )
            if part.undecided
            else part
            for part in self.parts
        ]

    def _passed(self) -> str:
        """The `_order` and key of each row that has passed `where`."""
        key = self._columns
        selects = (
            f"select _order, {key} from {part.table}"
            + (f" anti join {part.undecided} using (_order, {key})" if part.undecided else "")
            for part in self.parts
        )
        return f"({' union all '.join(selects)})"

    def _void(self) -> None:
        """Drops the rows of each key from before the last file in which `where` rejects all of that key's rows."""
        key, failed = self._columns, " union all ".join(f"from {part.voided}" for part in self.parts if part.voided)
        last = self.bench.temporary(f"""select {key}, max(_order) as _voided
            from ({failed}) anti join {self._passed()} using (_order, {key}) group by all""")
        if len(self.parts) > 1 or len(self.parts[0].files) > 1:
            later = f"left join {last} using ({key}) where _voided is null or _order > _voided"
            self.parts = [self._narrowed(part, later) for part in self.parts]
        # Files are read anew by each build, and a row that a later one brings back must not leave and return each time.
        returned = "" if self.pushed else f"anti join {self.keys(last)} using ({key})"
        self.voided = self.bench.temporary(f"select {key} from {last} {returned}")

    def _narrowed(self, part: Rows, clauses: str) -> Rows:
        return replace(part, table=self.bench.temporary(f"select own.* from {part.table} own {clauses}"))
