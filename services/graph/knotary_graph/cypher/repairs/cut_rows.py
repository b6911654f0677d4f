"""A MATCH after a SKIP or a LIMIT narrows the search for its nodes before the cut, so other rows are cut.

Such a node is looked up again after the cut, and the pattern starts from the copy.
"""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context, Scope, adding, scope_after
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import Arm, Clause, Match, Node, Path, Projection
from knotary_graph.cypher.syntax.value_types import Type


def repair(arm: Arm, context: Context) -> Arm:
    clauses: list[Clause] = []
    scope: Scope = {}
    cut: set[str] = set()
    for clause in arm:
        if isinstance(clause, Projection):
            passed = (item for item in clause.items if item.expression.op == "VARIABLE")
            cut = {item.alias for item in passed if clause.skip or clause.limit or item.expression.value in cut}
        steps = [clause]
        if isinstance(clause, Match) and clause.edges and not clause.optional:
            steps = _from_copies(clause, cut, scope, context)
        for step in steps:
            clauses.append(step)
            scope = scope_after(step, scope)
    return tuple(clauses)


def _from_copies(match: Match, cut: set[str], scope: Scope, context: Context) -> list[Clause]:
    steps: list[Clause] = []
    copies = {}
    for node in dict.fromkeys(one.variable for one in match.nodes if one.variable.value in cut):
        copies[node] = copy = context.fresh(Type("node", False, labels=node.type.labels, matched=True))
        lookup = Match((Path((Node(copy, tuple(sorted(node.type.labels))),), ()),), (make("=", copy, node),))
        scope = scope_after(lookup, scope)
        steps += [lookup, adding(scope)]
    paths = (
        replace(path, nodes=tuple(replace(one, variable=copies.get(one.variable, one.variable)) for one in path.nodes))
        for path in match.paths
    )
    return [*steps, replace(match, paths=tuple(paths))]
