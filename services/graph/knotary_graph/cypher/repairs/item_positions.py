"""A function of a list's items reads the wrong ones, unless they are the first 2,048 that the engine holds in a batch.

That goes for the properties of an item, and for an item within CASE, coalesce, a list or a map. So the function runs
over the list's positions instead, and looks each item up.
"""

from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.repairs.item_functions import OPS, applied, is_item_function, over_items
from knotary_graph.cypher.syntax.tree import SUBQUERIES, Clause, Expression, Match, variable
from knotary_graph.cypher.syntax.value_types import Type
from knotary_graph.cypher.syntax.walking import expressions_of, in_clause, with_children

# The engine cannot work these out within such a function. A list that one gives is the first of its batch anyway.
_NOT_WITHIN = frozenset({"PARAMETER", "LAMBDA"})


def repair(clause: Clause, context: Context) -> Clause:
    # In the conditions of a pattern, Kuzu fails on such a function if it reads anything but its item.
    has_pattern = isinstance(clause, Match) or any(one.ops & SUBQUERIES for one in expressions_of(clause))
    return clause if context.on_kuzu and has_pattern else in_clause(clause, _by_position)


def _by_position(expression: Expression) -> Expression:
    if expression.op == "LAMBDA" or expression.ops.isdisjoint(OPS):
        return expression
    call = with_children(expression, _by_position)
    if not is_item_function(call) or call.args[0].ops & _NOT_WITHIN:
        return call
    items, function = call.args
    name = function.value[0]
    item = make("INDEX", items, variable(name, Type("integer", nullable=False)))
    positions = form("range(1, size($it))", it=items)
    result = over_items(call.op, positions, name, applied(function, item))
    if call.op == "list_filter":
        # Of an empty list, list_filter keeps what it kept of the one before.
        kept = form("CASE WHEN size($it) > 0 THEN $kept ELSE $all END", it=items, kept=result, all=positions)
        result = over_items("list_transform", kept, name, item)
    return Expression(result.op, result.args, None, call.type)
