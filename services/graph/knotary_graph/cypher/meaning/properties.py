"""Reads a property of a node, an edge or a map, or a part of a date."""

from knotary.errors import BadQueryError, listed, quoted, suggest
from knotary_graph.cypher.meaning.catalog import Catalog
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import Expression, literal
from knotary_graph.cypher.syntax.value_types import UNKNOWN, Type

_DATE_PARTS = ("year", "quarter", "month", "day", "hour", "minute", "second")


def property_of(owner: Expression, name: str, catalog: Catalog) -> Expression:
    of = owner.type
    if of.kind in ("date", "timestamp"):
        if name.lower() not in _DATE_PARTS:
            raise BadQueryError(f"A date has no part {quoted(name)}.{suggest(name, _DATE_PARTS)}")
        return make("date_part", literal(name.lower()), owner)
    if of.kind in ("map", "null"):
        if not (part := of.part(name)) or part.kind == "null":
            return literal(None)
        return Expression("PROPERTY", (owner,), name, part.or_null(of.nullable))
    if of.kind not in ("node", "edge"):
        return Expression("PROPERTY", (owner,), name, UNKNOWN)
    refuse_garbled(of.garbled & {name.lower()})
    if held := catalog.properties(of.labels).get(name.lower()):
        return Expression("PROPERTY", (owner,), held[0], held[1].or_null(of.nullable))
    if of.inferred and (held := catalog.properties(catalog.labels(of.kind)).get(name.lower())):
        return Expression("NULL", type=held[1].or_null())
    labels = listed(sorted(of.labels), most=3) or "The graph"
    raise BadQueryError(f"{labels} has no property {quoted(name)}.{suggest(name, property_names(of, catalog))}")


def refuse_garbled(names: frozenset[str]) -> None:
    if names:
        raise BadQueryError(
            f"The parts of this path hold {min(names)} with different types, which the engine would garble. Return its"
            " nodes by their own variables, or other properties, as in [n IN nodes(p) | n.name]."
        )


def property_names(of: Type, catalog: Catalog) -> list[str]:
    if of.kind not in ("node", "edge", "map"):
        raise BadQueryError("Only a node, an edge or a map has properties.")
    if of.kind == "map":
        return [name for name, _ in of.parts]
    return [name for name, _ in catalog.properties(of.labels).values()]
