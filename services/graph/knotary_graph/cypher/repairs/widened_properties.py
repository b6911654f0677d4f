"""A node that may be of several entities, which hold one property with different types.

Reached along an edge, it gets another node's value for that property. So where that value may be read, the edge leads
to an anonymous node, and the named one is looked up apart.
"""

from collections import Counter
from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import Arm, Clause, Match, Node, Path
from knotary_graph.cypher.syntax.walking import expressions_of, found


def repair(arm: Arm, context: Context) -> Arm:
    if not any(len(node.labels) > 1 for clause in arm if isinstance(clause, Match) for node in clause.nodes):
        return arm
    uses: Counter[str] = Counter()
    for expression in (one for clause in arm for one in expressions_of(clause)):
        uses.update(one.value for one in found(expression, {"VARIABLE"}))
        harmless = (one for one in found(expression, {"PROPERTY", "label"}) if one.args and one.type.kind != "unknown")
        uses.subtract(one.args[0].value for one in harmless if one.args[0].op == "VARIABLE")
    return tuple(_apart(clause, set(+uses), context) for clause in arm)


def _apart(clause: Clause, read: set[str], context: Context) -> Clause:
    if not isinstance(clause, Match):
        return clause
    stand_ins = {
        node: context.fresh(node.variable.type)
        for path in clause.paths
        if not path.variable.value
        for at, edge in enumerate(path.edges)
        if not edge.walk
        for node in path.nodes[at : at + 2]
        if node.variable.value in read
        and not node.repeat
        and not any(other.repeat and other.variable == node.variable for other in clause.nodes)
        and any(of.kind == "unknown" for _, of in context.catalog.properties(node.variable.type.labels).values())
    }
    paths = [
        replace(path, nodes=tuple(Node(stand_ins[one], one.labels) if one in stand_ins else one for one in path.nodes))
        for path in clause.paths
    ]
    same = [make("=", stand_in, node.variable) for node, stand_in in stand_ins.items()]
    return Match((*paths, *(Path((node,), ()) for node in stand_ins)), (*same, *clause.where), clause.optional)
