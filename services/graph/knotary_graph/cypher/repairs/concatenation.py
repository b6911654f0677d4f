"""`+` on text skips a null, where the result should be null."""

from knotary_graph.cypher.meaning.forms import unless_null
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import Expression

OPS = frozenset({"+"})


def repair(call: Expression) -> Expression:
    if not call.type.nullable or any(one.type.kind not in ("text", "unknown") for one in call.args):
        return call
    if call.type.kind != "text":
        return unless_null(list(call.args), call)
    pieces = [piece for one in call.args for piece in _pieces(one)]
    return unless_null(pieces, make("concat", *pieces, value="+"))


def _pieces(text: Expression) -> tuple[Expression, ...]:
    """Undoes this repair in an operand, since guards within guards would double in size with each `+`."""
    if text.op == "CASE" and text.args[1].op == "concat" and text.args[1].value == "+":
        return text.args[1].args
    return (text,)
