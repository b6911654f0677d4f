"""Kuzu loses rows when a join on values meets a null: in an EXISTS, and in any join on two values at once.

An EXISTS is counted instead. Of several equalities between two variables, only the first is left to join on.
"""

from dataclasses import replace

from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import Expression, Match
from knotary_graph.cypher.syntax.walking import found

OPS = frozenset({"EXISTS"})


def repair(subquery: Expression) -> Expression:
    if not any(one.type.nullable for one in found(subquery, {"PROPERTY", "VARIABLE"})):
        return subquery
    return form("$count > 0", count=make("COUNT", value=subquery.value))


def in_match(match: Match) -> Match:
    joins = [one for one in match.where if one.op == "=" and all("VARIABLE" in side.ops for side in one.args)]
    if not any(one.type.nullable for one in joins):
        return match
    return replace(match, where=tuple(form("$it = true", it=one) if one in joins[1:] else one for one in match.where))
