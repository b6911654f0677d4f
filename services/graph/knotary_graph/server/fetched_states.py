"""The states of a server that runs apart from the builder. It only reads the store, and checks all that it reads."""

import threading
import time
from pathlib import Path

import grpc

from knotary.errors import DamagedError
from knotary.runtime.rpc.channel import calling
from knotary.storage.store import Store
from knotary.v1.build_pb2 import MakeViewRequest, RecoverStateRequest
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.record_pb2 import Commit
from knotary.v1.state_pb2 import State, View
from knotary_graph.snapshot.databases import Databases
from knotary_graph.snapshot.latest_erasure import LatestErasure
from knotary_graph.snapshot.layout import graph_totals
from knotary_graph.snapshot.stored_states import StoredStates
from knotary_graph.snapshot.worked_out import digest_now


class FetchedStates(StoredStates):
    def __init__(self, store: Store, databases: Databases, erasure: LatestErasure, builder: grpc.Channel) -> None:
        super().__init__(store, databases, erasure)
        self._builder = BuildServiceStub(builder)
        self._loading = threading.Lock()

    def recover(self, commit: Commit) -> State:
        if (state := self.whole(commit)) is None:
            with calling("builder"):
                self._builder.RecoverState(RecoverStateRequest(build=commit.build))
            if (state := self.whole(commit)) is None:
                raise DamagedError(
                    f"The builder has the state of build {commit.build}, and this server's store lacks it."
                )
        return state

    def make_view(self, commit: Commit, name: str) -> None:
        with calling("builder"):
            self._builder.MakeView(MakeViewRequest(build=commit.build, view=name))

    def database_of(self, commit: Commit, state: State, view: View | None = None) -> Path:
        """Makes the database if it is missing, and keeps it only if it has the digest and counts on record."""
        graph, digest = (view.graph, view.digest) if view else (state, digest_now(commit, state))
        counted = state.worked_out.build == commit.build or graph_totals(state) == (commit.nodes, commit.edges)

        def check(found: bytes) -> None:
            if not counted or found != digest:
                raise DamagedError(f"The tables of build {commit.build} lack its digest, and are not served.")

        with self._loading:
            if not self._databases.path_of(graph).exists():
                with self._databases.loaders.lent() as loader:
                    self._databases.load(graph, loader, with_digest=check)
        return super().database_of(commit, state, view)

    def let_go(self) -> None:
        with self._holding:
            commits = list(map(Commit.FromString, self._held))
            graphs = [*self._readable(commits), *(view.graph for view in self._views_of(commits))]
            self._databases.keep_only({self._databases.path_of(graph) for graph in graphs}, time.time())
