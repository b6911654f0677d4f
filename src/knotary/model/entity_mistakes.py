"""Mistakes in sources and entities."""

from collections.abc import Iterable, Iterator

from knotary.errors import suggest
from knotary.model.entities import Entity, Import
from knotary.model.expressions import parse_expression
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary.model.unknown_names import unknown, unknown_properties
from knotary.model.urls import check_plugin_option, checked_path
from knotary.model.yaml_tree import Mistake, Place
from knotary.types import type_named

_FILE_OPTIONS = {
    *("format", "files", "order", "delimiter", "quote", "comment", "encoding", "sheet", "at", "keyed_by", "totals"),
    *("header", "header_rows", "label_rows"),
}


def entity_mistakes(model: Model) -> Iterator[Mistake]:
    yield from _sources(model)
    for name, entity in model.file.entities.items():
        yield from _entity(model, name, entity)
        imports = entity.all_imports.values()
        if imports and all(one.columns for one in imports):
            yield from unknown_properties(
                model, name, [n for one in imports for n in [*(one.columns or ()), *one.compute]]
            )
    if not model.entities:
        yield Mistake(("entities",), "the model makes nothing. Add `entities` or `extraction`.")


def _sources(model: Model) -> Iterator[Mistake]:
    for name, source in model.file.sources.items():
        if bool(source.path) + bool(source.url) + bool(source.plugin) + source.push != 1:
            yield Mistake(
                ("sources", name), f"the source {name} needs one of `path`, `url`, `plugin` and `push: true`."
            )
        elif bool(source.table) + bool(source.query) != bool(source.url):
            yield Mistake(("sources", name), "a `url` goes with either `table` or `query`.")
        elif source.options and not source.plugin:
            yield Mistake(("sources", name, "options"), "`options` are for a `plugin`.")
        yield from _unfit_addresses(name, source)
        yield from _unfit_drops(model, name, source)
        for option in sorted(source.model_fields_set & _FILE_OPTIONS) if source.url or source.plugin else ():
            yield Mistake(("sources", name, option), f"`{option}` is for files, not for a database or a plug-in.")
        if isinstance(source.header, list) and (source.header_rows > 1 or source.label_rows):
            problem = "a list of names is for a file without a header, so it has no `header_rows` or `label_rows`."
            yield Mistake(("sources", name, "header"), problem)
        if source.delimiter in ("", source.quote):
            yield Mistake(("sources", name, "delimiter"), "the delimiter must be one character, and not the quote.")


def _unfit_drops(model: Model, name: str, source: Source) -> Iterator[Mistake]:
    """A `drop` on documents, and one that takes a column which the model needs."""
    if not source.drop:
        return
    place: Place = ("sources", name, "drop")
    if model.file.extraction and name in model.file.extraction.documents:
        yield Mistake(place, "`drop` is for tables. Documents have no columns that it could keep out.")
    dropped = set(map(fold, source.drop))
    for entity_name, entity in model.file.entities.items():
        for rules in (one for one in entity.all_imports.values() if one.source == name):
            used = [*model.required_properties(entity_name), *rules.compute, *rules.filtered_by]
            for columns in (one for one in rules.columns_behind(used) if not dropped.isdisjoint(map(fold, one))):
                yield Mistake(
                    place,
                    f"{entity_name} needs {columns[0]!r} for its key, `compute` or `where`, so it cannot be dropped.",
                )


def _unfit_addresses(name: str, source: Source) -> Iterator[Mistake]:
    """A path that is no address of files, and secrets in a path or in a plug-in's options."""
    place: Place = ("sources", name, "path")
    try:
        checked_path(source.path)
        for option, text in source.options.items():
            place = ("sources", name, "options", option)
            check_plugin_option(option, text)
    except ValueError as error:
        yield Mistake(place, str(error))


def _entity(model: Model, name: str, entity: Entity) -> Iterator[Mistake]:
    place: Place = ("entities", name)
    if bool(entity.source) == bool(entity.imports):
        yield Mistake(place, f"{name} needs either `from` or `imports`.")
        return
    if len(entity.all_imports) < len(entity.imports):
        yield Mistake((*place, "imports"), "two imports have the same name. Give each its own `id`.")
    stated = all("mode" in one.model_fields_set for one in entity.all_imports.values())
    if not (entity.key or stated or name in model.links):
        advice = "`merge` if its files are the whole table, or `preserving-merge` if they only add rows"
        yield Mistake(place, f"{name} has no `key`, so it must state its `mode`: {advice}.")
    if len({fold(part) for part in entity.key}) < len(entity.key):
        yield Mistake((*place, "key"), "the key names a property twice.")
    if any(type_named(entity.type_of(part)).item for part in entity.key):
        yield Mistake((*place, "key"), "a list cannot be part of a key.")
    if len({fold(typed) for typed in entity.types}) < len(entity.types):
        yield Mistake((*place, "types"), "a property is typed twice. Names match without regard to case or spacing.")
    for position, one in enumerate(entity.all_imports.values()):
        here = (*place, "imports", position)
        yield from unknown("source", one.source, model.file.sources, (*here, "from"))
        if one.mode == "merge" and (source := model.file.sources.get(one.source)) and source.push:
            yield Mistake((*here, "mode"), "a pushed batch is never the whole table, so it cannot be merged.")
        if one.overlap == "keep" and entity.key:
            yield Mistake((*here, "overlap"), "`overlap` is for an entity without a `key`. Rows with one key are one.")
        if len(set(map(fold, one.compute))) < len(one.compute):
            yield Mistake((*here, "compute"), "`compute` names a property twice.")
        renamed = [column for new, old in one.rename.items() for column in {fold(new), *map(fold, old)}]
        if len(set(renamed)) < len(renamed):
            yield Mistake((*here, "rename"), "`rename` gives one name to two properties.")
        if one.columns is not None:
            yield from unknown_inputs(one, one.columns, here)
            folded = {fold(column) for column in one.columns}
            if len(folded) < len(one.columns) or not folded or not all(one.columns.values()):
                yield Mistake((*here, "columns"), "`columns` must name each property once, with its column.")
            for part in entity.key:
                if fold(part) not in folded | set(map(fold, one.compute)):
                    yield Mistake((*here, "columns"), f"`columns` leaves out the key property {part!r}.")


def unknown_inputs(rules: Import, columns: Iterable[str], place: Place) -> Iterator[Mistake]:
    """Where an expression names a property that is neither among an import's columns nor computed before it."""
    known = {fold(name): name for name in columns}
    expressions: list[tuple[Place, str]] = [(("compute", name), text) for name, text in rules.compute.items()]
    for here, text in expressions + ([(("where",), rules.where)] if rules.where else []):
        for used in parse_expression(text).properties:
            if fold(used) not in known:
                advice = f"{suggest(used, known.values())} Text goes in 'single quotes'."
                yield Mistake((*place, *here), f"the import {rules.label} has no property {used!r}.{advice}")
        known[fold(str(here[-1]))] = str(here[-1])
