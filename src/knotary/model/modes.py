"""Import modes, by the names that users type."""

from knotary.v1.record_pb2 import ImportMode


def mode_named(name: str) -> ImportMode.ValueType:
    return ImportMode.Value(f"IMPORT_MODE_{name.upper().replace('-', '_')}")


def name_of_mode(mode: ImportMode.ValueType) -> str:
    return ImportMode.Name(mode).removeprefix("IMPORT_MODE_").lower().replace("_", "-")
