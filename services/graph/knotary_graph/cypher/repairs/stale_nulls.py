"""A function of three arguments, once it has given null for a row, gives null in that place of the next batch too.

So it is never given a null, and the result is made null afterwards.
"""

from knotary_graph.cypher.meaning.forms import form, unless_null
from knotary_graph.cypher.meaning.inference import retyped
from knotary_graph.cypher.syntax.tree import Expression, literal
from knotary_graph.cypher.syntax.value_types import engine_name

OPS = frozenset({"substring", "substr", "replace", "lpad", "rpad", "split_part", "regexp_replace", "regexp_extract"})
OPS |= {"regexp_extract_all", "list_slice", "array_slice", "list_sort", "range", "make_date"}
# What stands in for a null. Each of these functions accepts it.
_HARMLESS = {"text": literal("x"), "integer": literal(1)}


def repair(call: Expression) -> Expression:
    if len(call.args) < 3 or not any(one.type.nullable for one in call.args):
        return call
    filled = Expression(call.op, tuple(map(_filled, call.args)), call.value, call.type)
    return retyped(unless_null(list(call.args), filled), call.type)


def _filled(value: Expression) -> Expression:
    if not value.type.nullable:
        return value
    if value.type.kind == "list" and (name := engine_name(value.type)):
        return form("coalesce($it, cast([], $name))", it=value, name=literal(name))
    other = _HARMLESS.get(value.type.kind)
    return form("coalesce($it, $other)", it=value, other=other) if other else value
