"""The last state of each earlier rules version, kept in the archive for replays to start from."""

from knotary.errors import DamagedError
from knotary.ledger.archive import seal, unseal
from knotary.storage.state import (
    archived_state_name,
    archived_table_name,
    save_replayed_state,
    table_name,
    table_path,
    tables_in,
)
from knotary.storage.store import Store
from knotary.v1.record_pb2 import Commit
from knotary.v1.state_pb2 import State


def archive_state(store: Store, commit: Commit, state: State) -> None:
    for table in tables_in(state):
        store.create(archived_table_name(table.sha256), table_path(store, table).read_bytes())
    store.create(archived_state_name(commit.build), seal(state.SerializeToString(deterministic=True)))


def unarchive_state(store: Store, commit: Commit) -> None:
    from knotary_graph.snapshot.digest import digest_of  # Arrow is slow to import, and a reader has no use for it.

    name = archived_state_name(commit.build)
    if not store.has(name):
        raise DamagedError(
            f"Build {commit.build} was made under rules version {commit.rules_version}, and its state is not in the"
            " archive. Only the release of Knotary that made it can replay it."
        )
    state = State.FromString(unseal(name, store.get(name)))
    for table in tables_in(state):
        store.put(table_name(table.sha256), store.get(archived_table_name(table.sha256)))
    if commit.snapshot and digest_of(store, state, lambda: None) != commit.digest:
        raise DamagedError(f"{name} does not have the digest of build {commit.build}.")
    save_replayed_state(store, commit, state)
