"""Which of an entity's imports a row, or one of its values, came from. An import's position is its place among them.

A value's origin names its record, and that record's source names the import. Imports are read again only where that is
not enough: for a source that two imports share or that was renamed, and for a key that several imports have.
"""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from knotary.ledger.records import to_ranges
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.pipeline.steps import Step
from knotary.tables.sql import commas, origin, value
from knotary.tables.workbench import ORIGIN_TYPE
from knotary.v1.record_pb2 import RecordKind
from knotary.v1.state_pb2 import Table
from knotary_staging.importing.recipe import Recipe
from knotary_staging.importing.typed_rows import Rows
from knotary_staging.resolving.source_rows import read_rows

# The position of a corrected value, which comes after every import.
CORRECTED = 2**20


class ImportOrder:
    def __init__(self, step: Step, model: Model, name: str, table: Table, records: Mapping[str, Sequence[int]]) -> None:
        """`table` has the entity's rows, and `records` what each import last read."""
        self._step, self._model, self._entity, self._table = step, model, model.entities[name], table
        self._records, self._parts = records, dict[str, list[Rows]]()
        self._imports = self._entity.all_imports
        self.labels = list(self._imports)
        # The others only amend or remove rows, so no row is theirs.
        self._adding = [n for n, one in enumerate(self._imports.values()) if one.mode not in ("update", "delete")]
        self._key = commas(map(value, table.key))

    def placed(self, rows: str) -> str:
        """Some of the entity's rows, with two lists of positions.

        `_from` has the position of each property's value, or -1, and `_held_by` those of the imports that have the row.
        """
        bench = self._step.bench
        records = commas(f"coalesce({origin(one.name)}.record, _record)" for one in self._table.properties)
        rows = bench.temporary(f"select *, [{records}] as _from from {rows}")
        used = sorted(record for (record,) in bench.rows(f"select distinct unnest(_from) from {rows}"))
        positions, fallback, joined = self._positions(used), "-1", ""
        if self._adding and None in positions.values():
            holders = " union all ".join(
                f"select {self._key}, {n} as _holder from {self._values(self.labels[n])}" for n in self._adding
            )
            fallback = "coalesce(_holder, -1)"
            joined = f"""left join (select {self._key}, max(_holder) as _holder from ({holders}) group by all)
                using ({self._key})"""
        first, last = (used[0], used[-1]) if used else (0, 0)
        by_record = pa.array([[positions.get(record) for record in range(first, last + 1)]], pa.list_(pa.int32()))
        return f"""(
            select *, list_filter(_from, lambda n: list_contains({self._adding}::int[], n)) as _held_by from (
                select own.* replace (
                    list_transform(_from, lambda n: coalesce(_positions[n - {first} + 1], {fallback})) as _from)
                from {rows} own {joined} cross join {bench.append(None, pa.table({"_positions": by_record}))}))"""

    def precedence(self, name: str) -> list[int]:
        """The positions of the imports, from the one whose value of a property comes first."""
        preferred = next((labels for one, labels in self._entity.prefer.items() if fold(one) == fold(name)), [])
        return [self.labels.index(label) for label in dict.fromkeys([*preferred, *reversed(self.labels)])]

    def with_preferred(self, rows: str) -> str:
        """The rows, with the values that `prefer` chooses where several imports have one key.

        Staging has made one row of those, in which the last import's values stand.
        """
        bench, known = self._step.bench, {fold(one.name) for one in self._table.properties}
        names = [name for name in self._entity.prefer if fold(name) in known]
        own_origins = " or ".join(f"{origin(part)} is not null" for part in self._table.key)
        if not names or len(self.labels) < 2:
            return rows
        mixed = bench.temporary(f"""select {self._key} from {self.placed(f"(from {rows} where {own_origins})")}
            where len(list_distinct(_from)) > 1""")
        for name in names if bench.count(mixed) else ():
            offers = " union all ".join(
                f"select *, {place} as _place from {self._values(self.labels[n], name)}"
                for place, n in enumerate(self.precedence(name))
                if self._imports[self.labels[n]].mode != "delete"
            )
            chosen = bench.temporary(f"""from ({offers}) semi join {mixed} using ({self._key}) where _value is not null
                qualify _place = min(_place) over (partition by {self._key})""")
            kept = f"_value is null or _value = own.{value(name)}"
            rows = f"""(
                select own.* replace (
                    coalesce(_value, own.{value(name)}) as {value(name)},
                    if({kept}, own.{origin(name)}, _origin) as {origin(name)})
                from {rows} own left join {chosen} using ({self._key}))"""
        return rows

    def _positions(self, records: Sequence[int]) -> dict[int, int | None]:
        """The position of the import that read each record; None where its source does not tell."""
        by_source: dict[str, int | None] = {}
        for n, one in enumerate(self._imports.values()):
            if one.mode != "delete":
                by_source[one.source] = None if one.source in by_source else n
        return {
            one.index: CORRECTED if one.kind == RecordKind.RECORD_KIND_DECISION else by_source.get(one.source)
            for span in to_ranges(records)
            for one in self._step.ledger.read(span.first, span.count)
        }

    def _values(self, label: str, name: str = "") -> str:
        """The keys that an import has, each with its last `_value` of a property, and that value's `_origin`."""
        bench, name = self._step.bench, name or self._table.key[0]
        if label not in self._parts:
            rules = self._imports[label].model_copy(update={"duplicates": self._imports[label].duplicates or "last"})
            types = {fold(one.name): one.type for one in self._table.properties}
            recipe = Recipe(self._entity, self._model.file.sources[rules.source], rules, types)
            self._parts[label] = read_rows(self._step, recipe, self._records[label], self._entity.key)
        columns = f"{self._key}, {value(name)} as _value, (_record, _line)::{ORIGIN_TYPE} as _origin"
        selects = [f"select {columns}, 0 as _order from {bench.entity_rows(self._table)} where false"] + [
            f"select {columns}, _order from {part.table} join {part.listed_files(bench)} using (_order)"
            for part in self._parts[label]
            if {fold(name), *map(fold, self._table.key)} <= {fold(one.name) for one in part.properties}
        ]
        return f"""(from ({" union all ".join(selects)})
            qualify row_number() over (partition by {self._key} order by _order desc, _origin desc) = 1)"""
