"""Who sent and received which documents, by the edges that extraction made."""

from collections.abc import Iterator

from knotary_graph.snapshot.index import ROW_BITS
from knotary_graph.snapshot.index.graph import Graph

SENT, RECEIVED, ATTACHED = "SENT", "SENT_TO", "ATTACHED_TO"


def documents_by_role(graph: Graph, node: int) -> Iterator[tuple[str, memoryview]]:
    """The rows of the documents that a node has edges with, for each relationship."""
    for side in graph.sides[node >> ROW_BITS]:
        if side.other is graph.documents and (run := side.run(node)):
            yield side.edges.relationship, side.far[run.start : run.stop]


def related(graph: Graph, document: int, relationship: str, *, outgoing: bool) -> Iterator[int]:
    for side in graph.sides[document >> ROW_BITS]:
        if side.edges.relationship == relationship and side.outgoing == outgoing:
            yield from side.neighbours(side.run(document))


def sender_of(graph: Graph, document: int) -> int | None:
    """Who sent a mail, or the mail that a document was attached to."""
    mails = [document, *related(graph, document, ATTACHED, outgoing=True)]
    return next((sender for mail in mails for sender in related(graph, mail, SENT, outgoing=False)), None)
