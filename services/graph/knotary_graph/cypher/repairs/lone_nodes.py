"""The engine cannot plan a subquery whose whole pattern is one node from outside. It is only a test of that node."""

from knotary_graph.cypher.meaning.forms import form, joined
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.spellings.respelling import has_label
from knotary_graph.cypher.syntax.tree import SUBQUERIES, Expression

OPS = SUBQUERIES


def repair(subquery: Expression) -> Expression:
    match = subquery.value
    node, *others = match.nodes
    if others or not node.repeat or match.introduced:
        return subquery
    labelled = [has_label(node.variable, frozenset(node.labels))] if node.labels else []
    holds = joined("AND", [make("IS NOT NULL", node.variable), *labelled, *match.where])
    return form("coalesce($it, false)" if subquery.op == "EXISTS" else "CASE WHEN $it THEN 1 ELSE 0 END", it=holds)
