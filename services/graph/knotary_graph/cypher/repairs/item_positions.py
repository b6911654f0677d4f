"""A function of a list's items reads the wrong ones, unless they are the first 2,048 that the engine holds in a batch.

That goes for the properties of an item, and for an item within CASE, coalesce, a list or a map. So the function runs
over the list's positions instead, and looks each item up.
"""

from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import SUBQUERIES, Clause, Expression, Match, variable
from knotary_graph.cypher.syntax.value_types import Type
from knotary_graph.cypher.syntax.walking import everywhere, expressions_of, in_clause, with_children

_OPS = frozenset({"list_filter", "list_transform"})
# The engine cannot work these out within such a function. A list that one gives is the first of its batch anyway.
_NOT_WITHIN = frozenset({"PARAMETER", "LAMBDA"})


def repair(clause: Clause, context: Context) -> Clause:
    # In the conditions of a pattern, Kuzu fails on such a function if it reads anything but its item.
    has_pattern = isinstance(clause, Match) or any(one.ops & SUBQUERIES for one in expressions_of(clause))
    return clause if context.on_kuzu and has_pattern else in_clause(clause, _by_position)


def _by_position(expression: Expression) -> Expression:
    if expression.op == "LAMBDA" or expression.ops.isdisjoint(_OPS):
        return expression
    call = with_children(expression, _by_position)
    if call.op not in _OPS or call.args[-1].op != "LAMBDA" or call.args[0].ops & _NOT_WITHIN:
        return call
    items, function = call.args
    name = function.value[0]
    item = make("INDEX", items, variable(name, Type("integer", nullable=False)))
    body = everywhere({"VARIABLE"}, lambda one: item if one.value == name else one)(function.args[0])
    positions = form("range(1, size($it))", it=items)
    result = make(call.op, positions, make("LAMBDA", body, value=(name,)))
    if call.op == "list_filter":
        # Of an empty list, list_filter keeps what it kept of the one before.
        kept = form("CASE WHEN size($it) > 0 THEN $kept ELSE $all END", it=items, kept=result, all=positions)
        result = make("list_transform", kept, make("LAMBDA", item, value=(name,)))
    return Expression(result.op, result.args, None, call.type)
