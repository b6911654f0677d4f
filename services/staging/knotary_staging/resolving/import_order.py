"""Which of an entity's imports a row, or one of its values, came from. An import's position is its place among them."""

from collections.abc import Collection

from knotary.model.entities import Entity
from knotary.model.names import fold
from knotary.tables.keys import same_key
from knotary.tables.sql import commas, origin, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import EntityState, Property, Table

# The position of a corrected value, which comes after every import.
CORRECTED = 2**20


class ImportOrder:
    def __init__(self, bench: Workbench, entity: Entity, state: EntityState, table: Table) -> None:
        """`table` has the entity's rows. With one import it has no layers, and all its values rank alike."""
        self._bench, self._entity, self._state, self._table = bench, entity, state, table
        self.labels = list(entity.all_imports)
        self._imports = {
            n: state.imports[label]
            for n, label in enumerate(self.labels)
            if label in state.imports
            and state.imports[label].layer.rows
            and same_key(state.imports[label].layer, table)
        }

    @property
    def overlap(self) -> bool:
        """Whether several imports may have one key."""
        layers = [one.layer.rows for one in self._imports.values()]
        return len(layers) > 1 and sum(layers) != self._state.staged.rows

    def placed(self, rows: str, corrections: Collection[int] = ()) -> str:
        """Some of the entity's rows, with two lists of positions. `corrections` are the records of those.

        `_from` has the position of each property's value, or -1. `_held_by` has those of the imports that have the row,
        apart from any that only updates it.
        """
        positions = []
        for one in self._table.properties:
            cell = value(one.name)
            is_corrected = f"own.{origin(one.name)}.record in ({commas(map(str, corrections)) or 'null'})"
            given = "".join(f" when layer{n}.{cell} = own.{cell} then {n}" for n in self._giving(one))
            positions.append(f"case when {is_corrected} then {CORRECTED}{given} else -1 end")
        holding = (f"if(layer{n}._record is null, null, {n})" for n, one in self._imports.items() if one.keeps_keys)
        return f"""(select own.*, [{commas(positions)}] as _from,
            list_filter([{commas(holding)}]::int[], lambda n: n is not null) as _held_by
            from {self._with_layers(rows)})"""

    def precedence(self, name: str) -> list[int]:
        """The positions of the imports, from the one whose value of a property comes first."""
        return [self.labels.index(label) for label in dict.fromkeys([*self._preferred(name), *reversed(self.labels)])]

    def with_preferred(self, rows: str) -> str:
        """The rows, with the values that `prefer` chooses where several imports have one key.

        Staging has made one row of those, in which the last import's values stand.
        """
        cells = []
        for one in self._table.properties:
            giving = self._giving(one) if self._preferred(one.name) else []
            for column in (value(one.name), origin(one.name)) if giving else ():
                best = f"coalesce({commas(f'layer{n}.{value(one.name)}' for n in giving)})"
                stands = f"when {best} is null or {best} = own.{value(one.name)} then own.{column}"
                given = " ".join(f"when layer{n}.{value(one.name)} is not null then layer{n}.{column}" for n in giving)
                cells.append(f"case {stands} {given} end as {column}")
        if not (cells and self.overlap):
            return rows
        return self._bench.temporary(f"select own.* replace ({commas(cells)}) from {self._with_layers(rows)}")

    def _preferred(self, name: str) -> list[str]:
        return next((labels for one, labels in self._entity.prefer.items() if fold(one) == fold(name)), [])

    def _giving(self, one: Property) -> list[int]:
        """The imports whose layers have a property, in order of precedence."""
        return [
            n
            for n in self.precedence(one.name)
            if n in self._imports
            and any(
                (fold(its.name), its.type) == (fold(one.name), one.type) for its in self._imports[n].layer.properties
            )
        ]

    def _with_layers(self, rows: str) -> str:
        """The rows as `own`, each with its row in the layer of each import: `layer0`, `layer1`, ..."""
        joins = (
            f" left join {self._bench.scan(one.layer)} layer{n} on "
            + " and ".join(f"layer{n}.{value(part)} = own.{value(part)}" for part in self._table.key)
            for n, one in self._imports.items()
        )
        return f"{rows} own{''.join(joins)}"
