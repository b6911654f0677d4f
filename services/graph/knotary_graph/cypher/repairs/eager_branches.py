"""The engine works out every branch of a CASE, and both sides of AND and OR, for every row.

So `CASE WHEN n = 0 THEN 0 ELSE 10 / n END` fails. An operand that can fail is made null where its branch is not taken.
"""

from knotary_graph.cypher.meaning.forms import form, joined
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import AGGREGATES, SUBQUERIES, Expression, literal
from knotary_graph.cypher.syntax.walking import with_children

OPS = frozenset({"CASE", "AND", "OR"})
_CAN_FAIL = frozenset({"/", "%", "cast", "date", "timestamp"})
_APART = AGGREGATES | SUBQUERIES | {"LAMBDA"}


def repair(call: Expression) -> Expression:
    if call.ops.isdisjoint(_CAN_FAIL):
        return call
    args: list[Expression] = []
    for at, one in enumerate(call.args):
        if any(map(_failing_operand, _parts(one))):
            one = _guarded(one, _reached(call.op, args, is_then=call.op == "CASE" and at % 2 == 1))
        args.append(one)
    return Expression(call.op, tuple(args), None, call.type)


def in_conditions(conditions: tuple[Expression, ...]) -> tuple[Expression, ...]:
    return repair(make("AND", *conditions)).args if len(conditions) > 1 else conditions


def _reached(op: str, before: list[Expression], *, is_then: bool) -> list[Expression]:
    """What must hold for the operand after these to count."""
    if op == "AND":
        return [form("coalesce($it, true)", it=one) for one in before if not one.ops & SUBQUERIES]
    failed = before if op == "OR" else before[: len(before) - is_then : 2]
    return [form("NOT coalesce($it, false)", it=one) for one in failed] + (before[-1:] if is_then else [])


def _parts(expression: Expression) -> list[Expression]:
    if expression.op in _APART or expression.ops.isdisjoint(_CAN_FAIL):
        return []
    return [expression, *(part for one in expression.args for part in _parts(one))]


def _failing_operand(call: Expression) -> Expression | None:
    """A whole number's divisor, or text that is converted."""
    if call.op in ("/", "%"):
        divisor = call.args[1]
        return divisor if call.type.kind != "float" and not (divisor.op == "INTEGER" and divisor.value) else None
    if call.op in _CAN_FAIL and call.args and call.args[0].type.kind == "text":
        return call.args[0] if "VARIABLE" in call.ops or "PARAMETER" in call.ops else None
    return None


def _guarded(expression: Expression, conditions: list[Expression]) -> Expression:
    if not conditions or expression.op in _APART or expression.ops.isdisjoint(_CAN_FAIL):
        return expression
    call = with_children(expression, lambda one: _guarded(one, conditions))
    if not (operand := _failing_operand(call)):
        return call
    guard = make("CASE", joined("AND", conditions), operand, literal(None))
    args = (call.args[0], guard) if call.op in ("/", "%") else (guard, *call.args[1:])
    return Expression(call.op, args, None, call.type)
