"""Grouping becomes a step of its own, with only keys and bare aggregates, and the DISTINCT ones last.

Kuzu gives 0 or null for a plain aggregate that follows a DISTINCT one. Neither engine finds every aggregate that is
part of a larger expression. DISTINCT is done by grouping too: both skip one of constants, and where Ladybug finds
one needless, it removes it but keeps a plan that counted on it.
"""

from dataclasses import replace

from knotary.errors import BadQueryError
from knotary_graph.cypher.meaning.context import Context, Scope, passed_on, scope_after
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import AGGREGATES, Clause, Expression, Item, Projection, variable
from knotary_graph.cypher.syntax.walking import expressions_of, found, names_in, with_children


def repair(clause: Clause, scope: Scope, context: Context) -> list[Clause]:
    own = {item.expression for item in clause.items} if isinstance(clause, Projection) else set()
    if any(one.ops & AGGREGATES and one not in own for one in expressions_of(clause)):
        raise BadQueryError(
            "An aggregate can stand only in an item of WITH or RETURN. Name it there, and use the name."
        )
    if isinstance(clause, Projection) and clause.distinct and not clause.aggregates:
        counted = Projection((*clause.items, Item(make("count_star", value=False), context.fresh_name())))
        return [counted, replace(clause, items=passed_on(scope_after(clause, scope)), distinct=False)]
    if not (isinstance(clause, Projection) and clause.aggregates):
        return [clause]
    keys = [item.expression for item in clause.items if not item.expression.ops & AGGREGATES]
    aggregates = [one for item in clause.items for one in found(item.expression, AGGREGATES)]
    ordered = sorted(dict.fromkeys(aggregates), key=lambda one: bool(one.value))
    if any(part.ops & AGGREGATES for one in ordered for part in one.args):
        raise BadQueryError("An aggregate cannot hold another. Work out the inner one in a WITH first.")
    if ordered == [item.expression for item in clause.items if item.expression.ops & AGGREGATES]:
        return [clause]
    names = {one: one if one.op == "VARIABLE" else context.fresh(one.type) for one in [*keys, *ordered]}
    grouped = Projection(tuple(Item(one, named.value) for one, named in names.items()))

    def by_name(part: Expression) -> Expression:
        named = names.get(part)
        return variable(named.value, part.type) if named else with_children(part, by_name)

    items = tuple(Item(by_name(item.expression), item.alias) for item in clause.items)
    if loose := set(scope).difference(one.alias for one in grouped.items) & {
        n for i in items for n in names_in(i.expression)
    }:
        raise BadQueryError(
            f"{min(loose)} stands beside an aggregate, but is not grouped by. Make it an item of its own."
        )
    return [grouped, replace(clause, items=items)]
