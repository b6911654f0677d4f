"""Reads some lines of a record for a person to see, numbered as origins number them."""

from collections.abc import Iterator
from pathlib import Path

import webencodings
from google.protobuf import json_format
from google.protobuf.message import Message

from knotary.errors import BadRequestError, NotFoundError, suggest
from knotary.formats.file import File
from knotary.formats.layout import Block, Wanted
from knotary.formats.parquet import open_parquet
from knotary.formats.table_header import Row
from knotary.ledger.records import Entry
from knotary.model.load import recorded_model
from knotary.model.sources import Source
from knotary.pipeline.steps import Step
from knotary.types.parsing.column import MARK
from knotary.v1.record_pb2 import Commit, Decision, Erasure, Genesis, NewKey, Pin, RecordKind, Retraction
from knotary.v1.staging_pb2 import ReadLinesRequest, ReadLinesResponse
from knotary_staging.readers.workbook import Workbook, is_binary, is_markup

_MAX_LINE_CHARACTERS = 20_000
# Even at four bytes each, a reply stays under the 4 MiB that gRPC clients accept.
_MAX_REPLY_CHARACTERS = 500_000
_MAX_LINES = 20_000
_MESSAGES: dict[int, type[Message]] = {
    RecordKind.RECORD_KIND_GENESIS: Genesis,
    RecordKind.RECORD_KIND_PIN: Pin,
    RecordKind.RECORD_KIND_COMMIT: Commit,
    RecordKind.RECORD_KIND_RETRACTION: Retraction,
    RecordKind.RECORD_KIND_KEY: NewKey,
    RecordKind.RECORD_KIND_DECISION: Decision,
    RecordKind.RECORD_KIND_ERASURE: Erasure,
}

Lines = Iterator[tuple[int, str]]


def read_lines(step: Step, request: ReadLinesRequest) -> ReadLinesResponse:
    response, room = ReadLinesResponse(), _MAX_REPLY_CHARACTERS
    entry = step.records.entry(request.record)
    if entry.record.HasField("stand_in") and not entry.held.size:
        raise NotFoundError(f"Record {request.record} was erased by record {entry.record.stand_in.erasure}.")
    # A database's rows are stored below the names of their columns, which are on line 2.
    header_line = 2 if entry.envelope.kind == RecordKind.RECORD_KIND_ROWS else request.header_line
    response.sheet, lines = _lines_of(step, entry, request)
    for line, text in lines:
        step.bench.check_cancelled()
        if line > request.last or room < 0 or len(response.lines) == _MAX_LINES:
            response.next = line
            break
        if line >= request.first or line == header_line:
            room -= len(response.lines.add(line=line, text=_cut(text, request.keep), header=line == header_line).text)
    return response


def _lines_of(step: Step, entry: Entry, request: ReadLinesRequest) -> tuple[str, Lines]:
    """The sheet that is read, if any, and its lines. The content says what format it has, whatever its name is."""
    envelope, folder = entry.envelope, step.bench.folder
    if kind := _MESSAGES.get(envelope.kind):
        message = kind.FromString(step.records.content(entry))
        text = json_format.MessageToJson(message, preserving_proto_field_name=True, ensure_ascii=False)
        return "", enumerate(text.split("\n"), 1)
    file, _ = File.of_record(envelope, envelope.source, lambda: step.records.pieces(entry)).unpacked(folder)
    source = _source_of(step, envelope.source, request.model)
    if next(iter(file.pieces()), b"").startswith(b"PAR1"):
        return "", _parquet_rows(folder / "file", file, source)
    # A page of HTML is a workbook only where it was read as one.
    if is_binary(file) or (request.sheet and is_markup(file)):
        book = Workbook(folder / "file", file, source)
        name = request.sheet or source.sheet or book.visible[0]
        if not (names := [one for one in book.names if one.casefold() == name.casefold()]):
            raise NotFoundError(f"{file.path} has no sheet {name!r}.{suggest(name, book.names)}")
        return names[0], (_joined(row) for row in book.sheet(names[0]).rows() if row.filled)
    encoding = source.encoding if envelope.kind != RecordKind.RECORD_KIND_ROWS else "utf-8"
    return "", _text_lines(folder / "file", file, encoding)


def _source_of(step: Step, name: str, model: int) -> Source:
    """How the model says that a source is read. One that it no longer has is read in the default way."""
    models = [model] if model else [one.index for one in step.ledger.of_kind(RecordKind.RECORD_KIND_MODEL)]
    sources = recorded_model(step.records.content(step.records.entry(models[-1]))).file.sources if models else {}
    return sources.get(name) or Source.model_construct()


def _text_lines(path: Path, file: File, encoding: str) -> Lines:
    with path.open("w+", encoding="utf-8", newline="") as text:
        text.writelines(webencodings.iter_decode(file.pieces(), encoding, errors="replace")[0])
        text.seek(0)
        for number, line in enumerate(text, 1):
            if number == 1 and line.startswith("%PDF-"):
                raise BadRequestError(f"{file.path} is a PDF, and the snapshot has no document that was read from it.")
            yield number, line.rstrip("\r\n")


def _parquet_rows(path: Path, file: File, source: Source) -> Lines:
    layout, read = open_parquet(path, file, source, Wanted())
    yield _joined(Row(0, list(layout.names)))
    for block in read(range(len(layout.names))):
        if isinstance(block, Block):
            for line, *cells in zip(*(one.to_pylist() for one in (block.lines, *block.columns.values())), strict=True):
                yield _joined(Row(line, [cell or "" for cell in cells]))


def _joined(row: Row) -> tuple[int, str]:
    return row.line, "\t".join(cell.removeprefix(MARK).replace("\t", " ") for cell in row.cells)


def _cut(text: str, keep: str) -> str:
    """A line of bounded length, which still has the words to keep. A whole JSON file may be one line."""
    if len(text) <= _MAX_LINE_CHARACTERS:
        return text
    start = max(0, text.find(keep) - _MAX_LINE_CHARACTERS // 2)
    end = start + _MAX_LINE_CHARACTERS
    return "\u2026" * (start > 0) + text[start:end] + "\u2026" * (end < len(text))
