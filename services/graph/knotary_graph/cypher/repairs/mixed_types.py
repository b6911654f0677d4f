"""Values that meet get one type: in a list, in the branches of a CASE, and on the two sides of a comparison.

The engine gives a CASE the type of its last THEN, and rounds the rest to fit. It pairs the values of maps by position.
"""

from knotary_graph.cypher.meaning.forms import unless_null
from knotary_graph.cypher.syntax.tree import COMPARISONS, Expression, literal
from knotary_graph.cypher.syntax.value_types import Type, common, engine_name

OPS = COMPARISONS | {"LIST", "CASE", "coalesce", "ifnull", "+", "list_concat"}


def repair(call: Expression) -> Expression:
    args = list(call.args)
    places = [*range(1, len(args), 2), len(args) - 1] if call.op == "CASE" else list(range(len(args)))
    shared = common(args[at].type for at in places)
    if call.op in COMPARISONS | {"+"} and shared.kind not in ("list", "map"):
        return call
    for at in places:
        args[at] = conformed(args[at], shared)
    if call.op == "CASE" and shared.kind == "unknown":
        # The engine finds the type itself, if a last branch that is never taken has all the others in it.
        args[-1:-1] = [literal(False), Expression("coalesce", tuple(args[at] for at in places))]
    return Expression(call.op, tuple(args), call.value, call.type)


def conformed(value: Expression, to: Type) -> Expression:
    if value.op == "NULL":
        return Expression("NULL", type=to.or_null() if to.kind != "map" else value.type)
    if to.kind == "map" and value.type.kind == "map" and _layout(value.type) != _layout(to):
        parts = tuple(conformed(_part(value, key), part) for key, part in to.parts)
        return unless_null([value], Expression("MAP", parts, tuple(key for key, _ in to.parts), to))
    if value.op == "LIST" and value.args and to.kind == "list":
        return Expression("LIST", tuple(conformed(item, to.item) for item in value.args), None, to)
    if _layout(value.type) == _layout(to) or not (name := engine_name(to)):
        return value
    if value.op == "INTEGER" and to.kind == "float":
        return literal(float(value.value))
    return Expression("cast", (value, literal(name)), None, to)


def _layout(of: Type) -> object:
    return of.kind, [(key, _layout(part)) for key, part in of.parts]


def _part(owner: Expression, key: str) -> Expression:
    keys = [name.lower() for name, _ in owner.type.parts]
    if key.lower() not in keys:
        return literal(None)
    at = keys.index(key.lower())
    return owner.args[at] if owner.op == "MAP" else Expression("PROPERTY", (owner,), key, owner.type.parts[at][1])
