"""A text as words, with how each was written. That is what tells a name from an ordinary word."""

from functools import cache, cached_property, lru_cache

from knotary_graph.snapshot.index.words import SMALL_WORDS, words_of
from knotary_graph.snapshot.text.terms import stems

SPEAKING = frozenset(["say", "said", "says", "send", "sent", "write", "wrote", "tell", "told", "ask", "asked", "think"])
_SENTENCE_ENDS = (".", "?", "!", ":")
_LONGEST_KEPT = 64


class Wording:
    def __init__(self, text: str) -> None:
        # What stands between spaces, such as "O'Brien's,".
        self.chunks = text.split()
        self.words: list[str] = []
        # For each word, the position of its chunk.
        self.chunk_of: list[int] = []
        for at, chunk in enumerate(self.chunks):
            words = _kept_words_of(chunk) if len(chunk) <= _LONGEST_KEPT else words_of(chunk)
            self.words += words
            self.chunk_of += [at] * len(words)
        # In a text that has only capitals, or one on every word, they mark nothing.
        self.has_case = not text.isupper() and (len(self.chunks) < 5 or any(map(str.islower, self.chunks)))

    @cached_property
    def capitalised(self) -> list[int]:
        """The positions of the words that have a capital."""
        return [
            at for at, chunk in enumerate(self.chunk_of) if not self.chunks[chunk].islower() and self.has_capital(at)
        ]

    def written(self, at: int) -> str:
        """The chunk that has a word."""
        return self.chunks[self.chunk_of[at]]

    def before(self, at: int) -> str:
        return self.words[at - 1] if at else ""

    def has_capital(self, at: int) -> bool:
        return self.has_case and self.written(at).lstrip("\"'([*\u2018\u201c")[:1].isupper()

    def is_proper(self, at: int) -> bool:
        """Whether a word has a capital that the start of a sentence does not explain."""
        chunk = self.chunk_of[at]
        return self.has_capital(at) and chunk > 0 and not self.chunks[chunk - 1].endswith(_SENTENCE_ENDS)

    def stands_out(self, at: int) -> bool:
        """Whether a word looks like part of a name: by its capital, or by being no ordinary word."""
        return not is_ordinary(self.words[at]) or self.is_proper(at)


def is_ordinary(word: str) -> bool:
    """Whether a folded word is a form of a common English one."""
    return word in SMALL_WORDS or _ordinary_terms().issuperset(stems([word]))


@cache
def _ordinary_terms() -> frozenset[str]:
    from faker.providers.lorem.en_US import Provider  # Slow to import, and most reads do without.

    words = [*Provider.word_list, *(word for part in Provider.parts_of_speech.values() for word in part)]
    return frozenset(stems(word for word in words if word.islower()))


_kept_words_of = lru_cache(maxsize=20_000)(words_of)
