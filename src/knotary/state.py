"""States and their tables in the store, each under its SHA-256 and checked against it when read."""

import hashlib
from pathlib import Path

from knotary.errors import DamagedError
from knotary.store import Store
from knotary.v1.record_pb2 import Commit
from knotary.v1.state_pb2 import State, Table


def save_state(store: Store, state: State) -> bytes:
    content = state.SerializeToString(deterministic=True)
    sha256 = hashlib.sha256(content).digest()
    store.put(_state_name(sha256), content)
    return sha256


def load_state(store: Store, commit: Commit) -> State:
    """The state after a commit; before the first, an empty one."""
    if not commit.build:
        return State()
    name = _state_name(commit.state)
    content = store.get(name)
    if hashlib.sha256(content).digest() != commit.state:
        raise DamagedError(f"{name} does not match its hash.")
    return State.FromString(content)


def save_table(store: Store, finished: Path) -> str:
    sha256 = _hash_of(finished)
    store.put_file(_table_name(sha256), finished)
    return sha256


def table_path(store: Store, table: Table) -> Path:
    name = _table_name(table.sha256)
    path = store.local(name)
    if _hash_of(path) != table.sha256:
        raise DamagedError(f"{name} does not match its hash.")
    return path


def _hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _state_name(sha256: bytes) -> str:
    return f"state/builds/{sha256.hex()}.state"


def _table_name(sha256: str) -> str:
    return f"state/tables/{sha256}.parquet"
