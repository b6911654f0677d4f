"""The collect step: appends the model and the files that changed, and says what to pin."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import webencodings

from knotary.errors import BadInputError, BadModelError, BadRequestError, LimitError
from knotary.formats.unpacking import compression_of
from knotary.ledger.client import Appender
from knotary.ledger.envelopes import envelopes_of
from knotary.ledger.records import (
    MAX_BATCH_BYTES,
    MAX_CONTENT_BYTES,
    MAX_INLINE_BYTES,
    from_ranges,
    without_retracted,
)
from knotary.model.cards import pin_cards, sources_of, with_restaging
from knotary.model.formats import DOCUMENT_EXTENSIONS, TABLE_EXTENSIONS, extension_of
from knotary.model.graph_mistakes import size_mistakes
from knotary.model.load import parse_model, read_model_file
from knotary.model.model import Model
from knotary.model.sources import Source
from knotary.model.urls import PASSWORD_ADVICE, holds_password, is_remote
from knotary.model.yaml_tree import Mistake
from knotary.pipeline.rules import fingerprint
from knotary.pipeline.steps import Step
from knotary.settings import MODEL_FILE, Settings
from knotary.v1.ledger_pb2 import NewRecord, RecordHeader
from knotary.v1.record_pb2 import Envelope, Pin, RecordKind, RecordRange, Retracted, Screening, SourceFiles
from knotary.v1.staging_pb2 import CollectRequest
from knotary_staging.sources.arrivals import Arrivals
from knotary_staging.sources.databases.dump import dump_sources
from knotary_staging.sources.file_order import pinned_files
from knotary_staging.sources.objects.fetching import fetch_objects
from knotary_staging.sources.paths import matching_files
from knotary_staging.sources.retractions import retractions
from knotary_staging.sources.whole_files import read_when_still, refuse_if_cut_short, still_changing

_PIECE_BYTES = 2**20
_ENVELOPE_BYTES = 200


def collect(step: Step, settings: Settings, request: CollectRequest) -> Pin:
    ledger = step.ledger
    content = read_model_file(settings.project)
    _refuse_passwords(content)
    model = parse_model(content)
    if model.file.name != settings.workspace:
        problem = f"these services run the workspace {settings.workspace!r}. Restart them to change its name."
        raise model.tree.error([Mistake(("name",), problem)])
    if mistakes := size_mistakes(model):
        raise model.tree.error(mistakes)
    cards = pin_cards(model, request.order)
    retracted = retractions(step.records, ledger, request.parent, request.state)
    cards = with_restaging(model, cards, {one.source for one in retracted if one not in request.state.retracted})
    sources = sorted({source for card in cards for source in sources_of(model, card)})
    screen = Arrivals(step, model, request.state)
    pinned = {source: request.state.sources.get(source, SourceFiles()) for source in sources}
    held = _known_records(ledger, {source: files.records for source, files in pinned.items()}, retracted)
    arrived = _known_records(ledger, {source: files.arrived for source, files in pinned.items()}, retracted)
    found = _gather(step, settings, model, held, screen)
    # Documents accumulate in any order.
    of_tables = {one.source for entity in model.file.entities.values() for one in entity.all_imports.values()}

    collector = _Collector(
        step, screen, request.parent, sum(map(len, found.values())), retracted, settings.still_seconds
    )
    pin = Pin(
        parent=request.parent, model=collector.model(content, request.state.model), cards=cards, retracted=retracted
    )
    for source, files in sorted(found.items()):
        definition, known, tabular = model.file.sources[source], held[source], source in of_tables
        current = collector.source(source, definition, files, known)
        arrivals = arrived[source] if pinned[source].arrived else known
        ordered = pinned_files(source, definition, current, [*known.values()], [*arrivals.values()], tabular=tabular)
        pin.sources.append(ordered)
        if tabular and not request.order.force:
            _refuse_cut_files(step, definition, {**files, **collector.screened}, current, known, ordered)
    screen.count_batches(request.state.pin)
    for source, screening in screen.kept_out.items():
        pin.screened[source].CopyFrom(screening)
    return pin


def _refuse_cut_files(
    step: Step,
    source: Source,
    files: Mapping[str, Path | None],
    current: Sequence[Envelope],
    known: Mapping[str, Envelope],
    pinned: SourceFiles,
) -> None:
    """Compares each new CSV with its earlier version. For a source's `latest` file, that is the one before it."""
    last = next(reversed([*from_ranges(pinned.records)]), None) if pinned.latest else None
    for file in current:
        earlier = known.get(file.path) or (next(reversed([*known.values()]), None) if file.index == last else None)
        path, read = files.get(file.path), last in (None, file.index)
        if read and path and earlier and earlier.index != file.index and _is_csv(source, file, earlier):
            pieces = partial(step.records.pieces, step.records.entry(earlier.index))
            refuse_if_cut_short(file.path, path, pieces, step.bench.folder / "earlier")


