"""The types that a property can have, each in a file of its own.

A model and a state hold a type as it is written, such as `decimal(10,2)`. `type_named` gives the object that knows it.
"""

import difflib
from functools import lru_cache
from typing import TYPE_CHECKING

# Importing a type's file is what registers it.
from knotary.types import booleans, dates, decimals, floats, integers, lists, texts, timestamps  # noqa: F401
from knotary.types.property_type import PropertyType, UnknownTypeError

if TYPE_CHECKING:
    import pyarrow as pa

TYPES = {kind.name: kind for kind in PropertyType.__subclasses__()}


@lru_cache(maxsize=1024)
def type_named(written: str) -> PropertyType:
    """The type that is written so, whatever its case and spacing. Any other text is an error."""
    name, bracket, rest = "".join(written.lower().split()).partition("(")
    if name not in TYPES:
        nearest = "".join(f" Did you mean {near!r}?" for near in difflib.get_close_matches(name, TYPES, n=1))
        *others, last = (kind.name + kind.parameters for kind in TYPES.values())
        raise UnknownTypeError(f"unknown type {written!r}.{nearest} The types are {', '.join(others)} and {last}.")
    return TYPES[name].with_parameters(bracket + rest)


def type_holding_sql(sql_type: str) -> PropertyType | None:
    """The type for what an expression gives, which DuckDB names. None if no property can hold that."""
    if sql_type.endswith("[]"):
        item = type_holding_sql(sql_type.removesuffix("[]"))
        return lists.List() if item and not item.item else None
    return next(filter(None, (kind.holding_sql(sql_type) for kind in TYPES.values())), None)


def type_holding_arrow(arrow_type: "pa.DataType") -> PropertyType:
    """The type for a column of a Parquet file. What no type claims is read as text."""
    return next(filter(None, (kind.holding_arrow(arrow_type) for kind in TYPES.values())), texts.Text())
