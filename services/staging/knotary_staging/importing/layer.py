"""The values that one of an entity's several imports gives, by key.

A row has a value and an origin for each property, and gives only the values that have an origin. It also has the
`_record` and `_line` where it was last read, and `_missing_since` if the source no longer has it.
"""

from collections.abc import Iterable, Sequence

from knotary.model.entities import Import
from knotary.model.names import fold
from knotary.tables.sql import commas, micros, origin, sql_type, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.v1.record_pb2 import ImportMode
from knotary.v1.state_pb2 import ImportState, Property
from knotary_staging.importing.given import Given


def no_rows(key: Sequence[Property], others: Iterable[Property]) -> str:
    """A query with the columns of a layer, and no rows."""
    values = (f"null::{sql_type(one.type)} as {value(one.name)}" for one in key)
    cells = (
        f"null::{sql_type(one.type)} as {value(one.name)}, null::{ORIGIN_TYPE} as {origin(one.name)}" for one in others
    )
    provenance = "null::bigint as _record, null::bigint as _line, null::timestamp as _missing_since"
    return f"select {commas([*values, *cells, provenance])} where false"


def top_cells(others: Iterable[Property], rank: str) -> list[str]:
    """Aggregates over the rows of a key: each value and origin, from the highest row that gives it."""
    return [
        f"""arg_max_null({value(one.name)}, {rank}) filter ({origin(one.name)} is not null) as {value(one.name)},
            arg_max({origin(one.name)}, {rank}) as {origin(one.name)}"""
        for one in others
    ]


class Layer:
    def __init__(
        self,
        bench: Workbench,
        state: ImportState,
        rules: Import,
        key: Sequence[Property],
        others: Sequence[Property],
        *,
        pushed: bool,
    ) -> None:
        """`key` and `others` are the entity's properties. Every layer has columns for all of them."""
        self.state, self.rules, self.pushed = state, rules, pushed
        self._bench, self._key, self._others = bench, key, others
        self._using = commas(value(one.name) for one in key)
        stored = f" union all by name from {bench.scan(state.layer)}" if state.layer.rows else ""
        self.rows, self._changed = f"({no_rows(key, others)}{stored})", False

    def save(self) -> None:
        if self._changed:
            properties, key = [*self._key, *self._others], [one.name for one in self._key]
            self.state.layer.CopyFrom(self._bench.save(f"from {self.rows} order by {self._using}", properties, key))

    def drop(self, keys: str) -> None:
        if self._bench.row(f"from {self.rows} semi join {keys} using ({self._using})"):
            self._become(f"from {self.rows} anti join {keys} using ({self._using})")

    def keep_only(self, keys: str) -> None:
        self.drop(f"(from {self.rows} anti join {keys} using ({self._using}))")

    def mark_missing(self, absent: str, time_micros: int) -> None:
        since = f"if(_absent, coalesce(_missing_since, {micros(time_micros)}), null)"
        self._become(f"""select own.* replace ({since} as _missing_since)
            from {self.rows} own left join (select *, true as _absent from {absent}) using ({self._using})""")

    def arriving(self, given: Given, narrowing: str) -> str:
        """A table of a run's rows, one for each key, as a layer has them. `_fresh` is 1 if a new file has the key."""
        selects = [f"select *, 0 as _order, 0 as _fresh from ({no_rows(self._key, self._others)})"]
        for part in given.parts:
            has = {fold(one.name) for one in part.properties}
            origins = (
                f"(_record, _line)::{ORIGIN_TYPE} as {origin(p.name)}" for p in self._others if fold(p.name) in has
            )
            files = part.listed_files(self._bench, given.fresh)
            selects.append(f"select {commas(['*', *origins])} from {part.table} join {files} using (_order)")
        rows = f"from ({' union all by name '.join(selects)}) {narrowing}"
        if sum(len(part.files) for part in given.parts) < 2:
            return self._bench.temporary(rows)
        if given.run.mode == ImportMode.IMPORT_MODE_INSERT:
            return self._bench.temporary(f"{rows} qualify _order = min(_order) over (partition by {self._using})")
        last = "arg_max(_record, _order) as _record, arg_max(_line, _order) as _line, max(_fresh) as _fresh"
        columns = commas([self._using, *top_cells(self._others, "_order"), last])
        return self._bench.temporary(f"select {columns} from ({rows}) group by {self._using}")

    def changes(self, arriving: str) -> str:
        """A table of the arriving keys. `_changed` has a flag for each property, and `_news` says if the row is news.

        All that is pushed is news, and so is what a file gives that it did not give before.
        """
        new_row = "old._record is null and new._fresh = 1"
        flags = commas(
            f"new.{origin(one.name)} is not null"
            if self.pushed
            else f"""new.{origin(one.name)} is not null and if(old.{origin(one.name)} is null,
                new._fresh = 1, new.{value(one.name)} is distinct from old.{value(one.name)})"""
            for one in self._others
        )
        return self._bench.temporary(f"""
            select {self._using}, [{flags}]::boolean[] as _changed,
                {self.pushed} or {new_row} or list_contains(_changed, true) as _news
            from {arriving} new left join {self.rows} old using ({self._using})""")

    def write(self, arriving: str, *, whole: bool) -> None:
        """Takes in a run's rows. Unless they are `whole`, a row keeps the values that its new one does not give."""
        cells = (
            f"if({whole} or new.{origin(one.name)} is not null, new.{column}, old.{column}) as {column}"
            for one in self._others
            for column in (value(one.name), origin(one.name))
        )
        self._become(f"""from {self.rows} anti join {arriving} using ({self._using}) union all by name
            select {commas([self._using, *cells])}, new._record, new._line
            from {arriving} new left join {self.rows} old using ({self._using})""")

    def give_way(self, changes: str) -> None:
        """Stops giving the values that another import has just changed."""
        cells = [
            f"if(_changed[{at}], null, {column}) as {column}"
            for at, one in enumerate(self._others, 1)
            for column in (value(one.name), origin(one.name))
        ]
        if cells and self._bench.row(f"from {self.rows} semi join (from {changes} where _news) using ({self._using})"):
            self._become(f"""select own.* replace ({commas(cells)})
                from {self.rows} own left join {changes} using ({self._using})""")

    def _become(self, query: str) -> None:
        self.rows, self._changed = self._bench.temporary(query), True
