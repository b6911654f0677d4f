"""The engine joins MATCH clauses that follow each other into one pattern, which may then have a cycle.

They are joined here first, so that the repair of cycles sees what the engine would.
"""

from knotary_graph.cypher.syntax.tree import Arm, Clause, Match


def repair(arm: Arm) -> Arm:
    clauses: list[Clause] = []
    for clause in arm:
        last = clauses[-1] if clauses else None
        if isinstance(clause, Match) and isinstance(last, Match) and not (clause.optional or last.optional):
            clauses[-1] = Match((*last.paths, *clause.paths), (*last.where, *clause.where))
        else:
            clauses.append(clause)
    return tuple(clauses)