def _is_csv(source: Source, *files: Envelope) -> bool:
    """Whether files are plain CSV. A packed one that was cut short cannot be unpacked."""
    return bool(source.path) and all(
        (source.format or TABLE_EXTENSIONS.get(extension_of(file.path), "csv")) == "csv"
        and not compression_of(file.path)
        for file in files
    )


def _gather(
    step: Step, settings: Settings, model: Model, known: Mapping[str, Mapping[str, Envelope]], screen: Arrivals
) -> dict[str, Mapping[str, Path | None]]:
    """Each source's files on this machine, by their names in the ledger. None is an object that has not changed."""
    found, of_rows = dict[str, Mapping[str, Path | None]](), {}
    for name in known:
        source = model.file.sources[name]
        if is_remote(source.path):
            held = {envelope.path: screen.made_from(envelope) for envelope in known[name].values()}
            found[name] = fetch_objects(step, settings, name, source.path, held)
        elif source.path:
            found[name] = matching_files(settings, model, name)
        elif not source.push:
            of_rows[name] = source
    for name, path in dump_sources(step.bench, settings, of_rows, step.report).items():
        source = of_rows[name]
        found[name] = {source.table or f"{name} ({'plug-in' if source.plugin else 'query'})": path}
    return found


def _known_records(
    ledger: Appender, earlier: Mapping[str, Iterable[RecordRange]], retracted: Sequence[Retracted]
) -> dict[str, dict[str, Envelope]]:
    """The records of each source's files at the last build, by path."""
    standing = {source: without_retracted(from_ranges(spans), retracted) for source, spans in earlier.items()}
    envelopes = envelopes_of(ledger, (index for indexes in standing.values() for index in indexes))
    return {source: {envelopes[at].path: envelopes[at] for at in indexes} for source, indexes in standing.items()}


def _refuse_passwords(model: bytes) -> None:
    """Raises if the model holds a password, even in a comment, since the ledger keeps every byte."""
    for line, text in enumerate(webencodings.decode(model, "utf-8")[0].split("\n"), 1):
        if holds_password(text):
            raise BadModelError(f"{MODEL_FILE}, line {line}: {PASSWORD_ADVICE}")


