"""Words as the text index has them: folded as names are, and then cut to their English stems."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import tantivy

from knotary_graph.snapshot.index.words import words_of

_LONGEST_WORD_BYTES = 64

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("words", tokenizer_name="stems")
    .add_integer_field("entry", indexed=True, fast=True)
    .add_float_field("weight", fast=True)
    .build()
)
_STEMS = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    .filter(tantivy.Filter.remove_long(_LONGEST_WORD_BYTES))
    .filter(tantivy.Filter.lowercase())
    .filter(tantivy.Filter.stemmer("english"))
    .build()
)


def open_index(folder: Path) -> tantivy.Index:
    """Opens the index in a folder, or starts one there."""
    index = tantivy.Index(SCHEMA, str(folder))
    index.register_tokenizer("stems", _STEMS)
    index.config_reader("manual")  # Otherwise a thread would watch the folder.
    return index


def folded(text: str) -> str:
    """A text as Tantivy is given it. Tantivy folds ASCII just as we would, and many times faster."""
    return text if text.isascii() else " ".join(words_of(text))


def terms_of(text: str) -> list[str]:
    return _STEMS.analyze(folded(text))


def stems(words: Iterable[str]) -> list[str]:
    """The terms of some words that are folded already. A sign, such as +, has none."""
    return [term for word in words for term in _terms_of_word(word)]


@lru_cache(maxsize=20_000)
def _terms_of_word(word: str) -> list[str]:
    return _STEMS.analyze(word)
