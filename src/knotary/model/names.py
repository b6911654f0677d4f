"""Names: how those of properties match, what they are called in the graph and in tables, and those of workspaces."""

import re
import unicodedata

from knotary.errors import quoted

# The key that the engine indexes, where an entity has none of its own or the engine cannot index that.
ENGINE_KEY = "_key"
# The property of a node that lists the keys of all its rows.
ALL_KEYS = "_keys"
# Between the parts of a key that is written as one text.
KEY_SEPARATOR = " / "
NODE_PROVENANCE = {
    "_first_seen": "timestamp",
    "_last_changed": "timestamp",
    "_record": "integer",
    "_records": "integer",
    "_missing_since": "timestamp",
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
    """A name without case or spacing, so that names which differ only in those are equal."""
    return property_name(name).replace(" ", "").casefold()


def workspace_name(name: str) -> str:
    """The name, if a workspace may have it, or else ValueError. It goes into paths and NATS subjects."""
    if not re.fullmatch(r"[a-z0-9-]{1,64}", name):
        raise ValueError(f"{quoted(name)} cannot name a workspace. Use up to 64 of a-z, 0-9 and -.")
    return name


def value_column(name: str) -> str:
    """The column of a table that holds a property. The prefix keeps users' names apart from ours."""
    return f"p_{fold(name)}"


def origin_column(name: str) -> str:
    """The column that holds a value's record and line, where they are not those of its row."""
    return f"o_{fold(name)}"
