"""Sends a snapshot's files in pieces. Each is written to scratch space only when its turn comes."""

import math
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import grpc

from knotary.errors import BadRequestError
from knotary.runtime.hangs import hang_seconds
from knotary.v1 import graph_pb2 as pb
from knotary_graph.server.export.graphml import graphml_files
from knotary_graph.server.export.neo4j import neo4j_files
from knotary_graph.server.export.parquet import parquet_files
from knotary_graph.server.reading import Choice, Reading, Readings

_PIECE_BYTES = 2**20
_ENGINES = {pb.EXPORT_FORMAT_KUZU: "kuzu", pb.EXPORT_FORMAT_LADYBUG: "ladybug"}
_WRITERS = {
    pb.EXPORT_FORMAT_PARQUET: parquet_files,
    pb.EXPORT_FORMAT_NEO4J: neo4j_files,
    pb.EXPORT_FORMAT_GRAPHML: graphml_files,
}


def export(readings: Readings, request: pb.ExportRequest, context: grpc.ServicerContext) -> Iterator[pb.ExportResponse]:
    """The replies of an export. A caller that stops taking them is cut off, or it would keep others from exporting."""
    taken_by, ended = math.inf, threading.Event()

    def watch() -> None:
        while not ended.wait(1):
            if time.monotonic() > taken_by:
                context.cancel()
                return

    threading.Thread(target=watch, name="export", daemon=True).start()
    try:
        with closing(_replies(readings, request, context)) as replies:
            for reply in replies:
                taken_by = time.monotonic() + hang_seconds()
                yield reply
                taken_by = math.inf
    finally:
        ended.set()


def _replies(
    readings: Readings, request: pb.ExportRequest, context: grpc.ServicerContext
) -> Generator[pb.ExportResponse, None, None]:
    choice, form = Choice.of(request), request.format
    if engine := _ENGINES.get(form):  # Never the served file: if that was amended, it may keep rows that are gone.
        with readings.tables(choice, context) as reading, reading.database_for(engine) as database:
            yield from _pieces(reading, [(f"graph.{engine}", database)])
    elif form in _WRITERS:
        with readings.tables(choice, context) as reading, reading.bench() as bench:
            yield from _pieces(reading, _WRITERS[form](bench, reading.state))
    else:
        raise BadRequestError("Name a format: ladybug, kuzu, parquet, neo4j or graphml.")


def _pieces(reading: Reading, files: Iterable[tuple[str, Path]]) -> Iterator[pb.ExportResponse]:
    yield reading.stamped(pb.ExportResponse())
    for name, path in files:
        with path.open("rb") as file:
            while content := file.read(_PIECE_BYTES):
                yield pb.ExportResponse(snapshot=reading.number, file=name, content=content)
