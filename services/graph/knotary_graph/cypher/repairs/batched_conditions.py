"""A function of a list's items needs its rows one by one. In a condition, the engine sees to that only for the last.

Where the condition cannot have a step of its own, it gets a last such function, which reads all that the others do.
"""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.repairs.item_functions import over_items
from knotary_graph.cypher.repairs.own_steps import outer_reads
from knotary_graph.cypher.syntax.tree import SUBQUERIES, Expression, Match, variable
from knotary_graph.cypher.syntax.walking import found


def repair(match: Match, context: Context) -> Match:
    return replace(match, where=tuple(_row_by_row(one, context) for one in match.where))


def _row_by_row(condition: Expression, context: Context) -> Expression:
    reads = dict.fromkeys(read for function in found(condition, {"LAMBDA"}) for read in outer_reads(function))
    if not reads or condition.ops & SUBQUERIES:
        return condition
    name = context.fresh_name()
    body = make("LIST", *(make("IS NULL", one) for one in (variable(name), *reads)))
    last = over_items("list_transform", form("[0]"), name, body)
    return form("CASE WHEN $it = true THEN size($last) > 0 ELSE false END", it=condition, last=last)
