"""list_filter and list_transform, which list comprehensions become.

A function that does not use its item is worked out for one row only. And for a list that is null or empty,
list_filter gives what it gave for another row.
"""

from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.syntax.tree import Expression, literal, variable
from knotary_graph.cypher.syntax.value_types import engine_name
from knotary_graph.cypher.syntax.walking import names_in

OPS = frozenset({"list_filter", "list_transform"})


def repair(call: Expression) -> Expression:
    if [one.op for one in call.args[1:]] != ["LAMBDA"]:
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
