"""What is known of an expression's values before the query runs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce


@dataclass(frozen=True, slots=True)
class Type:
    """`kind` is a key of ENGINE_NAMES, or list, map, node, edge, path, walk (an edge with a `*`), null or unknown."""

    kind: str
    nullable: bool = True
    # A list has one part, named "". A map has one for each key, and a path or a walk has "nodes" and "rels".
    parts: tuple[tuple[str, "Type"], ...] = ()
    # The labels that a node or an edge may have, and whether they were worked out instead of written.
    labels: frozenset[str] = frozenset()
    inferred: bool = False
    # A pattern's own variable. The engine treats it otherwise than the same node taken out of a list.
    matched: bool = False
    undirected: bool = False
    # Properties that the engine garbles in a path, since its elements hold them with different types.
    garbled: frozenset[str] = frozenset()

    @property
    def item(self) -> "Type":
        return self.parts[0][1] if self.kind == "list" else NULL if self.kind == "null" else UNKNOWN

    def within(self) -> Iterator["Type"]:
        """This type, and those of all its parts."""
        yield self
        for _, part in self.parts:
            yield from part.within()

    def part(self, name: str) -> "Type | None":
        return next((one for key, one in self.parts if key.lower() == name.lower()), None)

    def or_null(self, nullable: bool = True) -> "Type":
        return replace(self, nullable=True) if nullable and not self.nullable else self

    def as_value(self) -> "Type":
        return replace(self, matched=False) if self.matched else self


UNKNOWN, NULL = Type("unknown"), Type("null")
ENGINE_NAMES = {
    "boolean": "BOOL",
    "integer": "INT64",
    "float": "DOUBLE",
    "text": "STRING",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "interval": "INTERVAL",
}
_KINDS = {name: kind for kind, name in ENGINE_NAMES.items()} | {"BOOLEAN": "boolean", "INT": "integer"}
_WIDER = {frozenset({"integer", "float"}): "float", frozenset({"date", "timestamp"}): "timestamp"}


def list_of(item: Type, nullable: bool = False) -> Type:
    return Type("list", nullable, (("", item.as_value()),))


def from_engine_name(name: str) -> Type:
    if name.endswith("[]"):
        return list_of(from_engine_name(name[:-2]), nullable=True)
    return Type(_KINDS.get(name.upper(), "unknown"))


def engine_name(of: Type) -> str | None:
    """The type as a cast names it, if one can."""
    if of.kind not in ("list", "map"):
        return ENGINE_NAMES.get(of.kind)
    names = ["STRING" if part.kind == "null" else engine_name(part) for _, part in of.parts]
    if not names or None in names:
        return None
    if of.kind == "list":
        return f"{names[0]}[]"
    fields = [f"{key} {name}" for (key, _), name in zip(of.parts, names, strict=True) if re.fullmatch(r"\w+", key)]
    return f"STRUCT({', '.join(fields)})" if len(fields) == len(names) else None


def common(types: Iterable[Type]) -> Type:
    """The one type that holds the values of all these; unknown if there is none."""
    return reduce(_joined, types, Type("null", nullable=False))


def _joined(one: Type, other: Type) -> Type:
    nullable = one.nullable or other.nullable
    if "null" in (one.kind, other.kind):
        return (other if one.kind == "null" else one).as_value().or_null(nullable)
    if one.kind != other.kind:
        return Type(_WIDER.get(frozenset({one.kind, other.kind}), "unknown"), nullable)
    keys = {key.lower(): key for key, _ in (*one.parts, *other.parts)}
    parts = tuple((key, _joined(one.part(key) or NULL, other.part(key) or NULL)) for key in keys.values())
    inferred, undirected = one.inferred or other.inferred, one.undirected or other.undirected
    labels, garbled = one.labels | other.labels, one.garbled | other.garbled
    return Type(one.kind, nullable, parts, labels, inferred, undirected=undirected, garbled=garbled)
