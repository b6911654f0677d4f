"""The labels, properties and functions of a database. Each is looked up when a query first needs it."""

from collections.abc import Iterable
from functools import cache, cached_property

from knotary.errors import BadQueryError, quoted, suggest
from knotary_graph.cypher.syntax.value_types import Type, common, from_engine_name
from knotary_graph.snapshot.engine import Database


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.ends = cache(database.ends_of)
        self.has_loops = cache(database.has_loops)
        self.has_parallels = cache(database.has_parallels)
        self._columns = cache(database.columns_of)
        self.properties = cache(self._properties)

    @cached_property
    def functions(self) -> frozenset[str]:
        return self._database.functions()

    @cached_property
    def _labels(self) -> dict[str, dict[str, str]]:
        return {kind: {name.lower(): name for name in self._database.labels(kind)} for kind in ("node", "edge")}

    def labels(self, kind: str, written: Iterable[str] = ()) -> frozenset[str]:
        """The labels of nodes or of edges as the graph spells them: those written, or else all."""
        known = self._labels[kind]
        for label in written:
            if label.lower() not in known:
                what = "entity" if kind == "node" else "relationship"
                raise BadQueryError(f"There is no {what} {quoted(label)}.{suggest(label, known.values())}")
        return frozenset(known[label.lower()] for label in written) or frozenset(known.values())

    def key_of(self, entity: str) -> str:
        return next(name for name, _, is_key in self._columns(entity) if is_key)

    def _properties(self, labels: frozenset[str]) -> dict[str, tuple[str, Type]]:
        """The name and type of each property that any of the labels has, by its name in lower case."""
        held: dict[str, list[tuple[str, Type]]] = {}
        for label in sorted(labels):
            for name, engine_type, is_key in self._columns(label):
                declared = from_engine_name(engine_type)
                if declared.kind == "list":
                    declared = Type("list", parts=(("", Type(declared.item.kind, nullable=False)),))
                held.setdefault(name.lower(), []).append((name, Type(declared.kind, not is_key, declared.parts)))
        return {
            folded: (found[0][0], common(one for _, one in found).or_null(len(found) < len(labels)))
            for folded, found in held.items()
        }
