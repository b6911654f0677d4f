"""reverse() of a list gives the list's text, backwards."""

from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import Expression

OPS = frozenset({"reverse"})


def repair(call: Expression) -> Expression:
    return make("list_reverse", *call.args) if call.type.kind == "list" else call
