"""list_filter and list_transform, which list comprehensions become.

A function that does not use its item is worked out for one row only. And for a list that is null or empty,
list_filter gives what it gave for another row.
"""

from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import Expression, literal, variable
from knotary_graph.cypher.syntax.value_types import engine_name
from knotary_graph.cypher.syntax.walking import everywhere, names_in

OPS = frozenset({"list_filter", "list_transform"})


def repair(call: Expression) -> Expression:
    if not is_item_function(call):
        return call
    items, function = call.args
    [body], name = function.args, function.value[0]
    if name not in names_in(body):
        tied = (
            "$body AND ($item IS NULL OR $item IS NOT NULL)"
            if body.type.kind == "boolean"
            else "[$body, $body][CASE WHEN $item IS NULL THEN 1 ELSE 2 END]"
        )
        body = form(tied, item=variable(name), body=body)
        function = Expression("LAMBDA", (body,), function.value, function.type)
    if call.op != "list_filter" or (items.op == "LIST" and items.args):
        return Expression(call.op, (items, function), None, call.type)
    present = items
    if items.type.nullable and (of := engine_name(items.type)):
        present = form("coalesce($items, cast([], $of))", items=items, of=literal(of))
    filtered = Expression(call.op, (present, function), None, call.type)
    return form("CASE WHEN size($items) > 0 THEN $filtered ELSE $items END", items=items, filtered=filtered)


def is_item_function(call: Expression) -> bool:
    return call.op in OPS and [part.op for part in call.args[1:]] == ["LAMBDA"]


def over_items(op: str, items: Expression, name: str, body: Expression) -> Expression:
    """A call that works out `body` for each item, which it calls `name`."""
    return make(op, items, make("LAMBDA", body, value=(name,)))


def applied(function: Expression, item: Expression) -> Expression:
    """The body of a function of items, with an expression in its item's place."""
    return everywhere({"VARIABLE"}, lambda one: item if one.value == function.value[0] else one)(function.args[0])
