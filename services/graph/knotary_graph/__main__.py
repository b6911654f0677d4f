from collections.abc import Iterator
from contextlib import contextmanager

from knotary.ledger.client import LedgerClient
from knotary.process import Process, run_service
from knotary.rpc.server import serving
from knotary_graph.builder.build import Builder
from knotary_graph.builder.jobs import Jobs
from knotary_graph.builder.service import build_api
from knotary_graph.databases import Databases
from knotary_graph.server.service import graph_api
from knotary_graph.server.snapshots import Snapshots
from knotary_graph.server.workers import Workers


@contextmanager
def serve(process: Process) -> Iterator[None]:
    ledger = LedgerClient(process.channel("ledger"))
    databases = Databases(process.settings, process.scratch)
    snapshots = Snapshots(process.store, databases, ledger)
    jobs = Jobs(Builder(process, ledger, databases, on_commit=snapshots.advance).build)
    with serving(process.address, process.keys, [build_api(process, ledger, jobs), graph_api(snapshots, Workers())]):
        yield


run_service("graph", serve)
