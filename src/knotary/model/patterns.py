"""Users' regular expressions. They run on RE2, which never backtracks."""

from collections.abc import Iterator
from typing import Any

from knotary.model.names import fold

MAX_MATCH_CHARACTERS = 2000


def compile_pattern(pattern: str) -> Any:
    """Compiles a user's pattern. Raises ValueError with a message for the pattern's author."""
    import re2  # Most commands have no pattern to read.

    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(
            f"the pattern cannot be read ({cause}). The syntax is RE2's, which has no look-around or back-references."
        ) from None
    if compiled.fullmatch(""):
        raise ValueError("the pattern matches empty text.")
    return compiled


def matches_in(pattern: Any, text: str) -> Iterator[tuple[int, int, Any]]:
    """Each match with its span. One search is linear, but each may run to the end, so it sees only a window."""
    position = 0
    while position < len(text):
        # The character before the window keeps ^ and \\b right.
        low, following = max(0, position - 1), position + MAX_MATCH_CHARACTERS
        limit = following
        for match in pattern.finditer(text[low : limit + MAX_MATCH_CHARACTERS + 1], position - low):
            start, end = low + match.start(), low + match.end()
            if start >= limit:
                break
            following = max(following, end)
            if end - start <= MAX_MATCH_CHARACTERS:
                yield start, end, match
        position = following


def group_of(pattern: Any, part: str) -> int | None:
    """The group that is named after a part of a key. Its name has only letters, digits and underscores."""
    wanted = _letters(part)
    groups = sorted(pattern.groupindex.items(), key=lambda group: fold(group[0]) != fold(part))
    return next((int(number) for name, number in groups if _letters(name) == wanted), None)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, fold(name)))
