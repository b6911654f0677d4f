"""Pieces of a pattern that only earlier clauses connect are matched one after another.

In one MATCH, the engine would first pair every match of one piece with every match of the other, and run out of memory.
"""

from knotary_graph.cypher.meaning.context import Context, Scope, adding, scope_after
from knotary_graph.cypher.repairs.repeated_nodes import pieces_of
from knotary_graph.cypher.syntax.tree import Clause, Match
from knotary_graph.cypher.syntax.walking import names_in


def repair(clause: Clause, scope: Scope, context: Context) -> list[Clause]:
    if not isinstance(clause, Match) or clause.optional:
        return [clause]
    piece = next((names for names in pieces_of(clause.paths) if names & scope.keys()), set())
    inside = [any(node.variable.value in piece for node in path.nodes) for path in clause.paths]
    if all(inside) or not piece:
        return [clause]
    first = tuple(path for path, is_inside in zip(clause.paths, inside, strict=True) if is_inside)
    rest = Match(tuple(path for path, is_inside in zip(clause.paths, inside, strict=True) if not is_inside))
    later = tuple(one for one in clause.where if names_in(one) & rest.introduced.keys())
    now = Match(first, tuple(one for one in clause.where if one not in later))
    scope = scope_after(now, scope)
    return [now, adding(scope), *repair(Match(rest.paths, later), scope, context)]
