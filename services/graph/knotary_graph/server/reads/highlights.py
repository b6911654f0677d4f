"""What a reader's eye should be drawn to in a text: the words that were searched for, and the mentions of nodes."""

import re

from knotary.v1.source_pb2 import Mark
from knotary.v1.text_pb2 import Matched, Mentioned
from knotary_graph.server.reads.nodes import write_ref
from knotary_graph.snapshot.index import ROW_BITS, ROW_MASK
from knotary_graph.snapshot.index.graph import Graph
from knotary_graph.snapshot.index.words import SMALL_WORDS, words_of
from knotary_graph.snapshot.text.terms import stems, terms_of


def matched(quote: str, searched: str) -> Matched:
    """Where a passage has the words of a search, in any of their forms. Small words count only by themselves."""
    asked = words_of(searched)
    terms = set(stems([word for word in asked if word not in SMALL_WORDS] or asked))
    words = (word for word in re.finditer(r"[^\W_]+", quote) if any(term in terms for term in terms_of(word[0])))
    return Matched(marks=(Mark(start=word.start(), end=word.end()) for word in words))


def mentioned(graph: Graph, document: int, page: range) -> Mentioned:
    """The mentions in a stretch of a document's text. Each mentioned node has an edge with the document."""
    found = {
        (start, end, node)
        for side in graph.sides[document >> ROW_BITS]
        for node in side.neighbours(side.run(document))
        for start, end in side.other.mentions(node & ROW_MASK, document & ROW_MASK)
        if start < page.stop and end > page.start
    }
    listed = Mentioned()
    for start, end, node in sorted(found):
        write_ref(graph, node, listed.mentions.add(start=start, end=end).node)
    return listed
