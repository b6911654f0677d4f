"""The ways in which a model reads one file, each with what the screen looks for there."""

import glob
import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from knotary.formats.layout import Wanted
from knotary.model.entities import Entity, Import
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary.screening.targets import Target, targets_in
from knotary.v1.record_pb2 import Forgotten


@dataclass
class Reading:
    """One import, or one crosswalk, of a source."""

    source_name: str
    source: Source
    # Empty for a crosswalk.
    entity_name: str
    entity: Entity
    rules: Import
    required: Sequence[str]
    targets: list[Target] = field(default_factory=list)
    # The folded names of the entity's properties that the model uses.
    named: Collection[str] = ()

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.rules.columns_behind(self.required), tolerant=True, each=self.rules.each)

    def on_sheet(self, sheet: str) -> "Reading":
        return replace(self, source=self.source.model_copy(update={"sheet": sheet}))


def sources_reading(model: Model, source: str, path: str) -> list[str]:
    """A file's source, and then the others that name the same file or table.

    Each source's record holds the whole file: the sheets and arrays of those others too.
    """
    own = model.file.sources[source]

    def shares(other: Source) -> bool:
        if own.url:
            return bool(own.table) and (other.url, other.table) == (own.url, own.table)
        return bool(own.path and other.path) and (other.path == own.path or _names(other.path, path))

    return [source, *(name for name, one in model.file.sources.items() if name != source and shares(one))]


def _names(pattern: str, path: str) -> bool:
    """Whether a source's path names a file."""
    patterns, parts = (posixpath.normpath(one).split("/") for one in (pattern, path))
    if patterns == parts:
        return True
    if "**" in patterns:
        return fnmatchcase("/".join(parts), "/".join(patterns).replace("**/", "*"))
    return glob.has_magic(pattern) and len(patterns) == len(parts) and all(map(fnmatchcase, parts, patterns))


def readings_of(model: Model, name: str, forgotten: Forgotten) -> Iterator[Reading]:
    """At least one reading of a source, even if no entity imports it."""
    source, targets = model.file.sources[name], targets_in(model, name, forgotten)
    imports = [
        Reading(name, source, entity_name, entity, rules, model.required_properties(entity_name))
        for entity_name, entity in model.file.entities.items()
        for rules in entity.all_imports.values()
        if rules.source == name
    ]
    for reading in imports:
        reading.targets = [_as_called_now(one) for one in targets if one.rules is reading.rules]
        reading.named = model.spelling(reading.entity_name)
    yield from imports
    crosswalks = [rule for entity in model.file.entities.values() for rule in entity.same if rule.source == name]
    for rule in crosswalks:
        rules, keys = Import.model_construct(source=name, compute=rule.compute), set(rule.keys)
        others = (one for one in targets if not any(one.rules is reading.rules for reading in imports))
        its = [one for one in others if keys >= set(one.properties) and one.rules.compute == rule.compute]
        yield Reading(name, source, "", Entity.model_construct(types=rule.types), rules, rule.keys, its)
    if not (imports or crosswalks):
        yield Reading(name, source, "", Entity.model_construct(), Import.model_construct(source=name), [])


def _as_called_now(target: Target) -> Target:
    """A target whose properties may since have been given other names, by `rename` or `columns`."""
    rules = target.rules
    mapped = [*(rules.columns or ()), *rules.rename]
    now = {fold(column): name for name in mapped for column in rules.column_names(name)}
    now |= {fold(name): name for name in [*mapped, *rules.compute]}
    return replace(target, properties=[now.get(fold(name), name) for name in target.properties])
