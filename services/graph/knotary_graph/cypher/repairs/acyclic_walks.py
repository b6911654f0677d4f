"""`* ACYCLIC` lets some walks through that pass a node twice. Each is tested again."""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.syntax.tree import Edge, Expression, Match


def repair(match: Match, context: Context) -> Match:
    tests: list[Expression] = []

    def tested(edge: Edge) -> Edge:
        if not edge.walk or edge.walk.mode != "ACYCLIC":
            return edge
        named = edge.variable if edge.variable.value else context.fresh(edge.variable.type)
        tests.append(form("list_unique(properties(nodes($walk), '_id')) = size(nodes($walk))", walk=named))
        return replace(edge, variable=named)

    paths = tuple(replace(path, edges=tuple(map(tested, path.edges))) for path in match.paths)
    return Match(paths, (*match.where, *tests), match.optional)
