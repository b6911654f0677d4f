"""Two modes of a `*` edge that the engine gets wrong.

`ACYCLIC` both loses walks and lets through some that pass a node twice, so every walk is found, and then tested.
`ALL SHORTEST` can crash when it only counts its paths, so it is made to list their edges.
"""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.syntax.tree import Edge, Expression, Match

# By mode: the mode that the engine is given, and the test of each walk.
_REPLACEMENTS = {
    "ACYCLIC": ("", "list_unique(properties(nodes($walk), '_id')) = size(nodes($walk))"),
    "ALL SHORTEST": ("ALL SHORTEST", "size(rels($walk)) > 0"),
}


def repair(match: Match, context: Context) -> Match:
    tests: list[Expression] = []

    def tested(edge: Edge) -> Edge:
        if not edge.walk or edge.walk.mode not in _REPLACEMENTS:
            return edge
        mode, test = _REPLACEMENTS[edge.walk.mode]
        named = edge.variable if edge.variable.value else context.fresh(edge.variable.type)
        tests.append(form(test, walk=named))
        return replace(edge, variable=named, walk=replace(edge.walk, mode=mode))

    paths = tuple(replace(path, edges=tuple(map(tested, path.edges))) for path in match.paths)
    return Match(paths, (*match.where, *tests), match.optional)
