"""The engine groups by what is not quite a thing's identity, so that is disguised.

It takes a node's key for unique among all entities, an edge that was matched from both ends for two, and each null
edge for another.
"""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context, Scope
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.meaning.inference import retyped
from knotary_graph.cypher.syntax.tree import Clause, Expression, Item, Projection


def repair(clause: Clause, _: Scope, context: Context) -> list[Clause]:
    if not isinstance(clause, Projection):
        return [clause]
    grouped = clause.distinct or clause.aggregates
    items = [Item(_disguised(item.expression, context, grouped=grouped), item.alias) for item in clause.items]
    return [replace(clause, items=tuple(items))]


def _disguised(value: Expression, context: Context, *, grouped: bool) -> Expression:
    of = value.type
    if grouped and of.matched and of.kind == "edge" and (of.undirected or of.nullable):
        return retyped(form("CASE WHEN $edge IS NOT NULL THEN $edge END", edge=value), of.as_value())
    return form("CASE WHEN $key IS NOT NULL THEN $key END", key=value) if _is_shared_key(value, context) else value


def _is_shared_key(read: Expression, context: Context) -> bool:
    if read.op != "PROPERTY" or (owner := read.args[0].type).kind != "node" or len(owner.labels) < 2:
        return False
    return any(context.catalog.key_of(label).lower() == read.value.lower() for label in owner.labels)
