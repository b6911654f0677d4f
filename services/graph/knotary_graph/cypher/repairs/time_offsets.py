"""Ladybug drops the offset when it reads text as a timestamp, so 01:00+02:00 becomes 01:00 in UTC."""

from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.syntax.tree import COMPARISONS, Expression

OPS = COMPARISONS | {"timestamp", "cast"}


def repair(call: Expression) -> Expression:
    kinds = [one.type.kind for one in call.args]
    if call.op in COMPARISONS and sorted(kinds) == ["text", "timestamp"]:
        args = tuple(_in_utc(one) if one.type.kind == "text" else one for one in call.args)
        return Expression(call.op, args, None, call.type)
    return _in_utc(call.args[0]) if call.type.kind == "timestamp" and kinds[:1] == ["text"] else call


def _in_utc(text: Expression) -> Expression:
    return form("cast(cast($text AS TIMESTAMP_TZ) AS TIMESTAMP)", text=text)
