"""Refuses a pushed batch that no build could parse, by reading it as a build would.

Its values are not checked: only a build types them, under the model of that day.
"""

import re
import tempfile
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING

from knotary.errors import BadInputError, BadRequestError, suggest
from knotary.formats.batches import batch_format
from knotary.formats.csv_text import find_layout, is_regular, tidy_quotes
from knotary.formats.file import File, UnreadableFileError
from knotary.formats.json_children import child_items
from knotary.formats.json_columns import JsonColumns
from knotary.formats.json_items import Item, line_items
from knotary.formats.layout import BadRow, Block, Layout, Wanted, match_columns, require_key
from knotary.formats.text import Text
from knotary.model.formats import TABLE_EXTENSIONS
from knotary.model.last_sound import LastSoundModel
from knotary.v1.ledger_pb2 import RecordHeader

if TYPE_CHECKING:
    from knotary.model.entities import Import
    from knotary.model.model import Model

MAX_PUSHED_BYTES = 2**30
_EXTENSIONS = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson")
# Up to this size, a batch is checked without the parts of the reader that take long to start.
_SMALL_BYTES = 2**16
_PIECE_BYTES = 2**20
_SURROGATE_ESCAPE = re.compile(rb"\\u[dD]")


class BatchCheck:
    def __init__(self, project: Path, scratch: Path) -> None:
        self.model, self._scratch = LastSoundModel(project), scratch

    def admit(self, batches: Iterable[tuple[RecordHeader, bytes]]) -> None:
        """Raises unless a build can parse every batch. It names each that has no name."""
        model, readers = self.model.read(), dict[tuple[str, str], _BatchReader]()
        for header, content in batches:
            if (given := (header.source, header.path)) not in readers:
                readers[given] = _BatchReader(model, *given, self._scratch)
            header.path = readers[given].path
            readers[given].check(partial(tuple, [content]), None)

    def admit_large(self, header: RecordHeader, content: IO[bytes]) -> None:
        """As `admit`, for one batch in a file."""
        reader = _BatchReader(self.model.read(), header.source, header.path, self._scratch)
        header.path = reader.path

        def pieces() -> Iterable[bytes]:
            content.seek(0)
            return iter(lambda: content.read(_PIECE_BYTES), b"")

        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            reader.check(pieces, Path(folder, "batch"))


class _Batch(File):
    def bad_row(self, line: int, reason: str) -> UnreadableFileError:
        return self.error(line, reason)  # Without the advice on `max_rejects`, which does not let a batch in.


