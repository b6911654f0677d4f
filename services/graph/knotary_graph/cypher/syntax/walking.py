"""Searches and rewrites trees."""

from collections.abc import Callable, Iterator, Set
from dataclasses import replace

from knotary_graph.cypher.syntax.tree import (
    SUBQUERIES,
    Clause,
    Edge,
    Expression,
    Item,
    Match,
    Projection,
    Sort,
    Unwind,
    conjuncts,
)

Change = Callable[[Expression], Expression]


def found(expression: Expression, ops: Set[str]) -> Iterator[Expression]:
    """Every part that has one of these ops, also in subqueries."""
    waiting = [expression]
    while waiting:
        if (part := waiting.pop()).op in ops:
            yield part
        waiting += [child for child in reversed(part.children) if child.ops & ops]


def names_in(expression: Expression) -> set[str]:
    return {one.value for one in found(expression, {"VARIABLE"})}


def item_names_in(expression: Expression) -> set[str]:
    """The names that functions of a list's items give to those items."""
    return {name for function in found(expression, {"LAMBDA"}) for name in function.value}


def expressions_of(clause: Clause) -> tuple[Expression, ...]:
    if isinstance(clause, Match):
        return clause.expressions
    if isinstance(clause, Unwind):
        return (clause.items,)
    own = [*(item.expression for item in clause.items), *(sort.key for sort in clause.order)]
    return tuple(filter(None, [*own, clause.skip, clause.limit, *clause.where]))


def with_children(expression: Expression, change: Change) -> Expression:
    """Changes each operand, or each expression of a subquery. The type stays."""
    if expression.op in SUBQUERIES:
        return Expression(expression.op, (), in_match(expression.value, change), expression.type)
    if not expression.args:
        return expression
    return Expression(expression.op, tuple([change(one) for one in expression.args]), expression.value, expression.type)


def everywhere(ops: Set[str], change: Change) -> Change:
    """Makes the change to every part that has one of these ops, innermost first."""

    def changed(expression: Expression) -> Expression:
        if expression.ops.isdisjoint(ops):
            return expression
        expression = with_children(expression, changed)
        return change(expression) if expression.op in ops else expression

    return changed


def in_clause(clause: Clause, change: Change) -> Clause:
    if isinstance(clause, Match):
        return in_match(clause, change)
    if isinstance(clause, Unwind):
        return Unwind(change(clause.items), clause.name)
    return in_projection(clause, change)


def in_projection(clause: Projection, change: Change) -> Projection:
    """SKIP and LIMIT must stay plain, so they are left alone."""
    return replace(
        clause,
        items=tuple(Item(change(item.expression), item.alias) for item in clause.items),
        order=tuple(Sort(change(sort.key), sort.descending) for sort in clause.order),
        where=_in_conditions(clause.where, change),
    )


def in_match(match: Match, change: Change) -> Match:
    """Changes the conditions, and the filters of walks."""

    def in_edge(edge: Edge) -> Edge:
        if edge.walk and edge.walk.where:
            return replace(edge, walk=replace(edge.walk, where=change(edge.walk.where)))
        return edge

    paths = tuple(replace(path, edges=tuple(map(in_edge, path.edges))) for path in match.paths)
    return Match(paths, _in_conditions(match.where, change), match.optional)


def _in_conditions(conditions: tuple[Expression, ...], change: Change) -> tuple[Expression, ...]:
    return tuple(part for one in conditions for part in conjuncts(change(one)))
