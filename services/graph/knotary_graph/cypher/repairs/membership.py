"""`x IN list` must be false for an empty list, even if x is null, and null if x is not found among nulls."""

from knotary_graph.cypher.meaning.forms import form, identity, joined
from knotary_graph.cypher.meaning.inference import make, retyped
from knotary_graph.cypher.syntax.tree import Expression, literal
from knotary_graph.cypher.syntax.value_types import ENGINE_NAMES, Type, list_of

OPS = frozenset({"IN"})


def repair(test: Expression) -> Expression:
    item, items = test.args
    if items.type.kind == "null":
        return Expression("NULL", type=test.type)
    if items.op == "LIST" and (items.type.item.nullable or "VARIABLE" in items.ops or not items.args):
        return joined("OR", [make("=", item, one) for one in items.args])
    if item.type.kind == "null":
        return form("size($items) > 0 AND $null", items=items, null=Expression("NULL", type=test.type))
    item, items = _comparable(item, items)
    if items.type.item.nullable:
        present = form("list_filter($items, item -> item IS NOT NULL)", items=items)
        found = form(
            "$item IN $present OR (size($present) < size($items) AND $null)",
            item=item,
            items=items,
            present=present,
            null=Expression("NULL", type=test.type),
        )
    else:
        found = make("IN", item, items)
    if item.type.nullable and items.op != "LIST":
        return form("size($items) > 0 AND $found", items=items, found=found)
    return found


def _comparable(item: Expression, items: Expression) -> tuple[Expression, Expression]:
    """Nodes and edges are compared by identity, and text is converted as it is for `=`."""
    if item.type.kind in ("node", "edge") and items.type.item.kind == item.type.kind:
        ids = list_of(Type("unknown", items.type.item.nullable), items.type.nullable)
        return identity(item), retyped(form("properties($items, '_id')", items=items), ids)
    if items.type.item.kind == "text" and item.type.kind != "text" and (name := ENGINE_NAMES.get(item.type.kind)):
        return item, retyped(make("cast", items, literal(f"{name}[]")), items.type)
    return item, items
