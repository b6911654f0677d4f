"""The key of a stored table."""

from knotary.model.names import fold
from knotary.v1.state_pb2 import Property, Table


def key_properties(table: Table) -> list[Property]:
    by_name = {fold(one.name): one for one in table.properties}
    return [by_name[fold(part)] for part in table.key]


def same_key(old: Table, new: Table, *, in_order: bool = True) -> bool:
    """Whether two tables have keys of the same properties and types."""
    old_key, new_key = ([(fold(part.name), part.type) for part in key_properties(table)] for table in (old, new))
    return old_key == new_key if in_order else sorted(old_key) == sorted(new_key)
