"""As a WHEN or a WHERE, a boolean that is not a comparison selects the wrong rows. It is compared with true."""

from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.syntax.tree import COMPARISONS, Expression

OPS = frozenset({"CASE"})
_SOUND = COMPARISONS | {"BOOLEAN", "EXISTS"}


def repair(case: Expression) -> Expression:
    args = list(case.args)
    args[:-1:2] = in_conditions(case.args[:-1:2])
    return Expression("CASE", tuple(args), None, case.type)


def in_conditions(conditions: tuple[Expression, ...]) -> tuple[Expression, ...]:
    return tuple(one if _is_sound(one) else form("$it = true", it=one) for one in conditions)


def _is_sound(condition: Expression) -> bool:
    """Ladybug simplifies an AND or an OR with a constant operand to something that it cannot run."""
    if condition.op in ("AND", "OR"):
        return all("VARIABLE" in one.ops for one in condition.args)
    return condition.op in _SOUND
