"""Users' regular expressions. They run on RE2, which never backtracks."""

from typing import Any

from knotary.model.names import fold


def compile_pattern(pattern: str) -> Any:
    """Raises ValueError with a message for the pattern's author."""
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


def group_of(pattern: Any, part: str) -> int | None:
    """The group that is named after a part of a key. Its name has only letters, digits and underscores."""
    wanted = _letters(part)
    groups = sorted(pattern.groupindex.items(), key=lambda group: fold(group[0]) != fold(part))
    return next((int(number) for name, number in groups if _letters(name) == wanted), None)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, fold(name)))
