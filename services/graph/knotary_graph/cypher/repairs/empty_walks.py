"""A walk from 0 edges.

Without an arrow, it gives extra rows at a node that has an edge to itself. And it leaves out the nodes of each entity
that none of its labels touches. For those it is given a label that does, and told to take no step along that.
"""

from dataclasses import replace

from knotary.errors import BadQueryError
from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.forms import form, joined
from knotary_graph.cypher.syntax.tree import Edge, Match, Path, conjuncts, literal, variable
from knotary_graph.cypher.syntax.value_types import Type


def repair(match: Match, context: Context) -> Match:
    paths = (
        replace(path, edges=tuple(_repaired(path, at, context) for at in range(len(path.edges))))
        for path in match.paths
    )
    return replace(match, paths=tuple(paths))


def _repaired(path: Path, at: int, context: Context) -> Edge:
    edge, catalog = path.edges[at], context.catalog
    if not edge.walk or edge.walk.least:
        return edge
    if not edge.arrow and any(map(catalog.has_loops, edge.labels)):
        raise BadQueryError(
            "A *0.. pattern without an arrow would give extra rows, since a node has such an edge to itself."
            " Give it an arrow, or start from *1.. and add the first node with UNION."
        )
    touched = {label: {end for ends in catalog.ends(label) for end in ends} for label in catalog.labels("edge")}
    staying = path.nodes[at].variable.type.labels & path.nodes[at + 1].variable.type.labels
    if not (missed := staying.difference(*(touched[label] for label in edge.labels))):
        return edge
    added = {entity: min((label for label in touched if entity in touched[label]), default="") for entity in missed}
    if context.on_kuzu or path.variable.value or edge.variable.value or not all(added.values()):
        raise BadQueryError(
            f"A *0.. pattern would leave out each {min(missed)}, which none of its relationships touches."
            " Give its first node a label, or start from *1.. and add the first node with UNION."
        )
    labels = tuple(sorted({*edge.labels, *added.values()}))
    names = edge.walk.names or (context.fresh_name(), context.fresh_name())
    step = variable(names[0], Type("edge", nullable=False, labels=frozenset(labels), matched=True))
    own = joined("OR", [form("label($step) = $label", step=step, label=literal(one)) for one in edge.labels])
    where = joined("AND", [own, *conjuncts(edge.walk.where)])
    return replace(edge, labels=labels, walk=replace(edge.walk, names=names, where=where))
