"""Puts together the graph service, or one half of it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from importlib import import_module

import grpc

from knotary.errors import BadSetupError, KnotaryError
from knotary.ledger.client import LedgerClient
from knotary.runtime.lease import leading
from knotary.runtime.process import Process
from knotary.runtime.rpc.server import Api, serving
from knotary.v1.record_pb2 import Commit
from knotary_graph.builder.build import Builder
from knotary_graph.builder.forgetting.job import Forgetting
from knotary_graph.builder.jobs import Jobs
from knotary_graph.builder.queue_stream import QueueStream
from knotary_graph.builder.service import BuildService
from knotary_graph.builder.states import States
from knotary_graph.builder.status import build_api
from knotary_graph.builder.workflows import Workflows
from knotary_graph.cypher.workers import Limits, Workers
from knotary_graph.server.confirming import keep_confirming
from knotary_graph.server.fetched_states import FetchedStates
from knotary_graph.server.reading import Readings
from knotary_graph.server.relay import Relay
from knotary_graph.server.service import read_apis
from knotary_graph.server.snapshots import Snapshots
from knotary_graph.server.timeline import Timeline
from knotary_graph.snapshot.databases import Databases
from knotary_graph.snapshot.latest_erasure import LatestErasure
from knotary_graph.snapshot.ledger_reader import LedgerReader
from knotary_graph.snapshot.stored_states import StoredStates


class _Parts:
    def __init__(self, process: Process) -> None:
        self.workers = Workers(Limits.from_environment())
        self.databases = Databases(process.settings, process.scratch)
        self.erasure = LatestErasure(process.settings.cache)
        self.process, self.ledger = process, LedgerReader(process, self.erasure)

    def states(self) -> States:
        return States(self.process, LedgerClient(self.process.channel("ledger")), self.databases, self.erasure)

    def building(self, states: States, on_commit: Callable[[Commit], None]) -> Api:
        settings, queue = self.process.settings, QueueStream(self.process)
        builder = Builder(self.process, states.ledger, states, self.databases, self.workers, on_commit)
        jobs = Jobs(builder, queue, settings, Forgetting(settings, self.ledger, states, builder))
        return build_api(
            BuildService(
                settings, self.ledger, states, jobs, Workflows(settings, jobs, queue), self.process.channel("staging")
            )
        )

    def readings(self, states: StoredStates, builder: grpc.Channel) -> Readings:
        settings = self.process.settings
        timeline = Timeline(self.ledger, states, builder, settings.kept_builds)
        snapshots = Snapshots(settings, states, self.databases, self.ledger, timeline)
        return Readings(self.process, self.ledger, states, self.databases, snapshots, timeline)


def serve_both(process: Process) -> AbstractContextManager[None]:
    if process.settings.lease_seconds:
        raise BadSetupError("A builder stops when it loses its lease. So with leases, serve `builder` and `server`.")
    parts = _Parts(process)
    states = parts.states()
    readings = parts.readings(states, builder=process.channel("graph"))
    apis = [parts.building(states, readings.snapshots.advance), *read_apis(readings, parts.workers)]
    if "staging" in process.settings.transient:  # A build is likely to follow, and staging is still starting.
        threading.Thread(target=_import_for_a_build, name="importing", daemon=True).start()
    return serving(process.address, process.keys, apis)


def _import_for_a_build() -> None:
    for module in ("knotary.runtime.bus", "knotary.model.load"):
        import_module(module)


@contextmanager
def serve_builder(process: Process) -> Iterator[None]:
    with leading(process):
        parts = _Parts(process)
        with serving(process.address, process.keys, [parts.building(parts.states(), lambda _commit: None)]):
            yield


def serve_server(process: Process) -> AbstractContextManager[None]:
    process = replace(process, settings=replace(process.settings, cache_name="cache/server"))
    parts, builder = _Parts(process), process.channel("builder")
    states = FetchedStates(process.store, parts.databases, parts.erasure, builder)
    readings = parts.readings(states, builder)
    with suppress(KnotaryError):  # Until it has a snapshot, callers are better off with another server.
        readings.snapshots.begin()
    threading.Thread(target=keep_confirming, args=[process, parts.ledger, states], name="erasures", daemon=True).start()
    relay = Relay(process.settings, parts.ledger, states, readings.snapshots, builder)
    return serving(process.address, process.keys, [build_api(relay), *read_apis(readings, parts.workers)])
