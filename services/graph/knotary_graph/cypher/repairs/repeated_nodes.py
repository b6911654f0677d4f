"""A node that was bound before and appears in a pattern again.

The engine ignores a label that it is given there, and matches it though it is null. It cannot follow one that came out
of a list, loses parallel edges where one closes a cycle, and misjoins some patterns to earlier clauses. In those
cases a new node stands in, and must be the same node.
"""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.spellings.respelling import has_label
from knotary_graph.cypher.syntax.tree import SUBQUERIES, Expression, Match, Node, Path
from knotary_graph.cypher.syntax.value_types import Type
from knotary_graph.cypher.syntax.walking import found


def repair(match: Match, context: Context, *, in_subquery: bool = False) -> Match:
    conditions: list[Expression] = []
    misjoined = _misjoined(match, context, in_subquery=in_subquery)
    paths: list[Path] = []
    for path in match.paths:
        pieces = pieces_of(tuple(paths))
        nodes: list[Node] = []
        reached: set[str] = set()
        for node in path.nodes:
            name, of = node.variable.value, node.variable.type
            if node.repeat:
                if node.labels and not of.labels <= {*node.labels}:
                    conditions.append(has_label(node.variable, frozenset(node.labels)))
                node = Node(node.variable, repeat=True)
                is_loop = bool(nodes) and nodes[-1].variable.value == name
                is_cut = name in reached and (is_loop or not _may_keep_cycles(match, context))
                if is_cut or not of.matched or name in misjoined:
                    stand_in = context.fresh(Type("node", False, labels=of.labels, matched=True))
                    conditions.append(make("=", stand_in, node.variable))
                    node, name = Node(stand_in, tuple(sorted(of.labels))), ""
            if name:
                reached |= next((piece for piece in pieces if name in piece), {name})
            nodes.append(node)
        paths.append(replace(path, nodes=tuple(nodes)))
    return Match(tuple(paths), (*conditions, *match.where), match.optional)


def _may_keep_cycles(match: Match, context: Context) -> bool:
    """Whether no edge of the pattern can have a parallel one. A cycle that is cut takes far longer to match."""
    return len(match.edges) > 2 and all(
        not edge.walk
        and len(edge.labels) == 1
        and not context.catalog.has_parallels(edge.labels[0], ">" if edge.arrow else "")
        for edge in match.edges
    )


def _misjoined(match: Match, context: Context, *, in_subquery: bool) -> set[str]:
    """The nodes of earlier clauses that the engine would not join this pattern to rightly."""
    own = match.introduced
    outer = {node.variable.value: node.variable.type for node in match.nodes if node.variable.value not in {"", *own}}
    if len(pieces_of(match.paths)) > 1 or not match.edges:
        return set(outer)
    # A null node of several entities fails the query. Among several nodes, Kuzu loses a row for any null one.
    among_keys = context.on_kuzu and len(outer) > 1
    names = {name for name, of in outer.items() if of.nullable and (len(of.labels) > 1 or among_keys)}
    if len(match.edges) > 1:
        names.update(list(outer)[1:])  # A second one closes a cycle.
    for path in match.paths:
        # To test a path, the engine joins on every property of its nodes, and a null joins nothing.
        if (match.optional or in_subquery) and any(_tests(one, path, in_subquery) for one in match.where):
            names |= {node.variable.value for node in path.nodes} & outer.keys()
    return names


def _tests(condition: Expression, path: Path, in_subquery: bool) -> bool:
    """Whether it reads more of the path than its length. In a subquery or a function of items, that reads all of it."""
    parts = [condition] if in_subquery else found(condition, {"LAMBDA", *SUBQUERIES})
    if any(path.variable in found(part, {"VARIABLE"}) for part in parts):
        return True
    measured = sum(one.args == (path.variable,) for one in found(condition, {"length"}))
    return sum(one == path.variable for one in found(condition, {"VARIABLE"})) > measured


def pieces_of(paths: tuple[Path, ...]) -> list[set[str]]:
    """The names in each connected part of a pattern."""
    pieces: list[set[str]] = []
    for path in paths:
        names = {node.variable.value for node in path.nodes} - {""}
        pieces = [*(one for one in pieces if not one & names), names.union(*(one for one in pieces if one & names))]
    return pieces
