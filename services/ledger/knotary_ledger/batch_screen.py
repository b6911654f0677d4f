"""Has staging screen the pushed batches that may hold a dropped column, or something that was forgotten.

Only staging can type and compute a key as a build does. If it does not answer, such a batch is refused.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from knotary.errors import BadInputError
from knotary.model.last_sound import LastSoundModel
from knotary.screening.calls import ScreenCall, ask
from knotary.screening.screened import Screened
from knotary.v1.ledger_pb2 import RecordHeader
from knotary.v1.record_pb2 import Forgotten, Screening
from knotary.v1.screen_pb2 import ScreenRequest


class Batch(NamedTuple):
    header: RecordHeader
    sha256: bytes
    pieces: Iterable[bytes]


class BatchScreen:
    def __init__(self, model: LastSoundModel, forgotten: Callable[[], Forgotten], staging: ScreenCall) -> None:
        self._model, self._forgotten, self._staging = model, forgotten, staging

    def suspects(self, batches: Sequence[Batch]) -> list[Batch]:
        """The batches that cannot be appended unseen."""
        model, forgotten = self._model.last, self._forgotten()
        sources = {batch.header.source for batch in batches}
        screened = {name for name in sources if name in model.file.sources and model.file.sources[name].drop}
        if forgotten.values:
            from knotary.screening.targets import targets_in  # The model is slow to import.

            screened |= {name for name in sources if targets_in(model, name, forgotten)}
        return [batch for batch in batches if batch.header.source in screened or batch.sha256 in forgotten.files]

    def changed(self, batches: Sequence[Batch], left: Path) -> Iterator[Batch]:
        """Each batch that something was taken out of, once the rest is at `left` and its header says so."""
        forgotten, asked = self._forgotten(), list[Batch]()
        for batch in batches:
            if batch.sha256 in forgotten.files:
                left.write_bytes(b"\n")
                yield _marked(batch, Screened(left, Screening(files=1)))
            else:
                asked.append(batch)
        if not asked:
            return
        files = [(ScreenRequest(source=one.header.source, path=one.header.path), one.pieces) for one in asked]
        files[0][0].MergeFrom(ScreenRequest(model=self._model.content, forgotten=forgotten))
        try:
            for batch, screened in zip(asked, ask(self._staging, files, left), strict=True):
                if screened:
                    yield _marked(batch, screened)
        except BadInputError as error:
            raise BadInputError(f"{error} Nothing was appended.") from None


def _marked(batch: Batch, screened: Screened) -> Batch:
    batch.header.screening.CopyFrom(screened.screening)
    batch.header.screening.original_sha256 = batch.sha256
    return batch
