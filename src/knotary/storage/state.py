"""States and their tables in the store, each under its SHA-256 and checked against it when read."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message

from knotary.errors import DamagedError
from knotary.storage.store import Store
from knotary.v1.record_pb2 import Commit
from knotary.v1.state_pb2 import State, Table, View
from knotary.versions import RULES_VERSION

STATES, TABLES = "state/builds", "state/tables"
_LARGE_BYTES = 2**20


def save_state(store: Store, state: State) -> bytes:
    content = state.SerializeToString(deterministic=True)
    sha256 = hashlib.sha256(content).digest()
    store.put(_state_name(sha256), content)
    return sha256


def load_state(store: Store, commit: Commit) -> State:
    """The state after a commit; before the first, an empty one. One that other rules made counts as missing."""
    if not commit.build:
        return State()
    name, replayed = _state_name(commit.state), _replayed_name(commit)
    if name not in state_names(commit) or store.has(replayed):
        return State.FromString(_get_sealed(store, replayed))
    return State.FromString(_checked(name, store.get(name), commit.state))


def save_replayed_state(store: Store, commit: Commit, state: State) -> None:
    """Stores a state that was made again. It carries its own hash, since the bytes of Parquet files vary."""
    _put_sealed(store, _replayed_name(commit), state)


def save_later_view(store: Store, commit: Commit, view: View) -> None:
    """Stores, beside a build's state, a view that was defined after that build."""
    _put_sealed(store, later_view_name(commit, view.definition), view)


def load_later_view(store: Store, commit: Commit, definition: str) -> View:
    return View.FromString(_get_sealed(store, later_view_name(commit, definition)))


def later_view_name(commit: Commit, definition: str) -> str:
    return f"{_replayed_name(commit)}.{definition}.view"


def _put_sealed(store: Store, name: str, message: Message) -> None:
    store.put(name, with_hash(message.SerializeToString(deterministic=True)))


def _get_sealed(store: Store, name: str) -> bytes:
    return without_hash(name, store.get(name))


def with_hash(content: bytes) -> bytes:
    """Some content after its own SHA-256, for a file whose name does not give that."""
    return hashlib.sha256(content).digest() + content


def without_hash(name: str, sealed: bytes) -> bytes:
    """The content that `with_hash` was given. It raises if the file is damaged."""
    return _checked(name, sealed[32:], sealed[:32])


def _checked(name: str, content: bytes, sha256: bytes) -> bytes:
    if hashlib.sha256(content).digest() != sha256:
        raise DamagedError(f"{name} does not match its hash.")
    return content


def state_names(commit: Commit) -> list[str]:
    """The files in which this release looks for a commit's state."""
    as_built = [_state_name(commit.state)] if commit.rules_version == RULES_VERSION else []
    return [*as_built, _replayed_name(commit)]


def _replayed_name(commit: Commit) -> str:
    how = "replayed" if commit.rules_version == RULES_VERSION else f"rules-{RULES_VERSION}"
    return f"{_state_name(commit.state)}.{how}"


def tables_in(message: Message) -> Iterator[Table]:
    """Every stored table that a state names, at any depth."""
    if isinstance(message, Table):
        if message.sha256:
            yield message
        return
    for field, held in message.ListFields():
        if field.message_type and _may_name_tables(field.message_type):
            parts = [held] if isinstance(held, Message) else held.values() if isinstance(held, Mapping) else held
            for part in parts:
                yield from tables_in(part)


@cache
def _may_name_tables(kind: Descriptor) -> bool:
    reached, waiting = {kind}, [kind]
    while waiting:
        inner = {field.message_type for field in waiting.pop().fields if field.message_type} - reached
        reached |= inner
        waiting += inner
    return Table.DESCRIPTOR in reached


def save_table(store: Store, finished: Path) -> str:
    sha256 = _hash_of(finished)
    store.put_file(table_name(sha256), finished)
    return sha256


def table_path(store: Store, table: Table) -> Path:
    name = table_name(table.sha256)
    for _ in range(2):
        with suppress(FileNotFoundError):  # Another thread has dropped the copy.
            if _recent_hash_of(path := store.local(name)) == table.sha256:
                return path
        if not store.drop_copy(name):
            break
    raise DamagedError(f"{name} does not match its hash.")


def _recent_hash_of(path: Path) -> str:
    """A build reads a table many times. If it is large and nothing has written to it, it is hashed once a minute."""
    if (status := path.stat()).st_size < _LARGE_BYTES:
        return _hash_of(path)
    return _remembered_hash_of(path, (status.st_ino, status.st_ctime_ns, time.monotonic() // 60))


@lru_cache(maxsize=256)
def _remembered_hash_of(path: Path, _version: object) -> str:
    return _hash_of(path)


def _hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _state_name(sha256: bytes) -> str:
    return f"{STATES}/{sha256.hex()}.state"


def table_name(sha256: str) -> str:
    return f"{TABLES}/{sha256}.parquet"
