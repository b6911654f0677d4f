"""Subqueries, and functions of a list's items, are worked out in a WITH of their own.

Straight after a scan that reads no property, the engine drops the rows for which a COUNT is 0. And the repair of outer
values needs a place before the subquery. A function of items is right only if it gets its rows one by one, which an
UNWIND of its list, and of all else that it reads, brings about.
"""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context, Scope, adding, passed_on, scope_after
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.meaning.patterns import in_scope
from knotary_graph.cypher.syntax.tree import SUBQUERIES, Arm, Clause, Expression, Item, Match, Projection, Unwind
from knotary_graph.cypher.syntax.walking import (
    everywhere,
    expressions_of,
    found,
    in_clause,
    item_names_in,
    with_children,
)

_OPS = SUBQUERIES | {"LAMBDA"}


def repair(clause: Clause, scope: Scope, context: Context) -> list[Clause]:
    if not _needs_step(*expressions_of(clause)) or (isinstance(clause, Match) and clause.optional):
        return [clause]
    if isinstance(clause, Match | Projection) and _needs_step(*clause.where):
        plain = replace(clause, where=tuple(one for one in clause.where if not _needs_step(one)))
        rest = Projection(where=tuple(filter(_needs_step, clause.where)))
        steps, test = _lifted(rest, scope_after(clause, scope), context)
        return [*repair(plain, scope, context), *steps, adding(scope_after(steps[-1], {}), where=expressions_of(test))]
    if isinstance(clause, Projection) and _needs_step(*(sort.key for sort in clause.order)):
        named = scope_after(clause, scope)
        visible = {} if clause.distinct or clause.aggregates else scope
        hidden = {name: of for name, of in visible.items() if not in_scope(name, named)}
        first = Projection((*clause.items, *passed_on(hidden)), distinct=clause.distinct)
        steps, last = _lifted(replace(clause, items=passed_on(named), distinct=False), named | hidden, context)
        return [*repair(first, scope, context), *steps, last]
    if isinstance(clause, Match):
        return [clause]
    steps, last = _lifted(clause, scope, context)
    return [*steps, last]


def with_counted_edges(arm: Arm) -> Arm:
    """The engine cannot tell a path's length() once the path has passed through a WITH that a repair added."""
    if not any(_needs_step(*expressions_of(one)) or (isinstance(one, Match) and one.optional) for one in arm):
        return arm
    return tuple(map(_counting_edges, arm))


def _counting_edges(clause: Clause) -> Clause:
    # The conditions of an OPTIONAL MATCH stay beside its own paths.
    own = clause.introduced if isinstance(clause, Match) and clause.optional else {}

    def counted(call: Expression) -> Expression:
        return form("size(rels($it))", it=call.args[0]) if call.args and call.args[0].value not in own else call

    return in_clause(clause, everywhere({"length"}, counted))


def _needs_step(*expressions: Expression) -> bool:
    return any(one.ops & _OPS for one in expressions)


def outer_reads(function: Expression) -> list[Expression]:
    """The variables other than its items that a function reads, and their properties."""
    own = item_names_in(function)
    reads = {one.value: one for one in found(function, {"VARIABLE"}) if one.value not in own}
    properties = [one for one in found(function, {"PROPERTY"}) if one.args[0] in reads.values()]
    return list(dict.fromkeys([*reads.values(), *properties]))


def _lifted(clause: Clause, scope: Scope, context: Context) -> tuple[list[Clause], Clause]:
    """The steps that work out parts of the clause, and the clause with their names in their places."""
    names: dict[Expression, Expression] = {}

    def by_name(part: Expression) -> Expression:
        if part.op == "LAMBDA" or part.ops.isdisjoint(_OPS):
            return part
        if part.op not in SUBQUERIES:
            part = with_children(part, by_name)
            if part.args[-1].op != "LAMBDA":
                return part
        return names.setdefault(part, context.fresh(part.type))

    clause = in_clause(clause, by_name)
    steps: list[Clause] = [adding(scope)] if scope else []
    for part, named in names.items():
        call = part
        if part.op not in SUBQUERIES:
            items, function = part.args[0], part.args[-1]
            steps += [Unwind(form("[$it IS NULL]", it=read), context.fresh_name()) for read in outer_reads(function)]
            steps.append(Unwind(form("[$it]", it=items), (alone := context.fresh(items.type)).value))
            call = replace(part, args=(alone, *part.args[1:]))
        steps.append(adding(scope, (Item(call, named.value),)))
        scope = scope_after(steps[-1], scope)
    return steps, clause
