"""What each mode does to an entity that has several imports.

Each import has a layer of the values that it gives, and the staged rows are those layers laid over each other. So an
import can take its values back, and one that repeats itself undoes nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from knotary.model.entities import Entity
from knotary.model.names import fold
from knotary.tables.sql import commas, origin, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.v1.record_pb2 import ImportMode
from knotary.v1.state_pb2 import EntityState
from knotary_staging.importing.given import Given
from knotary_staging.importing.layer import Layer, no_rows, top_cells
from knotary_staging.importing.row_keys import keys_listed
from knotary_staging.importing.staged_rows import StagedRows

_UPDATE, _INSERT = ImportMode.IMPORT_MODE_UPDATE, ImportMode.IMPORT_MODE_INSERT


class Layers:
    def __init__(
        self, bench: Workbench, entity: Entity, state: EntityState, staged: StagedRows, pushed: Sequence[str]
    ) -> None:
        """`staged` must have every property that is to be given. `pushed` names the imports of batches."""
        self._bench, self._state, self._staged = bench, state, staged
        by_name = {fold(one.name): one for one in staged.properties}
        self._key = [by_name.pop(fold(part)) for part in staged.key]
        self._others, self._using = list(by_name.values()), commas(map(value, staged.key))
        self._layers = {
            label: Layer(bench, state.imports[label], rules, self._key, self._others, pushed=label in pushed)
            for label, rules in entity.all_imports.items()
        }
        self._no_keys = f"select {self._using} from ({no_rows(self._key, [])})"
        self._deleted = bench.scan(state.deleted) if state.deleted.rows else f"({self._no_keys})"

    def apply(self, runs: Sequence[Given], time_micros: int) -> None:
        """Applies a card's runs, counts what each did in its summary, and stages the result."""
        own_modes = [layer.rules.mode for layer in self._layers.values()]
        merging = "merge" in own_modes or any(given.merging for given in runs)
        turn = max(layer.state.turn for layer in self._layers.values())
        # Rows leave first, and updates come last, so that a second build would find nothing left to insert or update.
        for turn, given in enumerate(runs, turn + 1):  # noqa: B020
            layer = self._layers[given.run.id]
            layer.state.turn = layer.state.turn if given.run.mode == _INSERT else turn
            with self._counting_removals(given):
                self._withdraw(layer, given, merging, time_micros)
        for given in sorted(runs, key=lambda given: given.run.mode == _UPDATE):
            if given.deleting:
                with self._counting_removals(given):
                    self._delete(given)
            else:
                self._write(self._layers[given.run.id], given, merging)
        self._staged.become(self._composed(), time_micros)
        self._save()

    def _withdraw(self, layer: Layer, given: Given, merging: bool, time_micros: int) -> None:
        """Takes back or marks the rows that the source no longer gives."""
        adding = layer.rules.mode not in ("update", "delete") or not (given.deleting or given.run.mode == _UPDATE)
        # Where nothing is merged, an import whose mode has changed keeps the rows that it once added.
        layer.state.keeps_keys = adding or (layer.state.keeps_keys and not merging)
        if given.deleting:
            return
        if given.voided:
            layer.drop(given.voided)
        if absent := given.absent_among(layer.rows):
            if _is_whole(layer, given, merging):
                layer.drop(absent)
            layer.mark_missing(absent, time_micros)
        if layer.state.keeps_keys and not given.pushed:
            lacking = f"{layer.rows} anti join {given.keys(layer.rows)} using ({self._using})"
            given.summary.kept = self._bench.count(lacking)

    def _write(self, layer: Layer, given: Given, merging: bool) -> None:
        bench, using, summary = self._bench, self._using, given.summary
        alive = bench.temporary(self._alive())
        given.decide(alive)
        join = {_UPDATE: "semi", _INSERT: "anti"}.get(given.run.mode)
        arriving = layer.arriving(given, f"{join} join {alive} using ({using})" if join else "")
        changes = layer.changes(arriving)
        news = f"(from {changes} where _news)"
        layer.write(arriving, whole=_is_whole(layer, given, merging))
        for other in self._layers.values():
            if other.pushed and other is not layer:
                other.give_way(changes)
        if layer.state.keeps_keys:
            self._deleted = bench.temporary(f"from {self._deleted} anti join {news} using ({using})")
        summary.added = bench.count(f"({self._alive()})") - bench.count(alive)
        known = f"(from {arriving} semi join {alive} using ({using}))"
        differs = " or ".join(
            f"(new.{origin(one.name)} is not null and new.{value(one.name)} is distinct from old.{value(one.name)})"
            for one in self._others
        )
        summary.updated = bench.count(f"""(from {known} semi join {news} using ({using})) new
            left join {self._staged.rows} old using ({using}) where {differs or "false"}""")
        summary.unchanged = bench.count(known) - summary.updated

    def _delete(self, given: Given) -> None:
        held, labels = f"({self._held()})", list(self._layers)
        listed = self._bench.temporary(f"from {keys_listed(held, given.keys(held), self._staged.key)}")
        for label, layer in self._layers.items():
            if given.pushed and not layer.pushed:
                continue
            # A list that has been read before does not delete what has since been pushed over it.
            if not (layer.pushed and not given.fresh and labels.index(label) > labels.index(given.run.id)):
                layer.drop(listed)
        if given.pushed:  # A file would give its row again, so the row is hidden until it changes.
            self._deleted = self._bench.temporary(f"from {self._deleted} union from {listed}")

    @contextmanager
    def _counting_removals(self, given: Given) -> Iterator[None]:
        before = self._bench.temporary(self._alive())
        yield
        gone = self._bench.temporary(f"from {before} anti join ({self._alive()}) using ({self._using})")
        if count := self._bench.count(gone):
            given.summary.removed += count
            self._staged.removed.append(gone)

    def _held(self) -> str:
        keeping = (layer for layer in self._layers.values() if layer.state.keeps_keys)
        return " union ".join([self._no_keys, *(f"select {self._using} from {layer.rows}" for layer in keeping)])

    def _alive(self) -> str:
        """The keys that have a staged row."""
        return f"from ({self._held()}) anti join {self._deleted} using ({self._using})"

    def _composed(self) -> str:
        """A table of one row for each key, with each value from the highest layer that gives it.

        A pushed value is highest, and an inserted one lowest. Between those, a row that its source still has is above
        one that has gone missing, and then the import that ran last is above the others.
        """
        ranked = " union all by name ".join(
            f"""select *, {layer.state.keeps_keys} as _keeps, {layer.rules.mode != "insert"} as _preserves,
                ({layer.pushed}, {layer.state.turn > 0}, coalesce(_missing_since, 'infinity'::timestamp),
                    {layer.state.turn}::bigint, {position}) as _rank
            from {layer.rows}"""
            for position, layer in enumerate(self._layers.values())
        )
        provenance = """max(_record) as _record, arg_max(_line, (_record, _line)) as _line,
            count(distinct _record) as _records,
            if(bool_and(_missing_since is not null) filter (_keeps),
                max(_missing_since) filter (_keeps and _preserves), null) as _missing_since"""
        first = (f"min((_record, _line)::{ORIGIN_TYPE}) as {origin(part.name)}" for part in self._key)
        return self._bench.temporary(f"""
            select {commas([self._using, *first, *top_cells(self._others, "_rank"), provenance])}
            from ({ranked}) anti join {self._deleted} using ({self._using})
            group by {self._using} having bool_or(_keeps)""")

    def _save(self) -> None:
        held = self._bench.temporary(self._held())
        for layer in self._layers.values():
            if not layer.state.keeps_keys:
                layer.keep_only(held)
            layer.save()
        deleted = f"from {self._deleted} semi join {held} using ({self._using}) order by all"
        self._state.deleted.CopyFrom(self._bench.save(deleted, self._key, self._staged.key))


def _is_whole(layer: Layer, given: Given, merging: bool) -> bool:
    """Whether a run's rows take the place of all that its import gave before."""
    return given.complete and (given.merging or (merging and not layer.state.keeps_keys))