class _BatchReader:
    """Reads the batches that have one source and one name, as each import of that source will."""

    def __init__(self, model: "Model", name: str, path: str, scratch: Path) -> None:
        source = model.file.sources.get(name)
        if source is None or not source.push:
            pushed = [known for known, one in model.file.sources.items() if one.push]
            raise BadRequestError(f"The model has no source {name!r} with `push: true`.{suggest(name, pushed)}")
        self._name, self._source, self._scratch = name, source, scratch
        self.path, self._format = _name_and_format(path, source.format)
        self._imports = [
            (rules, Wanted(rules.columns_behind(model.required_properties(entity)), each=rules.each))
            for entity, definition in model.file.entities.items()
            for rules in definition.all_imports.values()
            if rules.source == name
        ]
        crosswalks = [rule for one in model.file.entities.values() for rule in one.same if rule.source == name]
        for rule in crosswalks:
            rules = _no_import().model_copy(update={"compute": rule.compute})
            self._imports.append((rules, Wanted(rules.columns_behind([*rule.keys, *rule.by]))))
        self._imports = self._imports or [(_no_import(), Wanted())]
        self._sound_shapes: set[Hashable] = set()

    def check(self, pieces: Callable[[], Iterable[bytes]], scratch: Path | None) -> None:
        """Raises if an import could not parse a batch. Without a path for its text, that is held in memory."""
        file = _Batch(0, self.path, self._name, pieces, pushed=True)
        try:
            if self._format == "csv":
                self._check_csv(file, scratch)
            elif self._format == "parquet":
                self._check_parquet(file)
            else:
                self._check_json_lines(file, Text(scratch, file, self._source))
            if (seeming := batch_format(file)) != self._format:
                raise file.error(1, f"it should be {self._format}, but it starts as {seeming} does.")
        except UnreadableFileError as error:
            raise BadInputError(f"{error} Nothing was appended.") from None

    def _check_json_lines(self, file: File, text: Text) -> None:
        """Decodes every line. Their columns are worked out too, unless an earlier batch had the same shapes."""
        items: Iterable[Item | BadRow] = line_items(text, file)
        shapes = None
        if text.size <= _SMALL_BYTES and not _SURROGATE_ESCAPE.search(text.view()):
            items = list(items)
            shapes = _shapes(items)
        if shapes in self._sound_shapes:
            return
        layouts: dict[str | None, Layout] = {None: _layout_of(items, file)}
        if layouts[None].blank:
            raise file.error(1, "the batch has no rows.")
        for rules, wanted in self._imports:
            if rules.each not in layouts:
                children = child_items(line_items(text, file), rules.each, file, partial=True)
                layouts[rules.each] = _layout_of(children, file)
            if not (layout := layouts[rules.each]).blank:
                require_key(layout.names, None, file, wanted)
                match_columns(layout.names, None, file, rules)
        if shapes:
            self._sound_shapes.add(shapes)

    def _check_parquet(self, file: File) -> None:
        from knotary.formats.parquet import open_parquet  # Arrow is slow to import.

        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            for rules, wanted in self._imports:
                layout, read = open_parquet(Path(folder, "batch"), file, self._source, replace(wanted, each=rules.each))
                deque(read(match_columns(layout.names, None, file, rules).values()), maxlen=0)

    def _check_csv(self, file: File, scratch: Path | None) -> None:
        """Splits the batch once for each header, since each import looks for the header by its own key."""
        source, split = self._source, list[Layout]()
        for rules, wanted in self._imports:
            text = Text(scratch, file, source)
            layout, start = find_layout(text, file, source, wanted)
            match_columns(layout.names, layout.header_line, file, rules)
            if layout in split:
                continue
            split.append(layout)
            tidy_quotes(text, start.byte, layout.delimiter, file, source)
            if text.size > _SMALL_BYTES or not is_regular(text, layout, start, source):
                from knotary.formats.csv_cells import split_rows  # Arrow is slow to import.
                from knotary.formats.repeated_headers import without_headers

                for part in split_rows(text, layout, start, file, source):
                    if isinstance(part, Block):
                        without_headers(part, layout.names, file)


def _layout_of(items: Iterable[Item | BadRow], file: File) -> Layout:
    columns = JsonColumns(file, Wanted())
    deque(columns.blocks(items), maxlen=0)
    return columns.layout()


def _no_import() -> "Import":
    """Stands in where no entity imports a source yet, so that its batches are read all the same."""
    from knotary.model.entities import Import  # The model is slow to import, and is loaded by now.

    return Import.model_construct()


def _name_and_format(path: str, stated: str | None) -> tuple[str, str]:
    """The name to store a batch under, and the format that it must have."""
    path = path or f"batch.{stated or 'jsonl'}"
    if path.lower().endswith(".parquet"):  # A program's frame comes so, whatever the source's files are.
        return path, "parquet"
    extension = PurePosixPath(path).suffix.lower()
    kind = stated or (TABLE_EXTENSIONS[extension] if extension in _EXTENSIONS else None)
    if kind not in ("csv", "jsonl"):
        raise BadRequestError(
            f"{path}: a batch is CSV, JSON Lines or Parquet, with a name that ends in .csv, .jsonl or .parquet."
        )
    return path, kind


def _shapes(items: Sequence[Item | BadRow]) -> Hashable:
    """All of some rows that decides whether they can be read, surrogates aside. None if one is bad."""
    with suppress(RecursionError):
        if not any(isinstance(item, BadRow) for item in items):
            return frozenset(_shape(item[1]) for item in items)
    return None


def _shape(value: object) -> Hashable:
    """A JSON value without its scalars: the names of its fields, its nesting, and where it has nulls."""
    if type(value) is dict:
        return tuple(value), tuple(map(_shape, value.values()))
    return frozenset(map(_shape, value)) if type(value) is list else value is None
