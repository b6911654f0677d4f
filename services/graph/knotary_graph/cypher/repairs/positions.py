"""A position past the end of a list must give null. Position 0, which is Neo4j's first, would give empty text."""

from knotary.errors import BadQueryError
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.meaning.inference import retyped
from knotary_graph.cypher.syntax.tree import Expression, literal

OPS = frozenset({"INDEX", "substring"})


def repair(call: Expression) -> Expression:
    if call.args[1:2] == (literal(0),):
        raise BadQueryError("Lists and text count from 1. Write list[1], or substring(text, 1, length).")
    if call.op == "substring" or call.args[0].type.kind != "list":
        return call
    items, at = call.args
    return retyped(form("$items[CASE WHEN abs($at) <= size($items) THEN $at END]", items=items, at=at), call.type)
