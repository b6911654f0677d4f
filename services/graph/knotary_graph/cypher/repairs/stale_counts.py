"""A COUNT that is joined to its rows by equal values gives the row before's count where it should give 0."""

from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import Expression
from knotary_graph.cypher.syntax.walking import names_in

OPS = frozenset({"COUNT"})


def repair(count: Expression) -> Expression:
    match = count.value
    if not any(one.op == "=" and names_in(one) - match.introduced.keys() for one in match.where):
        return count
    return form("CASE WHEN $any THEN $count ELSE 0 END", any=make("EXISTS", value=match), count=count)
