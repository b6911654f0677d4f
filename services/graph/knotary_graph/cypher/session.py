"""Answers users' queries from one database: parse, bind, repair, write, run."""

import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from knotary_graph.cypher.binding import Binder
from knotary_graph.cypher.column_names import column_names
from knotary_graph.cypher.meaning.catalog import Catalog
from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.parameters import Shape, conformed_value, parameters_in, shapes_of, typed_parameter
from knotary_graph.cypher.repairing import repaired
from knotary_graph.cypher.syntax.parsing import parse
from knotary_graph.cypher.syntax.tree import MAX_DEPTH, Arm, Query
from knotary_graph.cypher.syntax.writing import engine_parameter, written
from knotary_graph.snapshot.engine import NAME, Database, EngineError

_CACHED_QUERIES = 512
_CACHED_CHARACTERS = 10_000
# A walk of the tree takes a few of Python's frames for each level.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 10 * MAX_DEPTH))


@dataclass
class Translation:
    """What the engine is asked. `columns` is filled in once the query has run."""

    text: str
    parameters: Collection[str]
    shapes: dict[str, Shape]
    parsed: Query
    first_arm: Arm
    columns: list[str] = field(default_factory=list)


class Session:
    def __init__(self, database: Database) -> None:
        self._database, self._catalog = database, Catalog(database)
        self._parsed = lru_cache(_CACHED_QUERIES)(_parsed)
        self._translated = lru_cache(_CACHED_QUERIES)(self._translate)

    def query(self, cypher: str, parameters: Mapping[str, object]) -> tuple[list[str], Iterator[list[Any]]]:
        """The names of the columns, and the rows."""
        translation = self.translation(cypher, parameters)
        values = {name: conformed_value(parameters[name], shape.type) for name, shape in translation.shapes.items()}
        if not translation.columns:
            ask = partial(self._names, values=values)
            translation.columns = column_names(translation.parsed, translation.first_arm, ask)
        return translation.columns, self._run(translation.text, translation.parameters, values)[1]

    def translation(self, cypher: str, parameters: Mapping[str, object]) -> Translation:
        try:
            return self._translated(cypher, shapes_of(self._parsed(cypher)[1], parameters))
        finally:
            if len(cypher) > _CACHED_CHARACTERS:  # Its tree is too large to keep.
                self._parsed.cache_clear()
                self._translated.cache_clear()

    def _translate(self, cypher: str, shapes: tuple[Shape, ...]) -> Translation:
        parsed, names = self._parsed(cypher)
        context = Context(self._catalog, NAME, cypher)
        binder = Binder(context, dict(zip(names, map(typed_parameter, names, shapes), strict=True)))
        bound = Query(tuple(map(binder.arm, parsed.arms)), parsed.keeps_repeats)
        query = repaired(bound, context)
        return Translation(
            written(query), parameters_in(query), dict(zip(names, shapes, strict=True)), parsed, bound.arms[0]
        )

    def _names(self, query: Query, values: Mapping[str, object]) -> list[str] | None:
        try:
            columns, rows = self._run(written(query), parameters_in(query), values)
        except EngineError:
            return None
        list(rows)  # Closes the connection.
        return columns

    def _run(self, text: str, used: Collection[str], values: Mapping[str, object]) -> tuple[list[str], Iterator[Any]]:
        return self._database.query(text, {engine_parameter(name): values[name] for name in used})


def _parsed(cypher: str) -> tuple[Query, dict[str, bool]]:
    query = parse(cypher)
    return query, parameters_in(query)
