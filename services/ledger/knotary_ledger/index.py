"""What the ledger looks up: envelopes, request ids, subtree roots and stream positions. It is rebuilt if lost."""

import itertools
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from knotary.errors import UnavailableError
from knotary.ledger.checkpoints import Signers
from knotary.ledger.records import Entry
from knotary.v1.ledger_pb2 import Committed
from knotary.v1.record_pb2 import Commit, Envelope, RecordKind

_HASH_BYTES = 32
# Random request ids fall all over their table, so filing each segment's would write a page for every record.
# They wait in memory, and in `records`, until there are this many.
_MAX_UNFILED = 2**15
# An old SQLite takes 999 values in a statement.
_IDS_AT_ONCE, _ROWS_AT_ONCE = 900, 125
# These say nothing against the file.
_PASSING = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_BUSY,
)
_LANDMARKS = {RecordKind.RECORD_KIND_GENESIS, RecordKind.RECORD_KIND_KEY, RecordKind.RECORD_KIND_COMMIT}
_VERSION = 1
_SETTINGS = """
    pragma journal_mode = wal;
    pragma synchronous = normal;
    pragma cache_size = -65536;
    pragma wal_autocheckpoint = 8192;
"""
_SCHEMA = f"""
    begin;
    create table if not exists records (
        position integer primary key, kind integer, request_id text, envelope blob, subtrees blob, crc integer);
    create table if not exists requests (
        kind integer, request_id text, position integer, primary key (kind, request_id)) without rowid;
    create table if not exists filed as select 0 as size;
    create index if not exists kinds on records (kind, position);
    create table if not exists segments (first integer primary key);
    create table if not exists signers (position integer primary key, envelope blob, content blob);
    create table if not exists commits (build integer primary key, envelope blob, content blob);
    create table if not exists messages (first integer primary key, sequence integer, stream text);
    pragma user_version = {_VERSION};
    commit;
"""


