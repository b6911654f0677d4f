"""all, any, none and single misread a condition that is null. They are worked out from counts of items."""

from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import QUANTIFIERS, Expression
from knotary_graph.cypher.syntax.value_types import Type

OPS = QUANTIFIERS
# $holds and $fails count the items for which the condition is true and false. $open is null if others remain.
_FORMS = {
    "any": "$holds > 0 OR $open",
    "none": "NOT ($holds > 0 OR $open)",
    "all": "NOT ($fails > 0 OR $open)",
    "single": "$holds < 2 AND ($holds = 1 XOR $open)",
}


def repair(test: Expression) -> Expression:
    items, function = test.args
    condition = function.args[0]

    def count(holding: Expression) -> Expression:
        return make("size", make("list_filter", items, make("LAMBDA", holding, value=function.value)))

    holds, fails = count(form("$it = true", it=condition)), count(form("$it = false", it=condition))
    null = Expression("NULL", type=Type("boolean"))
    undecided = form("$holds + $fails < size($items) AND $null", holds=holds, fails=fails, items=items, null=null)
    return form(_FORMS[test.op], holds=holds, fails=fails, open=undecided if condition.type.nullable else form("false"))
