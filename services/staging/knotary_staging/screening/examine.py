"""Examines the ledger's records for a subject: what must go, what stands in for it, and what would remain."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from knotary.formats.file import File, UnreadableFileError
from knotary.ledger.client import LedgerClient
from knotary.ledger.records import Entry
from knotary.model.model import Model
from knotary.pipeline.steps import Step
from knotary.screening.calls import pieces_of
from knotary.screening.screened import MAX_TAKEN
from knotary.screening.subject_words import SubjectWords
from knotary.screening.targets import targets_in
from knotary.tables.workbench import Workbench
from knotary.v1.forget_pb2 import ErasedRecord
from knotary.v1.record_pb2 import Envelope, RecordKind, Replacement, Screening
from knotary.v1.staging_pb2 import Examined, ExamineRequest
from knotary_staging.screening.record_history import RecordHistory
from knotary_staging.screening.screen import screen
from knotary_staging.screening.word_search import search

_KINDS = {RecordKind.Value(f"RECORD_KIND_{kind}") for kind in ("MODEL", "FILE", "ROWS", "BATCH")}
# Records are examined side by side, in groups of about this size. A group's scratch files go when it ends.
_GROUP_BYTES, _GROUP_RECORDS = 8 * 2**20, 200


def examine(step: Step, ledger: LedgerClient, request: ExamineRequest) -> Examined:
    records = (one for one in ledger.read(request.first, request.end - request.first) if one.kind in _KINDS)
    examined, groups, room = Examined(), list(_grouped(records)), MAX_TAKEN
    if not groups:
        return examined
    history = RecordHistory(step, request.model)

    def examine_group(group: Sequence[int], bench: Workbench) -> Examined:
        examiner = _Examiner(replace(step, bench=bench), ledger, request, history)
        for entry in step.records.entries(group):
            step.report(entry.envelope.path, entry.envelope.index, request.end)
            examiner.examine(entry)
        return examiner.examined

    for part in step.bench.side_by_side([partial(examine_group, group) for group in groups]):
        for record in part.records:
            del record.taken[room:]
            room -= len(record.taken)
        examined.MergeFrom(part)
    return examined


def _grouped(records: Iterable[Envelope]) -> Iterator[list[int]]:
    group, size = list[int](), 0
    for record in records:
        group.append(record.index)
        if (size := size + record.size) >= _GROUP_BYTES or len(group) == _GROUP_RECORDS:
            yield group
            group, size = [], 0
    if group:
        yield group


class _Examiner:
    def __init__(self, step: Step, ledger: LedgerClient, request: ExamineRequest, history: RecordHistory) -> None:
        self._step, self._ledger, self._request, self._history = step, ledger, request, history
        self._words, self.examined = SubjectWords(request.words), Examined()

    def examine(self, entry: Entry) -> None:
        envelope, forgotten = entry.envelope, self._request.forgotten
        if self._words.found_in_name(envelope.path):
            self._remains(envelope, "in the file's name, which its envelope keeps")
        if entry.record.HasField("stand_in") and not entry.held.size:
            return
        if envelope.kind != RecordKind.RECORD_KIND_MODEL and envelope.sha256 in forgotten.files:
            self._replace(_described(envelope), None, standing=self._history.version_before(envelope))
        elif not forgotten.files:
            self._screen_and_search(entry)

    def _screen_and_search(self, entry: Entry) -> None:
        envelope, erased = entry.envelope, _described(entry.envelope)
        models = self._history.models_of(envelope) if envelope.source else []
        file = File.of_record(envelope, envelope.source, partial(self._step.records.pieces, entry))
        original = left = file.saved(self._step.bench.folder / "examined")
        unreadable = 0
        for model in models:
            try:
                left = self._screened(model, file, left, erased) if left.stat().st_size else left
            except UnreadableFileError:
                unreadable += 1
        encoding = models[0].file.sources[envelope.source].encoding if models else "utf-8"
        found = search(self._words, left, encoding if envelope.kind != RecordKind.RECORD_KIND_ROWS else "utf-8")
        unscreened = bool(envelope.source) and unreadable == len(models)
        if left != original:
            self._replace(erased, left if left.stat().st_size else None)
        elif found and envelope.source and self._history.was_never_built(envelope) and self._may_hold(envelope, models):
            # Such a file often lacks the columns that the model names, and no snapshot needs it.
            self._replace(erased, None)
            return
        if unscreened:
            self._remains(envelope, "not screened, since no model can read it: `--record` forgets all of it")
        for kind, line in found.items():
            self._remains(envelope, f"the subject's {kind}", line)

    def _screened(self, model: Model, file: File, content: Path, erased: ErasedRecord) -> Path:
        """Screens a record's content by one model, counts what went, and gives what is left."""
        file = replace(file, pieces=partial(pieces_of, content), size=content.stat().st_size)
        if (screened := screen(self._step, model, file, self._request.forgotten)) is None:
            return content
        erased.rows += screened.screening.rows
        erased.cells += screened.screening.cells
        erased.documents += screened.screening.documents
        erased.taken.extend(screened.taken if self._request.dry_run else ())
        return screened.path.replace(content.with_name(f"{content.name}.screened"))

    def _may_hold(self, envelope: Envelope, models: Sequence[Model]) -> bool:
        """Whether a record's source can have rows of the subject, as far as any model knows."""
        return not models or any(targets_in(model, envelope.source, self._request.forgotten) for model in models)

    def _replace(self, erased: ErasedRecord, stand_in: Path | None, standing: int = 0) -> None:
        erased.removed = stand_in is None
        self.examined.records.append(erased)
        if not self._request.dry_run:
            empty = Replacement(sha256=hashlib.sha256().digest())
            replacement = self._ledger.put_stand_in(pieces_of(stand_in)) if stand_in else empty
            replacement.record, replacement.standing = erased.record, standing
            replacement.screening.CopyFrom(Screening(rows=erased.rows, cells=erased.cells, documents=erased.documents))
            self.examined.replacements.append(replacement)

    def _remains(self, envelope: Envelope, what: str, line: int = 0) -> None:
        self.examined.remaining.add(record=envelope.index, path=envelope.path, line=line, what=what)


def _described(envelope: Envelope) -> ErasedRecord:
    return ErasedRecord(record=envelope.index, source=envelope.source, path=envelope.path)
