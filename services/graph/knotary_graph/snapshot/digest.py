"""The digest of a snapshot, version 1. docs/digest.md defines the encoding."""

import hashlib
from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from knotary.model.names import fold, value_column
from knotary.pipeline.rules import fingerprint
from knotary.storage.state import table_path
from knotary.storage.store import Store
from knotary.types import type_named
from knotary.v1.state_pb2 import Property, State, Table
from knotary_graph.snapshot.columns import raw_bytes
from knotary_graph.snapshot.layout import node_tables

_VERSION = b"knotary digest 1"


def digest_of(
    store: Store, state: State, check_cancelled: Callable[[], None], known: dict[str, str] | None = None
) -> bytes:
    """`known` has the hashes of an earlier state's tables, which are reused. It is left with this one's."""
    earlier, known = dict(known or {}), {} if known is None else known
    known.clear()

    def table_hash(header: list[str], table: Table, ends: Iterable[str] = ()) -> bytes:
        described = fingerprint(_VERSION.decode(), header, table.SerializeToString(deterministic=True).hex())
        known[described] = earlier.get(described) or worked_out(header, table, ends).hex()
        return bytes.fromhex(known[described])

    def worked_out(header: list[str], table: Table, ends: Iterable[str]) -> bytes:
        columns = {end: _Column(end, "integer") for end in ends}
        columns |= _columns(sorted(table.properties, key=lambda one: fold(one.name)))
        filled = (column.hash() for column in _hashed(store, table, columns, check_cancelled) if column.filled)
        return _framed([*(text.encode() for text in (*header, str(table.rows))), *filled])

    parts = [table_hash(["nodes", name, *map(fold, t.key)], t) for name, t in node_tables(state).items() if t.rows]
    parts += [
        table_hash(["edges", one.label, one.from_entity, one.to_entity], one.edges, ends=("_from", "_to"))
        for one in state.edges
        if one.edges.rows
    ]
    return _framed([_VERSION, *sorted(parts)])


def columns_hash(store: Store, table: Table, properties: Iterable[Property]) -> bytes:
    """A hash of some of a table's values, row by row."""
    return _framed(one.hash() for one in _hashed(store, table, _columns(properties), lambda: None))


def _columns(properties: Iterable[Property]) -> dict[str, "_Column"]:
    return {value_column(one.name): _Column(fold(one.name), one.type) for one in properties}


def _hashed(
    store: Store, table: Table, columns: dict[str, "_Column"], check_cancelled: Callable[[], None]
) -> Iterable["_Column"]:
    with pq.ParquetFile(table_path(store, table)) as file:
        for batch in file.iter_batches(columns=list(columns), use_threads=False):
            check_cancelled()
            for name, column in columns.items():
                column.add(batch[name])
    return columns.values()


def _framed(parts: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"".join(len(part).to_bytes(8, "little") + part for part in parts)).digest()


class _Column:
    """Hashes one column, batch by batch. The hash does not depend on where one batch ends and the next begins."""

    def __init__(self, name: str, kind: str) -> None:
        self._name, self._type = name, type_named(kind)
        self._present, self._lengths, self._bytes = (hashlib.sha256() for _ in range(3))
        self._items = _Column("", str(self._type.item)) if self._type.item else None
        self.filled = False

    def add(self, array: pa.Array) -> None:
        if not len(array):
            return
        self._present.update(raw_bytes(array.is_valid().cast(pa.uint8())))
        values = array.drop_null()
        if not len(values):
            return
        self.filled = True
        if self._items:
            self._lengths.update(raw_bytes(pc.list_value_length(values)))
            self._items.add(values.flatten())
        elif self._type.index_code:
            self._bytes.update(raw_bytes(self._type.for_digest(values)))
        else:
            texts = self._type.for_digest(values)
            self._lengths.update(raw_bytes(pc.binary_length(texts)))
            offsets = memoryview(texts.buffers()[1]).cast("i")
            self._bytes.update(texts.buffers()[2][offsets[texts.offset] : offsets[texts.offset + len(texts)]])

    def hash(self) -> bytes:
        values = self._items.hash() if self._items else self._bytes.digest()
        return _framed(
            [self._name.encode(), self._type.name.encode(), self._present.digest(), self._lengths.digest(), values]
        )
