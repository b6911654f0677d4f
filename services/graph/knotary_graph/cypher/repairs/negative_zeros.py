"""-0.0, as from ceil(-0.5), sorts before every other number. Adding 0.0 to a sort's key makes it a plain zero."""

from dataclasses import replace

from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.syntax.tree import Clause, Projection, Sort


def repair(clause: Clause) -> Clause:
    return replace(clause, order=tuple(map(_unsigned, clause.order))) if isinstance(clause, Projection) else clause


def _unsigned(sort: Sort) -> Sort:
    return replace(sort, key=form("$it + 0.0", it=sort.key)) if sort.key.type.kind == "float" else sort
