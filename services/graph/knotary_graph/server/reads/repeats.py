"""Keeps a passage from being given twice, and a quotation from standing in for its original."""

from collections.abc import Iterator, Sequence
from functools import cache

from knotary_graph.snapshot.text.cutting import Kind
from knotary_graph.snapshot.text.passages import Passages

# A quotation is known by this share of its runs of three words. The rest may be headers, or cut differently.
_SHARED = 0.6


def without_repeats(passages: Passages, ranked: Sequence[int]) -> Iterator[int]:
    """Ranked passages without their repeats. Where both are among them, an original takes its quotation's place."""

    @cache
    def words(passage: int) -> tuple[str, ...]:
        return tuple(passages.text(passage).replace(">", " ").split())

    @cache
    def runs(passage: int) -> set[tuple[str, ...]]:
        all_words = words(passage)
        return set(zip(all_words, all_words[1:], all_words[2:], strict=False)) or {all_words}

    originals = [one for one in ranked if passages.kind(one) <= Kind.CLOSING]
    given: list[int] = []
    said: set[object] = set()
    for passage in ranked:
        choices = [passage]
        if passages.kind(passage) == Kind.QUOTED:
            quotation = runs(passage)
            choices[:0] = [
                other
                for other in originals
                if len(runs(other) & quotation) >= _SHARED * min(len(runs(other)), len(quotation))
            ]
        for one in choices:
            # Short answers, such as "Agreed", say something new under each subject.
            gist = (words(one), passages.entry[one] if len(words(one)) < 8 else 0)
            is_quoted_again = passages.kind(one) == Kind.QUOTED and (
                len(runs(one).difference(*map(runs, given))) <= (1 - _SHARED) * len(runs(one))
            )
            if gist not in said and not is_quoted_again:
                said.add(gist)
                given.append(one)
                yield one
