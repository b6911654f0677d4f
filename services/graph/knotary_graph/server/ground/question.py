"""What a prompt asks: about whom, about what, and about which time."""

from collections.abc import Iterable
from functools import cached_property

from knotary_graph.server.ground.naming import named_in
from knotary_graph.server.ground.periods import period_in
from knotary_graph.server.ground.wording import Wording
from knotary_graph.server.reading import GraphReading
from knotary_graph.snapshot.index.words import SMALL_WORDS, label_words
from knotary_graph.snapshot.text.terms import stems


class Question:
    def __init__(self, reading: GraphReading, prompt: str) -> None:
        self.wording = Wording(prompt)
        self.named, self.names_too_many = named_in(reading, self.wording)
        self.period = period_in(self.wording)
        name_words = {word for one in self.named for word in one.matched.split()}
        # Its words, but for small ones and names.
        self.topic = set(self.wording.words) - SMALL_WORDS - name_words

    @cached_property
    def _terms(self) -> set[str]:
        return set(stems(self.topic))

    def asks(self, *labels: str) -> set[str]:
        """The terms that it shares with some names of the model, such as PLACED_BY or unitPrice."""
        return self._terms.intersection(stems(word for label in labels for word in label_words(label)))

    def says_any(self, words: Iterable[str]) -> bool:
        return not self.topic.isdisjoint(words)
