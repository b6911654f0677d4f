"""In the conditions of a pattern, a function of items misreads a list that another such function gave.

Elsewhere each has a step of its own. Here a chain of them becomes one function where it can, and is refused otherwise.
"""

from dataclasses import replace

from knotary.errors import BadQueryError
from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.meaning.inference import make, retyped
from knotary_graph.cypher.repairs import eager_branches
from knotary_graph.cypher.repairs.item_functions import OPS, applied, is_item_function, over_items
from knotary_graph.cypher.repairs.own_steps import outer_reads
from knotary_graph.cypher.syntax.tree import SUBQUERIES, Expression, Match, variable
from knotary_graph.cypher.syntax.walking import everywhere, found


def without_membership(match: Match, context: Context, *, in_subquery: bool = False) -> Match:
    """`x IN [n IN list | ...]` becomes `any(...)`, which needs only the number of items that pass."""

    def as_any(test: Expression) -> Expression:
        item, items = test.args
        if not is_item_function(items) or item.ops & SUBQUERIES:
            return test
        name = context.fresh_name()
        return over_items("any", items, name, make("=", item, variable(name, items.type.item)))

    if not (match.optional or in_subquery):
        return match
    return replace(match, where=tuple(map(everywhere({"IN"}, as_any), match.where)))


def repair(match: Match, context: Context, *, in_subquery: bool = False) -> Match:
    if not (match.optional or in_subquery):
        return match
    chains = [call for condition in match.where for call in found(condition, OPS) if _is_chain(call)]
    if context.on_kuzu and any(outer_reads(call.args[1]) for call in chains):
        raise BadQueryError(
            "Within an OPTIONAL MATCH or a subquery, Kuzu cannot compare the items of a list comprehension with"
            " another value. Test them in a later WITH ... WHERE."
        )
    where = tuple(map(everywhere(OPS, _joined), match.where))
    if any(map(_reads_filtered_elements, where)):
        raise BadQueryError(
            "Within an OPTIONAL MATCH or a subquery, the engine misreads a list that filters nodes or edges and then"
            " takes their values. Test them with any(), all() or IN, or test the list in a later WITH ... WHERE."
        )
    return replace(match, where=where)


def _reads_filtered_elements(expression: Expression) -> bool:
    """The size of such a list is right; its items are not."""
    if expression.op == "size" and expression.args and _is_chain(expression.args[0]):
        return any(map(_reads_filtered_elements, expression.args[0].args))
    if _is_chain(expression) and expression.args[0].type.item.kind in ("node", "edge"):
        return True
    return any(map(_reads_filtered_elements, expression.args))


def _joined(call: Expression) -> Expression:
    if not _is_chain(call):
        return call
    inner, second = call.args
    items, first = inner.args
    [body], name = first.args, first.value[0]
    if inner.op == "list_transform":
        joined = _joined(over_items(call.op, items, name, applied(second, body)))
        return retyped(joined if call.op == inner.op else make(inner.op, joined, first), call.type)
    if call.op == "list_transform":
        return call
    then = applied(second, variable(name, items.type.item))
    both = eager_branches.repair(form("CASE WHEN $first THEN $then ELSE false END", first=body, then=then))
    return retyped(over_items(call.op, items, name, both), call.type)


def _is_chain(call: Expression) -> bool:
    return is_item_function(call) and is_item_function(call.args[0])
