"""Screens a build's files before they are appended, and counts what was kept out of the ledger."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

from knotary.formats.file import File
from knotary.model.model import Model
from knotary.pipeline.rules import fingerprint
from knotary.pipeline.steps import Step
from knotary.screening.calls import pieces_of
from knotary.screening.screened import Screened, add_up
from knotary.screening.targets import targets_in
from knotary.v1.record_pb2 import Envelope, RecordKind, Screening
from knotary.v1.state_pb2 import State
from knotary_staging.screening.readings import sources_reading
from knotary_staging.screening.screen import screen, screens_documents
from knotary_staging.screening.tables import Arrival
from knotary_staging.sources.whole_files import still_changing


class Arrivals:
    def __init__(self, step: Step, model: Model, state: State) -> None:
        self._step, self._model, self._forgotten = step, model, step.records.erasures.forgotten
        self._removed = set(self._forgotten.files)
        self._has_targets = cache(lambda source: bool(targets_in(model, source, self._forgotten)))
        self._drops = any(source.drop for source in model.file.sources.values())
        had = {(name, id_): one.properties for name, its in state.entities.items() for id_, one in its.imports.items()}
        self._arrival = Arrival(had)
        # By source.
        self.kept_out = defaultdict[str, Screening](Screening)

    def made_from(self, known: Envelope) -> bytes:
        """The hash that a file must have for its record to stand. None does if it would now be screened otherwise."""
        if known.HasField("screening"):
            same = known.screening.options == self._options(known.source, known.path)
            return known.screening.original_sha256 if same else b""
        drops = self._drops and any(
            self._model.file.sources[one].drop for one in self._readers(known.source, known.path)
        )
        return b"" if drops else known.sha256

    def screened(
        self, source: str, name: str, path: Path, sha256: bytes, pieces: Iterable[bytes]
    ) -> tuple[Path, Screening | None]:
        """The file to append, which is empty if nothing is left, and what was taken out of it, if anything."""
        copy = self._step.bench.folder / "arriving"
        if sha256 in self._removed:
            copy.write_bytes(b"")
            result = Screened(copy, Screening(files=1))
        elif not self._may_change(source, name):
            return path, None
        else:
            # What is screened must be what is appended, so both are done from a copy.
            if _saved(pieces, copy) != sha256:
                raise still_changing(name)
            file = File(0, name, source, partial(pieces_of, copy), not self._model.file.sources[source].path)
            if not (screened := screen(self._step, self._model, file, self._forgotten, self._arrival)):
                return copy, None
            result = screened
        result.screening.original_sha256, result.screening.options = sha256, self._options(source, name)
        add_up(self.kept_out[source], result.screening)
        return result.path, result.screening

    def count_batches(self, since: int) -> None:
        """Adds what the ledger has kept out of the batches that were pushed since a record."""
        if self._drops or self._forgotten.salt:
            for envelope in self._step.ledger.of_kind(RecordKind.RECORD_KIND_BATCH, since):
                if envelope.HasField("screening"):
                    add_up(self.kept_out[envelope.source], envelope.screening)

    def _may_change(self, source: str, name: str) -> bool:
        if not (self._drops or self._forgotten.salt):
            return False
        tables = (self._model.file.sources[one].drop or self._has_targets(one) for one in self._readers(source, name))
        return screens_documents(self._model, source, self._forgotten) or any(tables)

    def _readers(self, source: str, name: str) -> list[str]:
        return sources_reading(self._model, source, name)

    def _options(self, source: str, name: str) -> str:
        """A hash of the options that decide which columns and sheets of a file are kept."""
        own, *others = (self._model.file.sources[one] for one in self._readers(source, name))
        return fingerprint(own.sheet, [(one.drop, one.sheet, one.at) for one in (own, *others) if one.drop])[:16]


def _saved(pieces: Iterable[bytes], path: Path) -> bytes:
    """Writes some pieces to a file, and gives its SHA-256."""
    whole = hashlib.sha256()
    with path.open("wb") as out:
        for piece in pieces:
            whole.update(piece)
            out.write(piece)
    return whole.digest()
