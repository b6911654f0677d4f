"""A condition that names nothing in its pattern, such as `$role = 'admin'`, is dropped. It is tied to a node."""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.syntax.tree import Expression, Match
from knotary_graph.cypher.syntax.walking import found


def repair(match: Match, context: Context) -> Match:
    if not any(map(_is_loose, match.where)):
        return match
    path = match.paths[0]
    node = (
        path.nodes[0]
        if path.nodes[0].variable.value
        else replace(path.nodes[0], variable=context.fresh(path.nodes[0].variable.type))
    )
    where = [
        form("coalesce($it, id($node) IS NULL)", it=one, node=node.variable) if _is_loose(one) else one
        for one in match.where
    ]
    return Match((replace(path, nodes=(node, *path.nodes[1:])), *match.paths[1:]), tuple(where), match.optional)


def _is_loose(condition: Expression) -> bool:
    return not any(one.type.matched for one in found(condition, {"VARIABLE"}))
