"""Cites the values that came from the rows of tables."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from knotary.model.names import fold
from knotary.tables.reissued import carried_rows, todays_rows
from knotary.tables.sql import commas, literal, origin, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.v1.state_pb2 import State
from knotary.v1.trace_pb2 import Origin, PropertyTrace, TracedValue
from knotary.values.messages import to_value
from knotary_graph.server.reads.key_conditions import is_key
from knotary_graph.server.reads.origins import MAX_LISTED, Origins, set_latest

_LINE_IS = {"json": "item", "parquet": "row"}


class FileRead(NamedTuple):
    """What an entity's imports noted of a record."""

    format: str = ""
    sheet: str = ""
    header_line: int = 0
    # Folded. None if nothing was noted.
    properties: list[str] | None = None


def file_read(bench: Workbench, state: State, record: int, source: str, entity: str = "") -> FileRead:
    """How a record was read: by an entity or, if that did not read it, by the first that did."""
    for name in sorted(state.entities, key=lambda name: (name != entity, name)):
        if (table := state.entities[name].files_read).rows and (
            found := bench.row(f"""
                select min(format), min(sheet), min(header_line), flatten(list(properties)) from {bench.scan(table)}
                where {record:d} between first and last and source = {literal(source)} having count(*) > 0""")
        ):
            return FileRead(*found)
    return FileRead()


class RowOrigins:
    def __init__(self, bench: Workbench, state: State, origins: Origins) -> None:
        self._bench, self._state, self._origins = bench, state, origins
        self._files: dict[tuple[str, int], FileRead] = {}

    def at(self, entity: str, record: int, line: int) -> Origin:
        how = self._how_read(entity, self._origins.at(record, line))
        return self._origins.at(record, line, sheet=how.sheet, line_is=_LINE_IS.get(how.format, ""))

    def complete(self, entity: str, key: Sequence[object], traces: Sequence[PropertyTrace]) -> None:
        """Finishes the traces of a row's values: `latest`, a list's items, and no origin for an absent column."""
        values = [(fold(one.name), traced) for one in traces for traced in (one.current, *one.earlier)]
        for name, traced in values:
            columns = self._how_read(entity, traced.origin).properties
            if not traced.value.WhichOneof("kind") and columns is not None and name not in columns:
                traced.ClearField("origin")
        outdated = [(name, one) for name, one in values if one.HasField("origin") and not one.origin.HasField("latest")]
        for now, cells in self._reissued(entity, key, [one.origin for _, one in outdated]):
            for name, traced in outdated:
                if name in cells and to_value(cells[name]) == traced.value:
                    set_latest(traced.origin, now, self._later_paths(entity, traced.origin))
        for traced in (one.current for one in traces):
            traced.items.extend(
                TracedValue(value=item, origin=traced.origin) for item in traced.value.list.values[:MAX_LISTED]
            )

    def _how_read(self, entity: str, cited: Origin) -> FileRead:
        if (entity, cited.record) not in self._files:
            self._files[entity, cited.record] = file_read(self._bench, self._state, cited.record, cited.source, entity)
        return self._files[entity, cited.record]

    def _later_paths(self, entity: str, cited: Origin) -> set[str]:
        """The paths that a cited file has had since."""
        paths = {cited.file}
        for one in self._state.entities[entity].imports.values():
            for renaming in one.renamings:
                if renaming.record > cited.record and renaming.was in paths:
                    paths.add(renaming.now)
        return paths

    def _reissued(
        self, entity: str, key: Sequence[object], cited: Sequence[Origin]
    ) -> Iterator[tuple[Origin, dict[str, object]]]:
        """The rows that today's files have in place of some cited ones, each with its values by folded name.

        A node may be made of rows with other keys than its own. Those are found by their staged rows.
        """
        bench, state = self._bench, self._state.entities[entity]
        tables = {label: one for label, one in state.reissued.items() if one.rows and one.key == state.staged.key}
        if not (cited and tables and list(map(fold, state.staged.key)) == list(map(fold, state.nodes.key))):
            return
        places = commas(dict.fromkeys(f"({one.record:d}, {one.line:d})::{ORIGIN_TYPE}" for one in cited))
        held = commas([f"(_record, _line)::{ORIGIN_TYPE}", *(origin(one.name) for one in state.staged.properties)])
        keys, own = commas(map(value, state.staged.key)), is_key(state.nodes, key)
        its_keys = bench.temporary(f"""select {keys} from {bench.scan(state.nodes)} where {own} union
            select {keys} from {bench.entity_rows(state.staged)} where list_has_any([{held}], [{places}])""")
        for label, table in sorted(tables.items()):
            rows = todays_rows(bench, table, carried_rows(state, label), its_keys)
            names = [fold(one.name) for one in table.properties]
            for record, line, *cells in bench.rows(f"""
                select _record, _line, {commas(map(value, names))} from {rows}
                order by {own} desc, _record, _line limit {MAX_LISTED}"""):
                now = self.at(entity, record, line)
                has = self._how_read(entity, now).properties or ()
                yield now, {name: cell for name, cell in zip(names, cells, strict=True) if name in has}
