"""Mistakes in the model's `extraction`."""

from collections.abc import Iterator

from knotary.errors import listed
from knotary.model.extraction import Rule
from knotary.model.model import EXTRACTED_PROPERTIES, Model
from knotary.model.patterns import compile_pattern, group_of
from knotary.model.unknown_names import unknown
from knotary.model.yaml_tree import Mistake, Place


def extraction_mistakes(model: Model) -> Iterator[Mistake]:
    if not (extraction := model.file.extraction):
        return
    for position, source in enumerate(extraction.documents):
        yield from unknown("source", source, model.file.sources, ("extraction", "documents", position))
        if source in model.file.sources and not model.file.sources[source].path:
            yield Mistake(("extraction", "documents", position), "documents come from a source that has a `path`.")
    for position, name in enumerate(extraction.dictionaries):
        place: Place = ("extraction", "dictionaries", position)
        yield from _needs_nodes(model, name, place)
        if (entity := model.file.entities.get(name)) and not (entity.name or entity.aliases):
            yield Mistake(place, f"{name} needs a `name` or `aliases` to be a dictionary.")
    named = set()
    for position, rule in enumerate(extraction.rules):
        place = ("extraction", "rules", position)
        yield from _rule(model, rule, place)
        if rule.name in named:
            yield Mistake((*place, "name"), f"two rules are named {rule.name!r}.")
        named.add(rule.name)
    for found, targets in extraction.identify.items():
        yield from _identity(model, found, targets, ("extraction", "identify", found))
    for one in model.identities:
        if not one.theirs:
            yield Mistake(one.place, f"{one.entity} has no `key`. Name one of its properties.")
        texts = [name for name, kind in EXTRACTED_PROPERTIES[one.kind].items() if kind == "text"]
        yield from unknown(f"text property of {one.kind} called", one.ours, texts, one.place)


def _needs_nodes(model: Model, name: str, place: Place) -> Iterator[Mistake]:
    yield from unknown("entity", name, model.file.entities, place)
    if name in model.links:
        yield Mistake(place, f"{name} is a link entity, so it has no nodes to find.")


def _not_found_in_text(model: Model, name: str, place: Place) -> Iterator[Mistake]:
    if model.kind_of(name) in (None, "Document"):
        kinds = [called for kind, called in model.extracted.items() if kind != "Document"]
        yield Mistake(place, f"{name!r} must be one of {listed(kinds)}.")


def _rule(model: Model, rule: Rule, place: Place) -> Iterator[Mistake]:
    if bool(rule.links) == bool(rule.makes):
        yield Mistake(place, f"the rule {rule.name} needs either `links` or `makes`.")
    elif rule.makes:
        yield from _not_found_in_text(model, rule.makes, (*place, "makes"))
    elif rule.links:
        yield from _needs_nodes(model, rule.links, (*place, "links"))
        if rule.links in model.file.entities and not model.file.entities[rule.links].key:
            yield Mistake((*place, "links"), f"a rule finds a node by its key, so {rule.links} needs a `key`.")
        pattern = compile_pattern(rule.pattern)
        for part in model.file.entities[rule.links].key if rule.links in model.file.entities else ():
            if group_of(pattern, part) is None:
                group = "".join(letter if letter.isalnum() else "_" for letter in part)
                yield Mistake((*place, "pattern"), f"the key of {rule.links} needs a group (?P<{group}>...).")
    if rule.kind and model.kind_of(rule.makes or "") not in ("Asset", "Event"):
        yield Mistake((*place, "kind"), "only a rule that makes an asset or an event has a `kind`.")


def _identity(model: Model, found: str, targets: list[str], place: Place) -> Iterator[Mistake]:
    if "." not in found:
        yield Mistake(place, "name a property on each side, such as {Person.email: Employee.email}.")
    yield from _not_found_in_text(model, found.partition(".")[0], place)
    for target in targets:
        yield from _needs_nodes(model, target.partition(".")[0], place)
