"""The clear and import steps: brings each card's staged rows up to date."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from knotary.model.entity_mistakes import unknown_inputs
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.model.unknown_names import unknown_properties
from knotary.model.yaml_tree import Mistake
from knotary.pipeline.pinned import Pinned
from knotary.pipeline.steps import Step
from knotary.tables.keys import key_properties
from knotary.tables.workbench import Workbench
from knotary.v1.record_pb2 import ImportMode, PinnedCard
from knotary.v1.staging_pb2 import Imported
from knotary.v1.state_pb2 import EntityState, ImportSummary, StagedStanding, State, Table
from knotary_staging.importing.importer import Importer
from knotary_staging.importing.overlay import imported_nodes, linkable_rows, replaces_nodes
from knotary_staging.importing.restaging import STAGING_FIELDS, definition_of, history_rules, restage
from knotary_staging.importing.staged_rows import StagedRows
from knotary_staging.importing.summaries import kept_note


def stage(step: Step, pin: int, state: State) -> Imported:
    """Runs the pinned cards' imports side by side, starting from the parent's state."""
    build = Pinned.read(step.records, pin, after=state.pin)
    model = build.model(step.records)
    imported = Imported(entities=state.entities, without_documents=not model.file.extraction)
    entities = imported.entities
    for name in model.entities.keys() - entities.keys():
        entities[name].link = name in model.links
    for route in model.routes:
        imported.empty_edges.add(
            relationship=route.relationship, from_entity=route.start, to_entity=route.end, never_built=True
        )

    cards = [card for card in build.pin.cards if card.entity in model.file.entities]
    staged = step.bench.side_by_side(
        [partial(_stage_card, step, build, model, card, entities[card.entity]) for card in cards]
    )
    with closing(staged):
        for done, card in enumerate(cards):
            step.report(card.entity, done, len(cards))
            summaries, notes = next(staged)
            imported.imports.extend(summaries)
            imported.notes.extend(notes)
    mentioned = {name for route in model.routes if not model.definition(route) for name in (route.start, route.end)}
    for name in sorted(mentioned & model.file.entities.keys()):
        imported.linkable[name].CopyFrom(linkable_rows(step.bench, entities[name], build.card(name) or PinnedCard()))
    return imported


def _stage_card(
    step: Step, build: Pinned, model: Model, card: PinnedCard, entity: EntityState, bench: Workbench
) -> tuple[list[ImportSummary], list[str]]:
    """Clears and imports one entity, as its card says. Returns what its imports did, and its notes."""
    name, step, notes = card.entity, replace(step, bench=bench), []
    definition, rules = definition_of(model, name, build.retracted), history_rules(step, model, name)
    redefined = entity.definition != definition
    cleared = Table()
    in_step = entity.staged.rows and entity.staged.sha256 == imported_nodes(entity)
    if card.clear_staging and not (redefined or (card.clear_graph and card.process)):
        cleared.CopyFrom(entity.staged)
    if redefined or card.clear_staging:
        for field in STAGING_FIELDS:
            entity.ClearField(field)  # type: ignore[arg-type]
    if redefined:
        entity.ClearField("removed")
        entity.standing = StagedStanding.STAGED_STANDING_RESTAGED
    # An entity with no state may have a history too, if the model lacked it for a while.
    if redefined and not card.clear_staging:
        notes = restage(step, build, model, name, entity)
    # Nodes without staged rows, and rows from before a Clear, lend the imports what no history records.
    lent = card.clear_staging or (entity.nodes.rows and not entity.staged.rows)
    unbroken = redefined or (entity.history_rules == rules and not lent)
    entity.definition, entity.history_rules = definition, rules if unbroken else ""

    importer = Importer(step, model, name, entity, keeping_nodes=not replaces_nodes(entity, card))
    summaries = importer.run(build, card.imports)
    if not step.working_out and (mistakes := _missing_properties(model, card, entity)):
        raise model.tree.error(mistakes)
    importer.staged.keep_provenance(cleared)
    entity.staged.CopyFrom(importer.staged.save(ordered=name not in model.links))
    _remember_removed(bench, importer.staged, entity)
    if in_step and card.process and not (redefined or card.clear_staging or card.HasField("since")):
        entity.standing = StagedStanding.STAGED_STANDING_IN_STEP
        if importer.staged.changes:
            entity.staged_changes.CopyFrom(importer.staged.changes)
    return summaries, [*notes, *importer.notes, *filter(None, map(kept_note, summaries))]


def _missing_properties(model: Model, card: PinnedCard, entity: EntityState) -> list[Mistake]:
    """What the model names and no file has. That is known only once every import has read its files."""
    imports = model.entities[card.entity].all_imports
    # A pushed batch may be partial, so what it lacks may yet come.
    collected = [label for label, one in imports.items() if not model.file.sources[one.source].push]
    had = {label: entity.imports[label].properties for label in collected if label in entity.imports}
    reading = any(run.mode != ImportMode.IMPORT_MODE_DELETE for run in card.imports)
    return missing_columns(model, card.entity, had, reading=reading)


def missing_columns(model: Model, entity: str, had: Mapping[str, Sequence[str]], *, reading: bool) -> list[Mistake]:
    """What the model names and is not among the properties that each import has `had`, where those are known.

    Unless it is `reading`, it only deletes rows, for which their keys are enough.
    """
    imports, mistakes = model.entities[entity].all_imports, []
    for position, (label, one) in enumerate(imports.items()):
        for name, columns in (one.columns or {}).items() if had.get(label) else ():
            if fold(name) not in map(fold, had[label]):
                place = ("entities", entity, "imports", position, "columns", name)
                path = model.file.sources[one.source].path or f"the source {one.source}"
                mistakes.append(Mistake(place, f"{path} has no column {' or '.join(map(repr, columns))}."))
        if had.get(label):
            mistakes += unknown_inputs(one, had[label], ("entities", entity, "imports", position))
    writing = [label for label, one in imports.items() if one.mode != "delete"]
    if not mistakes and reading and all(had.get(label) for label in writing):
        computed = [one.compute for one in imports.values()]
        mistakes += unknown_properties(model, entity, [n for names in [*had.values(), *computed] for n in names])
    return mistakes


def _remember_removed(bench: Workbench, staged: StagedRows, entity: EntityState) -> None:
    """Adds the keys that the imports removed to the entity's `removed`.

    A removed row loses its node when the entity is next processed, which may be builds later.
    """
    if staged.removed:
        earlier = [bench.scan(entity.removed)] if entity.removed.rows else []
        rows = " union all by name ".join(f"from {table}" for table in [*earlier, *staged.removed])
        entity.removed.CopyFrom(bench.save(rows, key_properties(entity.staged), entity.staged.key))
