from collections.abc import Iterator
from contextlib import contextmanager

from knotary.ledger.client import LedgerClient
from knotary.process import Process, run_service
from knotary.rpc.server import serving
from knotary_graph.builder.build import Builder
from knotary_graph.builder.jobs import Jobs
from knotary_graph.builder.queue_stream import QueueStream
from knotary_graph.builder.service import build_api
from knotary_graph.builder.states import States
from knotary_graph.builder.workflows import Workflows
from knotary_graph.databases import Databases
from knotary_graph.server.history import History
from knotary_graph.server.near import place_api
from knotary_graph.server.service import graph_api
from knotary_graph.server.snapshots import Snapshots
from knotary_graph.server.workers import Limits, Workers


@contextmanager
def serve(process: Process) -> Iterator[None]:
    settings, ledger = process.settings, LedgerClient(process.channel("ledger"))
    workers = Workers(Limits.from_environment())
    databases = Databases(settings, process.scratch)
    states = States(process, ledger, databases)
    snapshots = Snapshots(settings, states, databases, ledger)
    queue = QueueStream(process)
    jobs = Jobs(Builder(process, ledger, states, databases, workers, snapshots.advance), queue, settings)
    apis = [
        build_api(settings, ledger, states, jobs, Workflows(settings, jobs, queue)),
        graph_api(process, ledger, snapshots, workers, History(process, ledger, snapshots)),
        place_api(process.store, snapshots),
    ]
    with serving(process.address, process.keys, apis):
        yield


run_service("graph", serve)
