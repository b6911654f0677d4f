"""The path of an OPTIONAL MATCH that found nothing is not null, but a path of nulls. It is made null."""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context, Scope, passed_on, scope_after
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.syntax.tree import Clause, Expression, Item, Match, Projection, variable


def repair(clause: Clause, scope: Scope, context: Context) -> list[Clause]:
    if not (isinstance(clause, Match) and clause.optional):
        return [clause]
    paths = {name for name, of in clause.introduced.items() if of.kind in ("path", "walk")}
    if not paths:
        return [clause]
    clause, found = _with_witness(clause, context)
    items = [
        Item(form("CASE WHEN $found THEN $path END", found=found, path=item.expression), item.alias)
        if item.alias in paths
        else item
        for item in passed_on(scope_after(clause, scope))
    ]
    return [clause, Projection(tuple(items))]


def _with_witness(match: Match, context: Context) -> tuple[Match, Expression]:
    """The test that the match found something, and the match with a name for what that tests."""
    for node in match.nodes:
        if node.variable.value and not node.repeat:
            return match, form("$it IS NOT NULL", it=node.variable)
    at, path = max(enumerate(match.paths), key=lambda one: len(one[1].edges))
    if not path.edges:
        return match, form("$it IS NOT NULL", it=path.nodes[0].variable)
    edge = path.edges[0]
    named = variable(edge.variable.value or context.fresh_name(), edge.variable.type)
    path = replace(path, edges=(replace(edge, variable=named), *path.edges[1:]))
    found = form("length($it) IS NOT NULL" if edge.walk else "$it IS NOT NULL", it=named)
    return replace(match, paths=(*match.paths[:at], path, *match.paths[at + 1 :])), found