class _Collector:
    def __init__(
        self,
        step: Step,
        screen: Arrivals,
        parent: int,
        total: int,
        retracted: Sequence[Retracted],
        still_seconds: float,
    ) -> None:
        ledger, self._screen = step.ledger, screen
        envelopes = envelopes_of(ledger, (one.record for one in retracted)).values()
        self._barred = {(e.source, e.path, e.screening.original_sha256 or e.sha256): e.index for e in envelopes}
        self._step, self._ledger, self._parent, self._total = step, ledger, parent, total
        self._still_seconds, self._done = still_seconds, 0
        self._waiting: list[NewRecord] = []
        self._waiting_bytes = 0
        self._appended: list[Envelope] = []
        # By name: what was appended in place of the last source's files that were screened.
        self.screened: dict[str, Path] = {}

    def model(self, content: bytes, earlier: int) -> int:
        sha256 = hashlib.sha256(content).digest()
        if earlier and next(self._ledger.read(earlier, 1)).sha256 == sha256:
            return earlier
        return self._ledger.append(self._header(RecordKind.RECORD_KIND_MODEL, "", MODEL_FILE, sha256), content).index

    def source(
        self, source: str, definition: Source, files: Mapping[str, Path | None], known: Mapping[str, Envelope]
    ) -> list[Envelope]:
        """The source's records: those that still stand, and the new ones."""
        standing = set()
        self._appended, self.screened = [], {}
        for name, path in files.items():
            self._step.report(name, self._done, self._total)
            self._done += 1
            try:
                if path is None or self._collect_file(source, definition, name, path, known.get(name)):
                    standing.add(name)
            except OSError as error:
                raise BadInputError(f"{name} cannot be read: {error.strerror}.") from error
        self._flush()
        return [e for e in known.values() if e.path in standing] + self._appended

    def _collect_file(self, source: str, definition: Source, name: str, path: Path, known: Envelope | None) -> bool:
        """Appends a file if it has changed. Returns True if the known record still stands."""
        read = partial(self._hashed, name, path)
        mailbox = (definition.format or DOCUMENT_EXTENSIONS.get(extension_of(name))) == "mbox"
        if definition.path and not (mailbox or is_remote(definition.path)):
            size, sha256, piece = read_when_still(
                name, path, read, self._still_seconds, self._step.bench.check_cancelled
            )
        else:
            size, sha256, piece = read()
        kind = RecordKind.RECORD_KIND_FILE if definition.path else RecordKind.RECORD_KIND_ROWS
        if self._stands(source, name, sha256, known):
            return True
        path, screening = self._screen.screened(source, name, path, sha256, self._pieces(path, size))
        if screening:
            (size, sha256, piece), self.screened[name] = self._hashed(name, path), path
            if not size:  # Not even its name is appended, since that may be a person's.
                return False
        header = self._header(kind, source, name, sha256, screening)
        if size <= MAX_INLINE_BYTES:
            self._append_later(NewRecord(header=header, content=piece))
            return False
        self._flush()
        try:
            self._appended.append(self._ledger.append_large(header, sha256, self._pieces(path, size)))
        except BadRequestError:
            raise still_changing(name) from None
        return False

    def _hashed(self, name: str, path: Path) -> tuple[int, bytes, bytes]:
        """A file's size, its hash, and its last piece, which is all of a small one."""
        size = path.stat().st_size
        if size > MAX_CONTENT_BYTES:
            raise LimitError(f"{name} is larger than {MAX_CONTENT_BYTES // 2**30} GiB. Split it, and use a glob.")
        whole, piece = hashlib.sha256(), b""
        for piece in self._pieces(path, size):
            whole.update(piece)
        return size, whole.digest(), piece

    def _stands(self, source: str, name: str, sha256: bytes, known: Envelope | None) -> bool:
        """Whether a file needs no new record. A retracted file is not collected again until its bytes have changed."""
        barred = self._barred.get((source, name, sha256), 0)
        return (known is not None and self._screen.made_from(known) == sha256) or barred > (known.index if known else 0)

    def _pieces(self, path: Path, size: int) -> Iterator[bytes]:
        """A file's content in pieces. It stops at `size`, so that a mailbox may grow while it is read."""
        with path.open("rb") as file:
            for start in range(0, size, _PIECE_BYTES):
                self._step.bench.check_cancelled()
                yield file.read(min(_PIECE_BYTES, size - start))

    def _header(
        self, kind: RecordKind.ValueType, source: str, path: str, sha256: bytes, screening: Screening | None = None
    ) -> RecordHeader:
        # A build that is tried again from the same parent finds what the failed one appended.
        screened = [screening.original_sha256.hex(), screening.options] if screening else []
        request_id = fingerprint(self._parent, source, path, sha256.hex(), *screened)[:32]
        return RecordHeader(kind=kind, request_id=request_id, source=source, path=path, screening=screening)

    def _append_later(self, record: NewRecord) -> None:
        size = record.ByteSize() + _ENVELOPE_BYTES
        if self._waiting_bytes + size > MAX_BATCH_BYTES:
            self._flush()
        self._waiting.append(record)
        self._waiting_bytes += size

    def _flush(self) -> None:
        if self._waiting:
            self._appended += self._ledger.append_all(self._waiting)
        self._waiting, self._waiting_bytes = [], 0
