"""Which builds read each record, and under which models."""

from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property

from knotary.errors import BadModelError, BadSetupError
from knotary.ledger.records import from_ranges, to_ranges
from knotary.model.load import read_model_file, recorded_model
from knotary.model.model import Model
from knotary.pipeline.pinned import Pinned
from knotary.pipeline.steps import Step
from knotary.settings import Settings
from knotary.v1.record_pb2 import Commit, Envelope, RecordKind


class RecordHistory:
    def __init__(self, step: Step, model: bytes) -> None:
        """`model` is the one that the subject was found by."""
        self._step, self._todays = step, recorded_model(model)
        self._models = [one.index for one in step.ledger.of_kind(RecordKind.RECORD_KIND_MODEL)]
        self._model_in = cache(self._parsed)
        # The model of the last build that pinned each file, whether or not that build was rolled back.
        self._pinned: dict[int, int] = {}
        for commit in step.records.entries([one.index for one in step.ledger.of_kind(RecordKind.RECORD_KIND_COMMIT)]):
            pin = Pinned.read(step.records, Commit.FromString(step.records.content(commit)).pin).pin
            self._pinned |= {index: pin.model for files in pin.sources for index in from_ranges(files.records)}

    def was_never_built(self, record: Envelope) -> bool:
        """Whether a record is a file that only builds which failed have collected."""
        return record.kind != RecordKind.RECORD_KIND_BATCH and record.index not in self._pinned

    def models_of(self, record: Envelope) -> list[Model]:
        """The models to screen a record by: today's, and the one that last read it if that says something else."""
        at = bisect(self._models, record.index)
        near = [self._pinned.get(record.index, 0), *self._models[max(0, at - 1) : at + 1]]
        then = next((one for one in map(self._model_in, near) if one and record.source in one.file.sources), None)
        now = self._todays if record.source in self._todays.file.sources else None
        if not (then or now) and self._unbuilt and record.source in self._unbuilt.file.sources:
            return [self._unbuilt]
        return [one for one in (then, None if then and now and then.file == now.file else now) if one]

    def version_before(self, record: Envelope) -> int:
        """The earlier version of a file that a build has read; 0 if there is none."""
        if record.kind == RecordKind.RECORD_KIND_BATCH:
            return 0
        versions = (
            one for one in self._pinned_before(record) if (one.source, one.path) == (record.source, record.path)
        )
        return max((one.index for one in versions), default=0)

    @cached_property
    def _unbuilt(self) -> Model | None:
        """The model's file. Batches may be pushed to a source that no build has seen yet."""
        with suppress(BadModelError, BadSetupError):
            return recorded_model(read_model_file(Settings.from_environment().project))
        return None

    def _pinned_before(self, record: Envelope) -> Iterator[Envelope]:
        for span in to_ranges(sorted(index for index in self._pinned if index < record.index)):
            yield from self._step.ledger.read(span.first, span.count)

    def _parsed(self, record: int) -> Model | None:
        try:
            return recorded_model(self._step.records.content(self._step.records.entry(record))) if record else None
        except BadModelError:
            return None
