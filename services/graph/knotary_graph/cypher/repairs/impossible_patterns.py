"""An edge between two entities that no relationship joins must match nothing, but may match others' edges."""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.patterns import can_match
from knotary_graph.cypher.syntax.tree import Match, literal


def repair(match: Match, context: Context) -> Match:
    possible = all(can_match(path, context.catalog) for path in match.paths)
    return match if possible else replace(match, where=(literal(False),))
