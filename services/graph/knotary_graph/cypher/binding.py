"""Resolves the names of a parsed query, gives each expression its type, and respells what the engine lacks."""

from collections.abc import Mapping
from dataclasses import replace

from knotary.errors import BadQueryError, quoted, suggest
from knotary_graph.cypher.allowlist import require_allowed
from knotary_graph.cypher.meaning.context import Context, Scope, passed_on, scope_after
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.meaning.patterns import Element, in_scope, typed_paths
from knotary_graph.cypher.meaning.properties import property_names, property_of, refuse_garbled
from knotary_graph.cypher.spellings.respelling import respelled
from knotary_graph.cypher.syntax.tree import (
    LITERALS,
    SUBQUERIES,
    Arm,
    Clause,
    Edge,
    Expression,
    Item,
    Match,
    Projection,
    Sort,
    Unwind,
    conjuncts,
    literal,
    variable,
)
from knotary_graph.cypher.syntax.value_types import UNKNOWN
from knotary_graph.cypher.syntax.walking import everywhere, with_children


class Binder:
    def __init__(self, context: Context, parameters: Mapping[str, Expression]) -> None:
        self._context, self._catalog, self._parameters = context, context.catalog, parameters

    def arm(self, arm: Arm) -> Arm:
        scope: Scope = {}
        bound: list[Clause] = []
        for at, clause in enumerate(arm, 1):
            if isinstance(clause, Match):
                bound.append(self._match(clause, scope))
            elif isinstance(clause, Unwind):
                if in_scope(clause.name, scope):
                    raise BadQueryError(f"{clause.name} is already defined. Give UNWIND another name.")
                bound.append(Unwind(self._expression(clause.items, scope, "list"), clause.name))
            else:
                bound.append(self._projection(clause, scope, returns=at == len(arm)))
            scope = scope_after(bound[-1], scope)
        return tuple(bound)

    def _match(self, match: Match, outer: Scope) -> Match:
        match = replace(match, paths=typed_paths(match.paths, outer, self._catalog))
        scope = outer | match.introduced
        paths = [
            replace(
                path,
                nodes=tuple(self._element(node, scope) for node in path.nodes),
                edges=tuple(self._element(self._walk(edge), scope) for edge in path.edges),
            )
            for path in match.paths
        ]
        return Match(tuple(paths), self._conditions(match.where, scope), match.optional)

    def _element(self, element: Element, scope: Scope) -> Element:
        return (
            replace(element, properties=self._expression(element.properties, scope)) if element.properties else element
        )

    def _walk(self, edge: Edge) -> Edge:
        if not (walk := edge.walk) or not walk.names:
            return edge
        parts = [replace(edge.variable.type.part(part) or UNKNOWN, matched=True) for part in ("rels", "nodes")]
        step = dict(zip(walk.names, parts, strict=True))
        edges, nodes = (tuple(self._expression(one, step) for one in kept) for kept in walk.kept or ((), ()))
        where = walk.where and self._expression(walk.where, step)
        return replace(edge, walk=replace(walk, where=where, kept=walk.kept and (edges, nodes)))

    def _conditions(self, conditions: tuple[Expression, ...], scope: Scope) -> tuple[Expression, ...]:
        return tuple(part for one in conditions for part in conjuncts(self._expression(one, scope)))

    def _projection(self, clause: Projection, scope: Scope, *, returns: bool) -> Projection:
        if clause.star and not scope:
            raise BadQueryError("There is no variable for * to stand for.")
        items = [*(passed_on(scope) if clause.star else ())]
        items += [one for item in clause.items for one in self._named(item, scope, returns=returns)]
        if (clause.order or not returns) and len({item.alias.lower() for item in items}) < len(items):
            raise BadQueryError("Two items have the same name. Names ignore case.")
        bound = Projection(tuple(replace(one, expression=self._expression(one.expression, scope)) for one in items))
        after = scope_after(bound, scope)
        if returns:
            refuse_garbled(frozenset(name for of in after.values() for part in of.within() for name in part.garbled))
        if clause.distinct or bound.aggregates:
            keys = [self._expression(_by_alias(sort.key, items), after) for sort in clause.order]
        else:
            visible = {name: one for name, one in scope.items() if not in_scope(name, after)} | after
            keys = [self._expression(sort.key, visible) for sort in clause.order]
        return replace(
            bound,
            distinct=clause.distinct,
            order=tuple(Sort(key, sort.descending) for key, sort in zip(keys, clause.order, strict=True)),
            skip=clause.skip and self._row_count(clause.skip),
            limit=clause.limit and self._row_count(clause.limit),
            where=self._conditions(clause.where, after),
        )

    def _named(self, item: Item, scope: Scope, *, returns: bool) -> list[Item]:
        """Every item gets an alias, and `n.*` becomes an item for each property."""
        expression = item.expression
        if expression.op == "EVERY" and returns:
            owner = self._expression(expression.args[0], scope)
            prefix = f"{owner.value}." if owner.op == "VARIABLE" else ""
            names = property_names(owner.type, self._catalog)
            return [Item(Expression("PROPERTY", expression.args, name), prefix + name) for name in names]
        if item.alias or expression.op == "VARIABLE":
            return [Item(expression, item.alias or in_scope(expression.value, scope) or expression.value)]
        if not returns:
            raise BadQueryError("An expression in WITH needs a name. Add AS and one.")
        return [Item(expression, self._context.fresh_name(), unnamed=True)]

    def _row_count(self, count: Expression) -> Expression:
        bound = self._expression(count, {})
        if bound.type.kind != "integer" or (bound.op == "INTEGER" and bound.value < 0):
            raise BadQueryError("SKIP and LIMIT take a whole number that is not negative.")
        return count if count.op == "PARAMETER" else bound

    def _expression(self, expression: Expression, scope: Scope, wanted: str = "") -> Expression:
        op, args = expression.op, expression.args
        if op in LITERALS.values():
            return expression
        if op == "PARAMETER":
            return self._parameters[expression.value]
        if op == "VARIABLE":
            if not (name := in_scope(expression.value, scope)):
                raise BadQueryError(
                    f"The variable {quoted(expression.value)} is not defined here.{suggest(expression.value, scope)}"
                )
            if scope[name].kind == "walk" and wanted == "list":
                return make("rels", variable(name, scope[name]))
            return literal(None) if scope[name].kind == "null" else variable(name, scope[name])
        if op == "PROPERTY":
            return property_of(self._expression(args[0], scope), expression.value, self._catalog)
        if op in SUBQUERIES:
            return make(op, value=self._match(expression.value, scope))
        if len(args) == 2 and args[1].op == "LAMBDA":
            items = self._expression(args[0], scope, "list")
            bound = [items, self._lambda(args[1], items, scope)]
        else:
            bound = [self._expression(one, scope, "list" if op in ("size", "INDEX") else "") for one in args]
        call = make(op, *bound, value=expression.value)
        if (other := respelled(call, self._context)) is not None:
            return other
        require_allowed(op, self._catalog)
        return call

    def _lambda(self, function: Expression, items: Expression, scope: Scope) -> Expression:
        """Its variables get new names, so that none can hide another wherever a repair moves them."""
        names = {name.lower(): self._context.fresh_name() for name in function.value}
        renamed = everywhere({"VARIABLE"}, lambda one: variable(names.get(one.value.lower(), one.value)))
        body = self._expression(renamed(function.args[0]), scope | dict.fromkeys(names.values(), items.type.item))
        if body.ops & SUBQUERIES:
            raise BadQueryError("A pattern cannot be matched for each item of a list. UNWIND the list first.")
        return make("LAMBDA", body, value=tuple(names.values()))


def _by_alias(key: Expression, items: list[Item]) -> Expression:
    """After grouping, ORDER BY may repeat an item's expression in place of its name."""
    if key.op == "VARIABLE" and any(item.alias.lower() == key.value.lower() for item in items):
        return key
    alias = next((item.alias for item in items if item.expression == key), None)
    return variable(alias) if alias else with_children(key, lambda part: _by_alias(part, items))
