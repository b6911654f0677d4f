"""A walk from 0 edges, without an arrow, gives extra rows at a node that has an edge to itself."""

from knotary.errors import BadQueryError
from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.syntax.tree import Match


def repair(match: Match, context: Context) -> Match:
    for edge in match.edges:
        if edge.walk and edge.walk.least == 0 and not edge.arrow and any(map(context.catalog.has_loops, edge.labels)):
            raise BadQueryError(
                "A *0.. pattern without an arrow would give extra rows, since a node has such an edge to itself."
                " Give it an arrow, or start from *1.. and add the first node with UNION."
            )
    return match
