"""Tells the owner of a large relationship how to make its loads quicker."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from knotary.errors import listed
from knotary.model.names import fold
from knotary.v1.state_pb2 import State

if TYPE_CHECKING:
    from knotary.model.model import Model

MANY_EDGES = 1_000_000


def lighter_edges(model: "Model", state: State) -> Iterator[str]:
    """A note for each large relationship whose edges carry their `via` columns only because nobody has chosen."""
    for edges in state.edges:
        relationship = model.file.relationships.get(edges.relationship)
        if edges.edges.rows < MANY_EDGES or not relationship or relationship.properties is not None:
            continue
        via = set(map(fold, [*relationship.start.via, *relationship.end.via]))
        names = [one.name for one in edges.edges.properties]
        if repeated := [name for name in names if fold(name) in via]:
            others = json.dumps([name for name in names if name not in repeated], ensure_ascii=False)
            yield (
                f"The {edges.edges.rows:,} edges of {edges.relationship} carry {listed(repeated)}, which their ends"
                f" hold too. If no query reads them from an edge, give the relationship `properties: {others}`, and"
                " it loads in less time and memory."
            )
