"""Runs the import step on rows that no join has touched, and tells extraction which of them are one."""

from knotary.pipeline.pinned import Pinned
from knotary.pipeline.steps import Step
from knotary.v1.staging_pb2 import Imported
from knotary.v1.state_pb2 import State
from knotary_staging.importing.stage import stage
from knotary_staging.resolving.resolve import Resolver, unresolve


def stage_unjoined(step: Step, pin: int, state: State) -> Imported:
    unjoined = State()
    unjoined.CopyFrom(state)
    unresolve(unjoined)
    imported = stage(step, pin, unjoined)
    for name, entity in state.entities.items():
        if entity.HasField("resolution"):  # The graph stays as it is until the relate step.
            imported.entities[name].nodes.CopyFrom(entity.nodes)
            imported.entities[name].uncounted.CopyFrom(entity.uncounted)
    if imported.linkable:
        build = Pinned.read(step.records, pin)
        resolver = Resolver(
            step, build, build.model(step.records), State(entities=imported.entities, sources=state.sources)
        )
        for name, rows in imported.linkable.items():
            rows.CopyFrom(resolver.linkable(name, rows))
    return imported