class Index:
    """The ledger's index, in SQLite.

    A failure is an UnavailableError. If the file is at fault, `damaged` is then set until it is cleared.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.RLock()
        try:
            self._open()
        except UnavailableError:
            if not self.damaged:
                raise
            self.clear()

    def _open(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self.damaged = False
        # The position of each request that is not filed, by kind and id, of the records before `_noted`.
        self._unfiled: dict[int, dict[str, int]] = {}
        self._noted = 0
        with self._using():
            self._db = sqlite3.connect(self._path, check_same_thread=False)
            self._db.executescript(_SETTINGS)
            if not self._value("select count(*) from sqlite_master"):
                self._db.executescript(_SCHEMA)
            elif self._value("pragma user_version") != _VERSION:
                raise sqlite3.DatabaseError("it is of another release")

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, UnicodeDecodeError) as error:
                self.damaged |= getattr(error, "sqlite_errorcode", 0) & 0xFF not in _PASSING
                raise UnavailableError(f"The ledger's index failed: {error}.") from error

    def clear(self) -> None:
        with self._lock:
            self._db.close()
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            self._open()

    def add_segment(self, entries: Sequence[Entry], subtrees: Iterable[list[bytes]]) -> None:
        first = entries[0].envelope.index
        rows = []
        for position, (entry, roots) in enumerate(zip(entries, map(b"".join, subtrees), strict=True), first):
            envelope, leaf = entry.envelope, entry.record.envelope
            rows.append((position, envelope.kind, envelope.request_id, leaf, roots, zlib.crc32(leaf + roots)))
        with self._using():
            with self._db:
                for start in range(0, len(rows), _ROWS_AT_ONCE):  # `executemany` gives up the GIL for every row.
                    some = rows[start : start + _ROWS_AT_ONCE]
                    places = ",".join(["(?,?,?,?,?,?)"] * len(some))
                    self._db.execute(f"insert into records values {places}", [*itertools.chain.from_iterable(some)])
                self._db.execute("insert into segments values (?)", (first,))
                self.add_landmarks([entry for entry, row in zip(entries, rows, strict=True) if row[1] in _LANDMARKS])
            if first + len(rows) - self._value("select size from filed") >= _MAX_UNFILED:
                self._file_requests()

    def _file_requests(self) -> None:
        with self._db:
            self._db.execute("""insert into requests select kind, request_id, position from records
                where position >= (select size from filed) order by +kind, request_id""")
            self._db.execute("update filed set size = (select max(position) + 1 from records)")
        self._unfiled.clear()

    def add_landmarks(self, entries: Sequence[Entry]) -> None:
        """Keeps the content of the records that the ledger itself must understand."""
        with self._using(), self._db:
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

    def segment_starts(self, least: int = 0) -> list[int]:
        return [first for (first,) in self._rows("select first from segments where first >= ? order by first", least)]

    def size(self) -> int:
        return int(self._value("select coalesce(max(position) + 1, 0) from records"))

    def leaves(self, first: int, count: int, kind: int = 0) -> list[bytes]:
        """The stored bytes of some envelopes, of one kind if it is given."""
        of_kind = f"and kind = {kind:d}" if kind else ""
        return [leaf for leaf, _ in self._records(f"position >= ? {of_kind} order by position limit ?", first, count)]

    def answer_to(self, kind: int, request_ids: Sequence[str]) -> list[Envelope]:
        """The records that any of these requests have made."""
        with self._using():
            query = "select position, kind, request_id from records where position >= max(?, (select size from filed))"
            for position, its_kind, request_id in self._rows(query, self._noted):
                self._unfiled.setdefault(its_kind, {})[request_id] = position
                self._noted = position + 1
            unfiled = self._unfiled.get(kind, {})
            positions = [unfiled[one] for one in request_ids if one in unfiled]
            for start in range(0, len(request_ids), _IDS_AT_ONCE):
                some = request_ids[start : start + _IDS_AT_ONCE]
                query = f"select position from requests where kind = ? and request_id in ({','.join('?' * len(some))})"
                positions += [position for (position,) in self._rows(query, kind, *some)]
            return [Envelope.FromString(self._record(position)[0]) for position in positions]

    def segment_of(self, position: int) -> int:
        return int(self._value("select max(first) from segments where first <= ?", position))

    def subtree_root(self, last: int, level: int) -> bytes:
        return self._record(last)[1][level * _HASH_BYTES : (level + 1) * _HASH_BYTES]

    def add_message(self, first: int, sequence: int, stream: str) -> None:
        with self._using(), self._db:
            self._db.execute("insert or replace into messages values (?, ?, ?)", (first, sequence, stream))

    def message_of(self, position: int) -> tuple[int, int, str] | None:
        """The first record, the sequence and the stream of the last known message that starts by a position."""
        rows = self._rows("select * from messages where first <= ? order by first desc limit 1", position)
        return rows[0] if rows else None

    def forget_messages(self) -> None:
        with self._using(), self._db:
            self._db.execute("delete from messages")

    def _record(self, position: int) -> tuple[bytes, bytes]:
        with self._using():
            if not (found := self._records("position = ?", position)):
                raise sqlite3.DatabaseError(f"it lacks record {position}")
            return found[0]

    def _records(self, condition: str, *values: object) -> list[tuple[bytes, bytes]]:
        """Envelopes with their subtrees' roots. SQLite itself would not notice a changed byte."""
        with self._using():
            rows = self._rows(f"select envelope, subtrees, crc from records where {condition}", *values)
            for leaf, roots, crc in rows:
                if not (isinstance(leaf, bytes) and isinstance(roots, bytes) and zlib.crc32(leaf + roots) == crc):
                    raise sqlite3.DatabaseError("a record does not match its checksum")
            return [(leaf, roots) for leaf, roots, _ in rows]

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._using():
            return self._db.execute(query, values).fetchall()

    def _value(self, query: str, *values: object) -> Any:
        rows = self._rows(query, *values)
        return rows[0][0] if rows else None
