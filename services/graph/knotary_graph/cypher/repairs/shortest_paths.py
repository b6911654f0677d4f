"""Filters that a search for the shortest path would not heed."""

from knotary.errors import BadQueryError
from knotary_graph.cypher.syntax.tree import Match
from knotary_graph.cypher.syntax.walking import names_in


def repair(match: Match) -> Match:
    for path in match.paths:
        names = {path.variable.value, *(edge.variable.value for edge in path.edges)}
        if path.steered and any("LAMBDA" in one.ops and names & names_in(one) for one in match.where):
            raise BadQueryError(
                "WHERE cannot steer shortestPath. Filter each step in the edge:"
                " -[:KNOWS* SHORTEST 1..5 (r, n | WHERE r.since > 2020)]->."
            )
    for walk in (edge.walk for edge in match.edges if edge.walk and "SHORTEST" in edge.walk.mode):
        if walk.names and walk.where and walk.names[1] in names_in(walk.where):
            raise BadQueryError(
                "The engine misapplies a filter on nodes in a SHORTEST pattern. Leave SHORTEST out, name the path p,"
                " and end with ORDER BY length(p) LIMIT 1."
            )
    return match
