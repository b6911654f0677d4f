"""Stages an entity again from its history, after a retraction or a change in how the model reads it."""

from collections.abc import Sequence
from contextlib import suppress

from knotary.errors import BadInputError, DamagedError, listed
from knotary.formats.file import UnreadableFileError
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary.pipeline.pinned import Pinned
from knotary.pipeline.rules import fingerprint
from knotary.pipeline.steps import Step
from knotary.storage.state import load_state, tables_in
from knotary.v1.record_pb2 import ImportRun, Retracted
from knotary.v1.state_pb2 import EntityState
from knotary_staging.importing.importer import Importer

# The fields of an entity's state that its imports have built up since its staging was last cleared.
STAGING_FIELDS = ("staged", "imports", "settled", "settled_summaries", "rejects", "deleted", "reissued")
_WHERE_IT_IS = {"path", "files", "order", "url", "table", "query", "plugin", "options"}


def definition_of(model: Model, name: str, retracted: Sequence[Retracted]) -> str:
    """A hash of all that decides how an entity's rows are read. Paths, names and modes do not."""
    entity = model.entities[name]
    return fingerprint(
        [fold(part) for part in entity.key],
        {fold(typed): kind for typed, kind in entity.types.items() if kind != "text"},
        name in model.links,
        [one.record for one in _feeding(model, name, retracted)],
        {
            label: [
                one.model_dump(exclude={"id", "source", "mode", "max_rejects"}, exclude_defaults=True),
                list(one.compute),  # Their order matters, and a fingerprint sorts a mapping.
                model.file.sources[one.source].model_dump(exclude=_WHERE_IT_IS, exclude_defaults=True),
            ]
            for label, one in entity.all_imports.items()
        },
    )


def _feeding(model: Model, name: str, retracted: Sequence[Retracted]) -> list[Retracted]:
    """Those of the retracted records that are from an entity's sources."""
    sources = {one.source for one in model.entities[name].all_imports.values()}
    return [one for one in retracted if one.source in sources]


def history_rules(step: Step, model: Model, name: str) -> str:
    """A hash of what else in the model bears on the staged rows. Empty while a build is being worked out."""
    rules = [(label, one.mode, one.max_rejects) for label, one in model.entities[name].all_imports.items()]
    return "" if step.working_out else fingerprint(rules)


def restage(step: Step, build: Pinned, model: Model, name: str, entity: EntityState) -> list[str]:
    """Runs every import since the last Clear again, with its recorded mode and time, under the new definition.

    It starts after the latest build whose stored state that would only make again.
    """
    history, earlier = [], None
    for past in build.history(step.records, name):
        if earlier := _still_right(step, past, model, name):
            entity.MergeFrom(earlier)
            break
        history += [past] if past.card(name) else []
    if not (history or earlier):
        return []
    known, dropped = model.entities[name].all_imports, set[str]()
    for past in reversed(history):
        card, importer = past.card(name), Importer(step, model, name, entity)
        assert card
        runs = [_as_now_named(step, past, model, name, run) for run in card.imports]
        dropped |= {run.id for run in runs} - known.keys()
        runs = [run for run in runs if run.id in known]
        try:
            importer.run(past, runs, replaying=True)
        except UnreadableFileError as error:
            if any(error.record in build.files(files.source) for files in build.pin.sources):
                raise
            raise BadInputError(
                f"{error}\nThat is an earlier version of the file (record {error.record}), read again because the"
                f" model changed how {name} is read. To start from the current files alone, build {name} with"
                " --clear-staging."
            ) from None
        entity.staged.CopyFrom(importer.staged.save(ordered=name not in model.links))
        step.bench.drop_all()
    note = f"{name} was staged again from its history, after a retraction or a change in how the model reads it."
    return [
        note + (f" The rows of {listed(sorted(dropped))}, which it no longer imports, are gone." if dropped else "")
    ]


def _still_right(step: Step, past: Pinned, model: Model, name: str) -> EntityState | None:
    """An entity's staging after a past build, if it is stored and nothing that it was made from has changed since."""
    if not (past.commit and (rules := history_rules(step, model, name))):
        return None
    with suppress(DamagedError):
        state = load_state(step.bench.store, past.commit)
        then = state.entities[name]
        definition = definition_of(model, name, [one for one in past.retracted if one.record < past.index])
        if (then.definition, then.history_rules, state.erasure) != (definition, rules, step.records.erasures.latest):
            return None
        staging = EntityState(**{field.name: held for field, held in then.ListFields() if field.name in STAGING_FIELDS})
        for table in tables_in(staging):
            step.bench.path(table)
        # An earlier version of a file is current again, so citations need its rows as `reissued`.
        if any(one.standing and one.record > past.index for one in _feeding(model, name, past.retracted)):
            staging.settled = ""
        return staging
    return None


def _as_now_named(step: Step, past: Pinned, model: Model, name: str, run: ImportRun) -> ImportRun:
    """A past run of an import, under that import's present name.

    An import keeps its history when it or its source is only renamed.
    """
    imports = model.entities[name].all_imports
    if run.id in imports:
        return run
    then = past.model(step.records)
    source = then.file.sources[run.source]
    heirs = [
        label
        for label, one in imports.items()
        if label not in then.entities[name].all_imports
        and (one.source == run.source or _location(source) == _location(model.file.sources[one.source]))
    ]
    return ImportRun(id=heirs[0], source=run.source, mode=run.mode, distinct=run.distinct) if len(heirs) == 1 else run


def _location(source: Source) -> object:
    """Where a source's rows are, to tell whether two sources are one.

    A pushed source has no location, so it equals no other.
    """
    place = {"path", "url", "table", "query", "plugin", "options", "sheet", "at"}
    return object() if source.push else source.model_dump(include=place)
