"""A node that was bound before and appears in a pattern again.

The engine ignores a label that it is given there, and matches it though it is null. It cannot follow one that came out
of a list, loses parallel edges where one closes a cycle, and misjoins a pattern of several pieces to earlier clauses.
In those cases a new node stands in, and must be the same node.
"""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.spellings.respelling import has_label
from knotary_graph.cypher.syntax.tree import Expression, Match, Node, Path
from knotary_graph.cypher.syntax.value_types import Type


def repair(match: Match, context: Context) -> Match:
    conditions: list[Expression] = []
    own, in_pieces = match.introduced, len(_pieces(match.paths)) > 1
    outer = {node.variable.value for node in match.nodes if node.repeat} - own.keys()
    paths: list[Path] = []
    for path in match.paths:
        pieces, nodes = _pieces(tuple(paths)), []
        reached: set[str] = set()
        for node in path.nodes:
            name, of = node.variable.value, node.variable.type
            if node.repeat:
                if node.labels and not of.labels <= {*node.labels}:
                    conditions.append(has_label(node.variable, frozenset(node.labels)))
                node = Node(node.variable, repeat=True)
                null_among_keys = context.on_kuzu and of.nullable and len(outer) > 1  # Kuzu would lose the row.
                misjoined = name in outer and (in_pieces or not path.edges or null_among_keys)
                if name in reached or not of.matched or misjoined:
                    stand_in = context.fresh(Type("node", False, labels=of.labels, matched=True))
                    conditions.append(make("=", stand_in, node.variable))
                    node, name = Node(stand_in, tuple(sorted(of.labels))), ""
            if name:
                reached |= next((piece for piece in pieces if name in piece), {name})
            nodes.append(node)
        paths.append(replace(path, nodes=tuple(nodes)))
    return Match(tuple(paths), (*conditions, *match.where), match.optional)


def _pieces(paths: tuple[Path, ...]) -> list[set[str]]:
    """The names in each connected part of a pattern."""
    pieces: list[set[str]] = []
    for path in paths:
        names = {node.variable.value for node in path.nodes} - {""}
        pieces = [*(one for one in pieces if not one & names), names.union(*(one for one in pieces if one & names))]
    return pieces
