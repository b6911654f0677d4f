"""The screen: takes what is forgotten out of one file, batch or dump of rows, and keeps the other lines."""

from dataclasses import dataclass
from pathlib import Path

from knotary.formats.file import File
from knotary.model.model import Model
from knotary.pipeline.steps import Step
from knotary.v1.forget_pb2 import Taken
from knotary.v1.record_pb2 import Forgotten, Screening


@dataclass
class Screened:
    # What is left, in the same format and packing, in the bench's folder. It is empty if the file was one document.
    path: Path
    screening: Screening
    taken: list[Taken]


def screen(step: Step, model: Model, file: File, forgotten: Forgotten) -> Screened | None:
    """Screens a file of the model's source `file.source`. Returns None if it holds nothing that is forgotten.

    Raises UnreadableFileError if it cannot tell.
    """
    raise file.error(None, "it cannot be screened.")
