"""On Kuzu, collect() of nothing is null instead of an empty list."""

from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.meaning.inference import retyped
from knotary_graph.cypher.syntax.tree import Expression

OPS = frozenset({"collect"})


def repair(call: Expression) -> Expression:
    return retyped(form("CASE WHEN $it IS NOT NULL THEN $it ELSE [] END", it=call), call.type)
