"""Values as they are written into SQL."""

from collections.abc import Iterable


def literal(text: str) -> str:
    """A text as an SQL constant. Queries are put together from fragments, which parameters do not survive."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def commas(parts: Iterable[str]) -> str:
    return ", ".join(parts)
