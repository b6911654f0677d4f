"""Refuses a pushed batch that no build could parse. Only a build types its values, under the model of that day."""

import csv
import io
import itertools
import json
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, Any

import webencodings

from knotary.errors import BadInputError, BadModelError, BadRequestError, LimitError, quoted, suggest
from knotary.model.names import fold
from knotary.v1.ledger_pb2 import RecordHeader

if TYPE_CHECKING:
    from knotary.model.model import Model
    from knotary.model.sources import Source

MAX_PUSHED_BYTES = 2**30
_FORMATS = {".csv": "csv", ".tsv": "csv", ".txt": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_MAX_TITLE_ROWS = 100
_MAX_ROW_BYTES = 16 * 2**20

_JSON = json.JSONDecoder(parse_int=str, parse_float=str)
_encoding = cache(webencodings.lookup)

csv.field_size_limit(_MAX_ROW_BYTES)


class Door:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._model: Model | None = None

    def look_at_model(self) -> None:
        """While the model has a mistake its last version stands, so that editing it does not stop producers."""

        from knotary.model.load import parse_model, read_model_file

        try:
            self._model = parse_model(read_model_file(self._project))
        except BadModelError:
            if self._model is None:
                raise

    def admit(self, header: RecordHeader, content: bytes | IO[bytes]) -> None:
        """Also gives the batch a name, if it has none."""
        assert self._model
        source = self._model.file.sources.get(header.source)
        if source is None or not source.push:
            pushed = [name for name, one in self._model.file.sources.items() if one.push]
            raise BadRequestError(
                f"The model has no source {header.source!r} with `push: true`.{suggest(header.source, pushed)}"
            )
        if not (path := header.path):
            path = header.path = f"batch.{source.format or 'jsonl'}"
        kind = source.format or _format_of(path)
        if kind not in ("csv", "jsonl"):
            raise BadRequestError(
                f"{header.path}: a batch is CSV or JSON Lines, with a name that ends in .csv or .jsonl."
            )
        try:
            lines = _lines(content, source.encoding)
            if kind == "jsonl":
                _check_json_lines(lines)
            else:
                _check_csv(lines, source, self._keys(header.source))
        except _FaultError as fault:
            raise BadInputError(f"{header.path}, line {fault.args[0]}: {fault.args[1]} Nothing was appended.") from None

    def _keys(self, source: str) -> list[list[set[str]]]:
        """For each import of a source, the names that each of its key columns may go by."""
        assert self._model
        return [
            [set(map(fold, one.column_names(part))) for part in entity.key if not entity.computes(part)]
            for entity in self._model.file.entities.values()
            for one in entity.all_imports.values()
            if one.source == source
        ]


class _FaultError(Exception):
    """Its arguments are the line and the cause."""


@lru_cache(maxsize=256)
def _format_of(path: str) -> str | None:
    return _FORMATS.get(PurePosixPath(path).suffix.lower())


def _lines(content: bytes | IO[bytes], encoding: str) -> Iterator[str]:
    if not isinstance(content, bytes):
        return _lines_by_pieces(content, encoding)
    try:
        return io.StringIO(webencodings.decode(content, _encoding(encoding), "strict")[0], newline="")
    except UnicodeDecodeError:
        return _lines_by_pieces(io.BytesIO(content), encoding)  # It finds the line.


def _lines_by_pieces(content: IO[bytes], encoding: str) -> Iterator[str]:
    number, rest = 0, ""
    try:
        for text in webencodings.iter_decode(iter(lambda: content.read(2**20), b""), encoding, errors="strict")[0]:
            *lines, rest = io.StringIO(rest + text, newline="").readlines()
            if len(rest) > _MAX_ROW_BYTES:
                raise LimitError(f"A row may have {_MAX_ROW_BYTES // 2**20} MiB.")
            number += len(lines)
            yield from lines
    except UnicodeDecodeError as error:
        line = number + 1 + error.object.count(b"\n", 0, error.start)
        raise _FaultError(line, f"this is not {error.encoding} text. Set `encoding` on the source.") from None
    if rest:
        yield rest


def _check_json_lines(lines: Iterable[str]) -> None:
    rows = 0
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            if not isinstance(_JSON.decode(line), dict):
                raise _FaultError(number, f"{quoted(line.strip())} is not a JSON object.")
        except (ValueError, RecursionError) as error:
            raise _FaultError(number, f"this is not JSON: {getattr(error, 'msg', 'it nests too deeply')}.") from None
        rows += 1
    if not rows:
        raise _FaultError(1, "the batch has no rows.")


def _check_csv(lines: Iterator[str], source: "Source", keys: list[list[set[str]]]) -> None:
    lines = (("\n" if source.comment and line.startswith(source.comment) else line) for line in lines)
    delimiters = [source.delimiter] if source.delimiter else list(",;\t|")

    def rows(text: Iterable[str], delimiter: str) -> Any:
        quoting: Any = csv.QUOTE_MINIMAL if source.quote else csv.QUOTE_NONE
        return csv.reader(
            text,
            delimiter=delimiter,
            quotechar=source.quote or None,
            quoting=quoting,
            skipinitialspace=delimiter != " ",
        )

    top = list(itertools.islice(lines, _MAX_TITLE_ROWS))
    splits = [(at, d, next(rows(top[at:], d))) for at in range(len(top)) for d in delimiters if top[at].strip()]
    if isinstance(source.header, int):
        splits = [split for split in splits if split[0] == source.header - 1]
    elif source.header is None:
        splits = [s for s in splits if any(all(names & set(map(fold, s[2])) for names in key) for key in keys or [[]])]
    if not splits:
        raise _FaultError(1, "no header row has the key columns of an entity that imports this source.")
    fuller = [split for split in splits if sum(map(bool, split[2])) > 1] or splits
    at, delimiter, cells = max((split for split in fuller if split[0] == fuller[0][0]), key=lambda split: len(split[2]))
    width = len(source.header) if isinstance(source.header, list) else len(cells)
    # One line more shows a quote that is never closed, which swallows it.
    reader, line, row = rows(itertools.chain(top[at:], lines, ["\n", "\n"]), delimiter), at + 1, cells
    try:
        for row in reader:
            if len(row) != width and any(cell.strip() for cell in row):
                raise _FaultError(line, f"the row has {len(row)} fields, but the header has {width}.")
            start, line = line, at + 1 + reader.line_num
    except csv.Error as error:
        raise _FaultError(line, f"{error}.") from None
    if row:
        raise _FaultError(start, "a quote is never closed.")
