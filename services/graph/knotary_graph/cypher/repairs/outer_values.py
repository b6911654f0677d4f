"""Values from outside, in the conditions of an OPTIONAL MATCH, an EXISTS or a COUNT.

The engine joins the inside to the outside on those values, and a null joins nothing. So each travels in a map, which is
never null. A value that a property must equal is only given a name, which lets the engine join on it by hashing.
"""

from collections.abc import Set
from dataclasses import replace

from knotary.errors import BadQueryError
from knotary_graph.cypher.meaning.context import Context, Scope, scope_after
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.repairs import own_steps
from knotary_graph.cypher.syntax.tree import (
    COMPARISONS,
    SUBQUERIES,
    Clause,
    Expression,
    Item,
    Match,
    Projection,
    Unwind,
    variable,
)
from knotary_graph.cypher.syntax.walking import found, item_names_in, names_in, with_children

_NULL_FOR_NULL = COMPARISONS | {
    "+",
    "-",
    "*",
    "/",
    "%",
    "id",
    "PROPERTY",
    "VARIABLE",
    "PARAMETER",
    "cast",
    "lower",
    "tolower",
}
_NULL_FOR_NULL |= {"TEXT", "INTEGER", "FLOAT", "BOOLEAN", "contains", "starts_with", "ends_with"}


def repair(clause: Clause, scope: Scope, context: Context) -> list[Clause]:
    counting = isinstance(clause, Projection) and any(item.expression.op == "COUNT" for item in clause.items)
    carrier = _Carrier(scope, context, counting=counting)
    after: list[Clause] = []
    if isinstance(clause, Match):
        clause = carrier.match(clause, nulls_count=clause.optional)
    elif isinstance(clause, Projection) and clause.items and (last := clause.items[-1]).expression.op in SUBQUERIES:
        subquery = replace(last.expression, value=carrier.match(last.expression.value, nulls_count=True))
        kept = [Item(one, one.value) for one in carrier.names.values()]
        result = context.fresh(subquery.type) if counting or kept else variable(last.alias)
        clause = replace(clause, items=(*clause.items[:-1], *kept, Item(subquery, result.value)))
        after = [Unwind(make("LIST", result), last.alias)] if counting or kept else []
    # What WITH names is only an alias, which the engine may work out again after it has discarded the operands.
    before: list[Clause] = []
    for value, named in carrier.names.items():
        for step in own_steps.repair(Unwind(make("LIST", value), named.value), scope, context):
            before.append(step)
            scope = scope_after(step, scope)
    return [*before, clause, *after]


class _Carrier:
    def __init__(self, scope: Scope, context: Context, *, counting: bool) -> None:
        self._scope, self._context, self._counting = scope, context, counting
        self.names: dict[Expression, Expression] = {}

    def match(self, match: Match, *, nulls_count: bool) -> Match:
        where = tuple(self._condition(one, nulls_count=nulls_count) for one in match.where)
        for nested in (part for one in where for part in found(one, SUBQUERIES)):
            _refuse_nulls(nested.value, set(self.names.values()))
        for condition in (one for one in where if one.op != "EXISTS"):
            _refuse_null_nodes(condition, self._scope.keys() - {node.variable.value for node in match.nodes})
        return replace(match, where=where)

    def _condition(self, condition: Expression, *, nulls_count: bool) -> Expression:
        if condition.op == "=" and not (nulls_count and self._context.on_kuzu and _may_be_null(condition)):
            for inner, outer in (condition.args, condition.args[::-1]):
                if inner.op in ("PROPERTY", "id") and not self._is_outer(inner) and self._is_outer(outer):
                    if not self._counting:
                        return make("=", inner, self._named(outer))
                    # A COUNT that is joined on a named value gives 1 where it should give 0.
                    if outer.op in ("PROPERTY", "id") and outer.args[0].type.matched:
                        return condition
        return self._carried(condition) if nulls_count else condition

    def _carried(self, part: Expression) -> Expression:
        if not self._is_outer(part) or part.type.kind in ("node", "edge") or part.op == "LAMBDA":
            return with_children(part, self._carried)
        return Expression("PROPERTY", (self._named(make("MAP", part, value=("v",))),), "v", part.type)

    def _is_outer(self, part: Expression) -> bool:
        names = names_in(part) - item_names_in(part)
        return bool(names) and names <= self._scope.keys() and not part.ops & SUBQUERIES

    def _named(self, value: Expression) -> Expression:
        return self.names.setdefault(value, self._context.fresh(value.type))


def _may_be_null(equality: Expression) -> bool:
    """Kuzu mishandles a null even as the key of a plain join."""
    return any(side.type.nullable for side in equality.args)


def _refuse_null_nodes(condition: Expression, outer: Set[str]) -> None:
    """A subquery within another pattern loses the rows in which a node from outside both is null."""
    for node in (node.variable for subquery in found(condition, SUBQUERIES) for node in subquery.value.nodes):
        if node.value in outer and node.type.nullable:
            raise BadQueryError(
                f"A subquery within another pattern cannot start from {node.value}, which may be null."
                " Match the outer pattern first, and test the subquery in a later WITH ... WHERE."
            )


def _refuse_nulls(nested: Match, carriers: set[Expression]) -> None:
    """Within another pattern there is no place for a WITH. A condition that a null fails anyway is still right."""
    for condition in nested.where:
        if condition.ops <= _NULL_FOR_NULL:
            continue
        own = {*nested.introduced, *item_names_in(condition)}
        own |= {one.value for one in carriers} | {
            n for one in found(condition, SUBQUERIES) for n in one.value.introduced
        }
        for read in found(condition, {"PROPERTY"}):
            if read.type.nullable and names_in(read) - own:
                raise BadQueryError(
                    f"A subquery within another pattern cannot test {read.value}, which may be null, in this way."
                    " Match the outer pattern first, and test the subquery in a later WITH ... WHERE."
                )
