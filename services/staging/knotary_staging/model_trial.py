"""Holds a model against the project's files without a build: are the files there, and do they have its columns?"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from knotary.errors import BadInputError, BadModelError
from knotary.formats.file import File
from knotary.formats.layout import match_columns
from knotary.model.cards import pin_cards, sources_of
from knotary.model.entities import Import
from knotary.model.formats import TABLE_EXTENSIONS
from knotary.model.load import parse_model
from knotary.model.model import Model
from knotary.model.urls import is_remote
from knotary.model.yaml_tree import Mistake
from knotary.pipeline.steps import Step
from knotary.settings import Settings
from knotary.v1.build_pb2 import BuildOrder
from knotary.v1.staging_pb2 import TryModelResponse
from knotary_staging.importing.recipe import Recipe
from knotary_staging.importing.stage import missing_columns
from knotary_staging.readers.formats import open_file
from knotary_staging.sources.paths import matching_files

# This runs at each pause in typing, so it reads little.
_MAX_FILES, _MAX_FILE_BYTES, _START_BYTES = 50, 4 * 2**20, 2**18


def try_model(step: Step, settings: Settings, text: str) -> TryModelResponse:
    trial = _Trial(step, parse_model(text.encode()))
    used = {source for card in pin_cards(trial.model, BuildOrder()) for source in sources_of(trial.model, card)}
    for name in sorted(used):
        trial.find_files(settings, name)
    for name in trial.model.file.entities:
        trial.compare_columns(name)
    return TryModelResponse(mistakes=dict.fromkeys(trial.mistakes), untried_sources=sorted(trial.untried))


class _Trial:
    def __init__(self, step: Step, model: Model) -> None:
        self._step, self.model = step, model
        self._files: dict[str, Mapping[str, Path]] = {}
        self.mistakes: list[str] = []
        self.untried: set[str] = set()

    def find_files(self, settings: Settings, name: str) -> None:
        path = self.model.file.sources[name].path
        try:
            if path and not is_remote(path):
                self._files[name] = matching_files(settings, self.model, name)
        except (BadModelError, BadInputError) as error:
            self.mistakes.append(str(error))

    def compare_columns(self, entity: str) -> None:
        had, mistakes = {}, []
        self.untried.update(self.model.entities[entity].crosswalks)
        for position, (label, rules) in enumerate(self.model.entities[entity].all_imports.items()):
            try:
                if not (columns := self._columns(entity, rules)):
                    self.untried.add(rules.source)
                had[label] = columns
            except (BadInputError, OSError) as error:
                mistakes.append(Mistake(("entities", entity, "imports", position), str(error)))
        if mistakes := mistakes or missing_columns(self.model, entity, had, reading=True):
            self.mistakes += str(self.model.tree.error(mistakes)).split("\n")

    def _columns(self, entity: str, rules: Import) -> list[str]:
        """The properties that an import's files give. There are none if the files cannot all be opened quickly."""
        source, files = self.model.file.sources[rules.source], self._files.get(rules.source, {})
        # Which file is the latest may depend on the ledger.
        if len(files) > (1 if source.files == "latest" else _MAX_FILES):
            return []
        wanted = Recipe(self.model.entities[entity], source, rules).wanted(self.model.required_properties(entity))
        columns: dict[str, int] = {}
        for name, path in files.items():
            self._step.bench.check_cancelled()
            is_csv = (source.format or TABLE_EXTENSIONS.get(Path(name).suffix.lower())) == "csv"
            if not (file := _opening_of(name, path, rules.source, is_csv=is_csv)):
                return []
            layout, _ = open_file(self._step.bench.folder, file, source, replace(wanted, each=rules.each))
            columns |= match_columns(layout.names, layout.header_line, file, rules)
        return list(columns)


def _opening_of(name: str, path: Path, source: str, *, is_csv: bool) -> File | None:
    """Enough of a file to find its columns: a CSV's first lines, or the whole of another if it is small."""
    most = _START_BYTES if is_csv else _MAX_FILE_BYTES
    with path.open("rb") as opened:
        content = opened.read(most + 1)
    if len(content) > most:
        # In UTF-16, which has zero bytes, a line does not end at the byte of its line feed.
        if not is_csv or b"\0" in content or b"\n" not in content:
            return None
        content = content[: content.rindex(b"\n") + 1]
    return File(0, name, source, lambda: [content], size=len(content))
