"""Ladybug drops the ORDER BY of a WITH that an aggregate follows, even before a LIMIT. An UNWIND between keeps it.

Both engines refuse such an ORDER BY without SKIP or LIMIT, so it gets SKIP 0.
"""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import Arm, Clause, Projection, Unwind, literal


def repair(arm: Arm, context: Context) -> Arm:
    clauses: list[Clause] = []
    for clause in arm[:-1]:
        if isinstance(clause, Projection) and clause.order:
            clauses.append(clause if clause.skip or clause.limit else replace(clause, skip=literal(0)))
            clauses.append(Unwind(make("LIST", literal(0)), context.fresh_name()))
        else:
            clauses.append(clause)
    return (*clauses, arm[-1])
