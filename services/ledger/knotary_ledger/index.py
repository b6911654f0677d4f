"""What the ledger looks up: envelopes, request ids, subtree roots and stream positions. It is rebuilt if lost."""

import sqlite3
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from knotary.ledger.checkpoints import Signers
from knotary.ledger.records import Entry
from knotary.v1.ledger_pb2 import Committed
from knotary.v1.record_pb2 import Commit, Envelope, RecordKind

_HASH_BYTES = 32
_SCHEMA = """
    pragma journal_mode = wal;
    pragma synchronous = normal;
    create table if not exists records (
        position integer primary key, kind integer, request_id text, envelope blob, subtrees blob);
    create unique index if not exists requests on records (kind, request_id);
    create index if not exists kinds on records (kind, position);
    create table if not exists segments (first integer primary key);
    create table if not exists signers (position integer primary key, envelope blob, content blob);
    create table if not exists commits (build integer primary key, envelope blob, content blob);
    create table if not exists messages (first integer primary key, sequence integer, stream text);
"""


class Index:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.RLock()
        try:
            self._open()
        except sqlite3.DatabaseError:
            self.clear()

    def _open(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(self._path, check_same_thread=False)
        self._db.executescript(_SCHEMA)

    def clear(self) -> None:
        with self._lock:
            self._db.close()
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            self._open()

    def add_segment(self, entries: Sequence[Entry], subtrees: Iterable[list[bytes]]) -> None:
        first = entries[0].envelope.index
        rows = [
            (e.envelope.index, e.envelope.kind, e.envelope.request_id, e.record.envelope, b"".join(roots))
            for e, roots in zip(entries, subtrees, strict=True)
        ]
        with self._lock, self._db:
            self._db.executemany("insert into records values (?, ?, ?, ?, ?)", rows)
            self._db.execute("insert into segments values (?)", (first,))
            self.add_landmarks(entries)

    def add_landmarks(self, entries: Sequence[Entry]) -> None:
        """Keeps the content of the records that the ledger itself must understand."""
        with self._lock, self._db:
            for entry in entries:
                if entry.envelope.kind in (RecordKind.RECORD_KIND_GENESIS, RecordKind.RECORD_KIND_KEY):
                    signer = (entry.envelope.index, entry.record.envelope, entry.record.content)
                    self._db.execute("insert or replace into signers values (?, ?, ?)", signer)
                elif entry.envelope.kind == RecordKind.RECORD_KIND_COMMIT:
                    row = (Commit.FromString(entry.record.content).build, entry.record.envelope, entry.record.content)
                    self._db.execute("insert or replace into commits values (?, ?, ?)", row)

    def commits(self, before: int, count: int) -> list[Committed]:
        rows = self._rows(
            "select envelope, content from commits where build < ? order by build desc limit ?", before, count
        )
        return [
            Committed(envelope=Envelope.FromString(envelope), commit=Commit.FromString(body)) for envelope, body in rows
        ]

    def signers(self) -> Signers:
        signers = Signers()
        for envelope, content in self._rows("select envelope, content from signers order by position"):
            signers.note(Envelope.FromString(envelope), content)
        return signers

    def segment_starts(self) -> list[int]:
        return [first for (first,) in self._rows("select first from segments order by first")]

    def size(self) -> int:
        return int(self._value("select coalesce(max(position) + 1, 0) from records"))

    def leaves(self, first: int, count: int, kind: int = 0) -> list[bytes]:
        """The stored bytes of some envelopes, of one kind if it is given."""
        of_kind = f"and kind = {kind:d}" if kind else ""
        query = f"select envelope from records where position >= ? {of_kind} order by position limit ?"
        return [envelope for (envelope,) in self._rows(query, first, count)]

    def answer_to(self, kind: int, request_id: str) -> Envelope | None:
        found = self._value("select envelope from records where kind = ? and request_id = ?", kind, request_id)
        return None if found is None else Envelope.FromString(found)

    def segment_of(self, position: int) -> int:
        return int(self._value("select max(first) from segments where first <= ?", position))

    def subtree_root(self, last: int, level: int) -> bytes:
        roots: bytes = self._value("select subtrees from records where position = ?", last)
        return roots[level * _HASH_BYTES : (level + 1) * _HASH_BYTES]

    def add_message(self, first: int, sequence: int, stream: str) -> None:
        with self._lock, self._db:
            self._db.execute("insert or replace into messages values (?, ?, ?)", (first, sequence, stream))

    def message_of(self, position: int) -> tuple[int, int, str] | None:
        """The first record, the sequence and the stream of the last known message that starts by a position."""
        rows = self._rows("select * from messages where first <= ? order by first desc limit 1", position)
        return rows[0] if rows else None

    def forget_messages(self) -> None:
        with self._lock, self._db:
            self._db.execute("delete from messages")

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(query, values).fetchall()

    def _value(self, query: str, *values: object) -> Any:
        rows = self._rows(query, *values)
        return rows[0][0] if rows else None
