"""Sends a snapshot's files in pieces. Each is written to scratch space only when its turn comes."""

import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import grpc

from knotary.errors import BadRequestError
from knotary.runtime.hangs import hang_seconds
from knotary.runtime.process import Process
from knotary.tables.workbench import Workbench
from knotary.v1 import graph_pb2 as pb
from knotary_graph.server.export.graphml import graphml_files
from knotary_graph.server.export.neo4j import neo4j_files
from knotary_graph.server.export.parquet import parquet_files
from knotary_graph.server.snapshots import Snapshot, Snapshots
from knotary_graph.snapshot import engine
from knotary_graph.snapshot.databases import Databases

_PIECE_BYTES = 2**20
_ENGINES = {pb.EXPORT_FORMAT_KUZU: "kuzu", pb.EXPORT_FORMAT_LADYBUG: "ladybug"}
_WRITERS = {
    pb.EXPORT_FORMAT_PARQUET: parquet_files,
    pb.EXPORT_FORMAT_NEO4J: neo4j_files,
    pb.EXPORT_FORMAT_GRAPHML: graphml_files,
}


def export(
    process: Process,
    snapshots: Snapshots,
    snapshot: Snapshot,
    form: pb.ExportFormat.ValueType,
    context: grpc.ServicerContext,
) -> Iterator[pb.ExportResponse]:
    with closing(_replies(process, snapshots, snapshot, form, context)) as replies:
        for reply in replies:
            stalled = threading.Timer(hang_seconds(), context.cancel)  # Or a caller that stops reading keeps its place.
            stalled.start()
            try:
                yield reply
            finally:
                stalled.cancel()


def _replies(
    process: Process,
    snapshots: Snapshots,
    snapshot: Snapshot,
    form: pb.ExportFormat.ValueType,
    context: grpc.ServicerContext,
) -> Generator[pb.ExportResponse, None, None]:
    if _ENGINES.get(form) == engine.NAME:
        yield from _pieces(snapshot.number, [(f"graph.{engine.NAME}", snapshots.database_of(snapshot))])
    elif other := _ENGINES.get(form):  # Neither engine opens the other's files.
        databases = Databases(process.settings, process.scratch)
        with (
            snapshots.state_of(snapshot.number) as (_, state),
            databases.made_by(other, state, lambda load: context.add_callback(load.kill)) as database,
        ):
            yield from _pieces(snapshot.number, [(f"graph.{other}", database)])
    elif form in _WRITERS:
        with (
            snapshots.state_of(snapshot.number) as (_, state),
            Workbench.opened(process.store, process.scratch) as bench,
        ):
            context.add_callback(bench.cancel)
            yield from _pieces(snapshot.number, _WRITERS[form](bench, state))
    else:
        raise BadRequestError("Name a format: ladybug, kuzu, parquet, neo4j or graphml.")


def _pieces(snapshot: int, files: Iterable[tuple[str, Path]]) -> Iterator[pb.ExportResponse]:
    yield pb.ExportResponse(snapshot=snapshot)
    for name, path in files:
        with path.open("rb") as file:
            while content := file.read(_PIECE_BYTES):
                yield pb.ExportResponse(snapshot=snapshot, file=name, content=content)
