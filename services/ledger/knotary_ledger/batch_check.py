"""Refuses a pushed batch that no build could parse. Only a build types its values, under the model of that day."""

import codecs
import csv
import io
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING

import webencodings

from knotary.errors import BadInputError, BadRequestError, LimitError, quoted, suggest
from knotary.formats.table_header import (
    MAX_ROW_BYTES,
    Required,
    Row,
    csv_header,
    csv_rows,
    is_comment,
    lacking,
    top_lines,
)
from knotary.model.last_sound import LastSoundModel
from knotary.v1.ledger_pb2 import RecordHeader

if TYPE_CHECKING:
    from knotary.model.model import Model
    from knotary.model.sources import Source

MAX_PUSHED_BYTES = 2**30
_FORMATS = {".csv": "csv", ".tsv": "csv", ".txt": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}

_JSON = json.JSONDecoder(parse_int=str, parse_float=str)

_Content = bytes | IO[bytes]


class Door:
    def __init__(self, project: Path) -> None:
        self._model = LastSoundModel(project)

    def admit(self, batches: Iterable[tuple[RecordHeader, _Content]]) -> None:
        """Also gives each batch a name, if it has none."""
        model, checks = self._model.read(), dict[tuple[str, str], tuple[str, Callable[[_Content], None]]]()
        for header, content in batches:
            if (given := (header.source, header.path)) not in checks:
                checks[given] = _name_and_check(model, *given)
            header.path, check = checks[given]
            try:
                check(content)
            except _FaultError as fault:
                line, cause = fault.args
                raise BadInputError(f"{header.path}, line {line}: {cause} Nothing was appended.") from None


def _name_and_check(model: "Model", name: str, path: str) -> tuple[str, Callable[[_Content], None]]:
    source = model.file.sources.get(name)
    if source is None or not source.push:
        pushed = [known for known, one in model.file.sources.items() if one.push]
        raise BadRequestError(f"The model has no source {name!r} with `push: true`.{suggest(name, pushed)}")
    path = path or f"batch.{source.format or 'jsonl'}"
    kind = source.format or _FORMATS.get(PurePosixPath(path).suffix.lower())
    if kind == "jsonl":
        return path, partial(_check_json_lines, source.encoding)
    if kind == "csv":
        return path, partial(_check_csv, source, _keys(model, name))
    raise BadRequestError(f"{path}: a batch is CSV or JSON Lines, with a name that ends in .csv or .jsonl.")


def _keys(model: "Model", source: str) -> list[Required]:
    """What each import of a source requires. A link entity may have no key, but needs the columns of its ends."""
    keys: list[Required] = []
    for name, entity in model.file.entities.items():
        for rules in entity.all_imports.values():
            if rules.source == source:
                vias = (use.name for use in model.property_uses if use.entity == name and use.place[-1] == "via")
                keys.append([rules.column_names(one) for one in rules.inputs_of(entity.key or vias)])
    return keys


class _FaultError(Exception):
    """Its arguments are the line and the cause."""


def _lines(content: _Content, encoding: str) -> Iterator[str]:
    if not isinstance(content, bytes):
        content.seek(0)
        return _lines_by_pieces(content, encoding)
    if encoding == "utf-8" and not content.startswith(codecs.BOM_UTF8):
        try:  # The quick way, for a producer of many small batches.
            return iter([line.decode() for line in content.splitlines(keepends=True)])
        except UnicodeDecodeError:
            pass
    return _lines_by_pieces(io.BytesIO(content), encoding)


def _lines_by_pieces(content: IO[bytes], encoding: str) -> Iterator[str]:
    number, rest = 0, ""
    try:
        for text in webencodings.iter_decode(iter(lambda: content.read(2**20), b""), encoding, errors="strict")[0]:
            *lines, rest = io.StringIO(rest + text, newline="").readlines()
            if len(rest) > MAX_ROW_BYTES:
                raise LimitError(f"A row may have {MAX_ROW_BYTES // 2**20} MiB.")
            number += len(lines)
            yield from lines
    except UnicodeDecodeError as error:
        line = number + 1 + error.object.count(b"\n", 0, error.start)
        raise _FaultError(line, f"this is not {error.encoding} text. Set `encoding` on the source.") from None
    if rest:
        yield rest


def _check_json_lines(encoding: str, content: _Content) -> None:
    rows = 0
    for number, line in enumerate(_lines(content, encoding), 1):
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


def _check_csv(source: "Source", keys: Sequence[Required], content: _Content) -> None:
    """Each import looks for the header by its own key."""
    top, headers = list(top_lines(_lines(content, source.encoding), source)), list[Row]()
    for required in keys or [()]:
        if (header := csv_header(top, source, required)) is None:
            raise _FaultError(1, "the batch has no header row.")
        if missing := lacking(required, header.cells):
            raise _FaultError(header.line, f"the header lacks the key column {missing[0]!r}.")
        if header not in headers:
            headers.append(header)
            _check_rows(_lines(content, source.encoding), source, header)


def _check_rows(lines: Iterator[str], source: "Source", header: Row) -> None:
    above, width = header.line - 1, len(header.cells)
    below = ("\n" if is_comment(line, source) else line for line in itertools.islice(lines, above, None))
    # One line more shows a quote that is never closed, which swallows it.
    reader, line = csv_rows(itertools.chain(below, ["\n", "\n"]), header.delimiter, source.quote), header.line
    try:
        for row in reader:
            if len(row) != width and any(cell.strip() for cell in row):
                raise _FaultError(line, f"the row has {len(row)} fields, but the header has {width}.")
            if "\0" in "".join(row):
                raise _FaultError(line, "the row holds a NUL byte, so it is damaged or is not text.")
            start, line = line, header.line + reader.line_num
    except csv.Error as error:
        raise _FaultError(line, f"{error}.") from None
    if row:
        raise _FaultError(start, "a quote is never closed.")
