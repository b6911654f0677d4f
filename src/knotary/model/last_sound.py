"""The model, for the work that must go on while someone edits it."""

from pathlib import Path
from typing import TYPE_CHECKING

from knotary.errors import BadModelError

if TYPE_CHECKING:
    from knotary.model.model import Model


class LastSoundModel:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._model: Model | None = None
        # The text of the model that was last read.
        self.content = b""

    @property
    def last(self) -> "Model":
        return self._model or self.read()

    def read(self) -> "Model":
        """Reads the model. While the file has a mistake, the last version that had none stands."""
        from knotary.model.load import parse_model, read_model_file  # Slow to import.

        try:
            content = read_model_file(self._project)
            self._model, self.content = parse_model(content), content
        except BadModelError:
            if self._model is None:
                raise
        return self._model
