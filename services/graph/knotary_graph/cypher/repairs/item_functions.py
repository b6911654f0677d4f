"""list_filter and list_transform, which list comprehensions become.

A function that does not use its item is worked out for one row only. And list_filter takes whether a list is null from
another row, once some rows have been filtered out.
"""

from knotary_graph.cypher.meaning.forms import form, unless_null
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
    if call.op == "list_filter" and items.type.nullable and (of := engine_name(items.type)):
        present = form("coalesce($items, cast([], $of))", items=items, of=literal(of))
        return unless_null([items], Expression(call.op, (present, function), None, call.type))
    return Expression(call.op, (items, function), None, call.type)
