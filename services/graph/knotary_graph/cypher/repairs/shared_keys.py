"""The engine groups by a node's key alone, though nodes of two entities may have the same one. The key is disguised."""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context, Scope
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.syntax.tree import Clause, Expression, Item, Projection


def repair(clause: Clause, _: Scope, context: Context) -> list[Clause]:
    if not isinstance(clause, Projection):
        return [clause]
    items = [
        Item(form("CASE WHEN $key IS NOT NULL THEN $key END", key=item.expression), item.alias)
        if _is_shared_key(item.expression, context)
        else item
        for item in clause.items
    ]
    return [replace(clause, items=tuple(items))]


def _is_shared_key(read: Expression, context: Context) -> bool:
    if read.op != "PROPERTY" or (owner := read.args[0].type).kind != "node" or len(owner.labels) < 2:
        return False
    return any(context.catalog.key_of(label).lower() == read.value.lower() for label in owner.labels)
