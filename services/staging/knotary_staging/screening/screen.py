"""The screen: takes what is forgotten out of one file, batch or dump of rows, and keeps the other lines."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from knotary.formats.file import File
from knotary.model.model import Model
from knotary.pipeline.steps import Step
from knotary.screening.calls import ask, pieces_of
from knotary.screening.screened import MAX_TAKEN, add_up
from knotary.screening.screened import Screened as Screened
from knotary.v1.record_pb2 import Forgotten
from knotary.v1.screen_pb2 import ScreenRequest
from knotary_staging.screening.readings import Reading, readings_of, sources_reading
from knotary_staging.screening.tables import Arrival, TableScreen


def screen(
    step: Step, model: Model, file: File, forgotten: Forgotten, arrival: Arrival | None = None
) -> Screened | None:
    """Screens a file of the model's source `file.source`. Returns None if it stays as it is.

    What is left is in the bench's folder. Raises UnreadableFileError if it cannot tell what must go.
    """
    with tempfile.NamedTemporaryFile(dir=step.bench.folder, delete=False) as left:
        result = Screened(Path(left.name))
    # On a bench of its own, so that its tables go when it is done.
    readings = table_readings(model, file, forgotten)
    [changed] = step.bench.side_by_side([lambda bench: TableScreen(bench, readings, arrival, result).apply(file)])
    if screens_documents(model, file.source, forgotten):
        file = replace(file, pieces=partial(pieces_of, result.path)) if changed else file
        changed |= _screen_documents(step, model, file, forgotten, bool(arrival), result)
    if not changed:
        result.path.unlink()
    return result if changed else None


def table_readings(model: Model, file: File, forgotten: Forgotten) -> list[Reading]:
    """The ways in which a file is read as a table. There is none if its source only has documents."""
    sources = sources_reading(model, file.source, file.path)
    readings = [one for name in sources for one in readings_of(model, name, forgotten)]
    is_table = readings[0].entity_name or readings[0].required or not _has_documents(model, file.source)
    return readings if is_table else []


def screens_documents(model: Model, source: str, forgotten: Forgotten) -> bool:
    return _has_documents(model, source) and bool(forgotten.persons or forgotten.documents)


def _has_documents(model: Model, source: str) -> bool:
    return bool(model.file.extraction and source in model.file.extraction.documents)


def _screen_documents(
    step: Step, model: Model, file: File, forgotten: Forgotten, arriving: bool, result: Screened
) -> bool:
    """Has extraction screen a file, and adds what it took to the result. Returns whether it took anything."""
    assert step.screen_documents
    source = model.file.sources[file.source]
    description = ScreenRequest(
        source=file.source,
        path=file.path,
        format=source.format or "",
        encoding=source.encoding,
        arriving=arriving,
        forgotten=Forgotten(salt=forgotten.salt, persons=forgotten.persons, documents=forgotten.documents),
    )
    # gRPC takes the pieces on a thread of its own, where an error of the archive would be lost.
    content = file.saved(step.bench.folder / "document")
    [screened] = ask(step.screen_documents, [(description, pieces_of(content))], step.bench.folder / "screened")
    if screened:
        screened.path.replace(result.path)
        add_up(result.screening, screened.screening)
        result.taken = [*result.taken, *screened.taken][:MAX_TAKEN]
    return bool(screened)
