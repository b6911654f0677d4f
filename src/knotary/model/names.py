"""Property names: how they match, and what they are called in the graph and in tables."""

import re
import unicodedata

# The key that Kuzu indexes, where it cannot index the entity's own.
ENGINE_KEY = "_key"
NODE_PROVENANCE = {
    "_first_seen": "timestamp",
    "_last_changed": "timestamp",
    "_record": "integer",
    "_records": "integer",
}
_RESERVED = re.compile(
    "|".join([r"_(id|label|src|dst|nodes|rels|length|direction|\w+_offset)", ENGINE_KEY, *NODE_PROVENANCE]),
    re.IGNORECASE,
)


def property_name(written: str) -> str:
    """The property that a column or a model's word names. Kuzu has no way to quote a backtick."""
    name = " ".join(unicodedata.normalize("NFC", written).replace("\0", "").split()).replace("`", "'")
    return f"{name}_" if _RESERVED.fullmatch(name) else name


def fold(name: str) -> str:
    """Equal for names that differ only in case or spacing."""
    return property_name(name).replace(" ", "").casefold()


def value_column(name: str) -> str:
    """The column of a table that holds a property. The prefix keeps users' names apart from ours."""
    return f"p_{fold(name)}"


def origin_column(name: str) -> str:
    """The column that holds a value's record and line, where they are not those of its row."""
    return f"o_{fold(name)}"
