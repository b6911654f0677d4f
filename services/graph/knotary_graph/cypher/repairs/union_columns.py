"""An arm of a UNION that has one expression twice loses a column, and arms must agree exactly on each column's type."""

from knotary.errors import BadQueryError
from knotary_graph.cypher.meaning.context import Context, passed_on, scope_after
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.repairs.mixed_types import conformed
from knotary_graph.cypher.syntax.tree import (
    Arm,
    Clause,
    Item,
    Projection,
    Unwind,
    literal,
    returned,
    variable,
)
from knotary_graph.cypher.syntax.value_types import ENGINE_NAMES, Type, common, engine_name, list_of


def repair(arms: tuple[Arm, ...], context: Context) -> tuple[Arm, ...]:
    if len(arms) == 1:
        return arms
    rows = [returned(arm).items for arm in arms]
    if len(set(map(len, rows))) > 1:
        raise BadQueryError("Each arm of a UNION must return the same number of columns.")
    types = [common(item.expression.type for item in column) for column in zip(*rows, strict=True)]
    return tuple((*arm[:-1], *_apart(returned(arm), types, context)) for arm in arms)


def _apart(clause: Projection, types: list[Type], context: Context) -> list[Clause]:
    """Each value passes through an UNWIND of its own, since the engine never takes two of those for the same."""
    steps: list[Clause] = [clause]
    items = []
    for item, to in zip(passed_on(scope_after(clause, {})), types, strict=True):
        value = item.expression
        if to.kind in (*ENGINE_NAMES, "list", "map"):
            alone = form("[$it]", it=conformed(value, to))
            if exact := engine_name(list_of(to)):  # A sum is an INT128, and a null has any type.
                alone = form("cast($it, $to)", it=alone, to=literal(exact))
            steps.append(Unwind(alone, name := context.fresh_name()))
            value = variable(name, to)
        items.append(Item(value, item.alias))
    return [*steps, Projection(tuple(items))]
