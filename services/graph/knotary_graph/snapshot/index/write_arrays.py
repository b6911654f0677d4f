"""Writes a state's nodes, edges and mentions as arrays, one column at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from knotary.errors import DamagedError
from knotary.model.names import NODE_PROVENANCE, origin_column, value_column
from knotary.pipeline.rules import fingerprint
from knotary.storage.state import table_path
from knotary.storage.store import Store
from knotary.tables.keys import key_properties
from knotary.types import type_named
from knotary.v1.state_pb2 import State, Table
from knotary_graph.snapshot.columns import raw_bytes
from knotary_graph.snapshot.index import VERSION
from knotary_graph.snapshot.index.arrays import Arrays, ArrayWriter
from knotary_graph.snapshot.index.backward_edges import backward
from knotary_graph.snapshot.layout import document_entity, node_tables

_BATCH_ROWS = 16_384
_BUFFER_BYTES = 2**18
_NARROW = {"b": pa.int8(), "h": pa.int16(), "i": pa.int32()}
# An earlier file must be read whole to be trusted, which costs about as much as writing this share of its rows.
_WORTH_A_CHECKSUM = 0.125


class _Section(NamedTuple):
    """The arrays that are made from one table."""

    prefix: str
    table: Table
    write: Callable[[ArrayWriter, "_Section", pq.ParquetFile, Arrays | None], None]
    # The properties that are left out, since they are read from nodes.
    left_out: tuple[str, ...] = ()

    @property
    def mark(self) -> str:
        """The name of an empty array that says what the section was made from."""
        described = self.table.SerializeToString(deterministic=True).hex()
        return f"{self.prefix}/made from {fingerprint(VERSION, described, self.left_out)}"

    def may_reuse(self, earlier: Arrays) -> bool:
        """Whether an earlier file has these arrays, or has edges that these may begin with."""
        return self.mark in earlier or 0 < len(earlier[f"{self.prefix}/to"]) <= self.table.rows


def write_arrays(
    store: Store, state: State, path: Path, earlier: Iterable[Path], sound: Callable[[Path], bool]
) -> None:
    """The arrays of tables that have not changed are copied from one of the `earlier` files."""
    sections = [one for one in _sections(state) if one.table.rows]
    reused = _worth_reusing(sections, earlier, sound)
    with path.open("wb", buffering=_BUFFER_BYTES) as file:
        out = ArrayWriter(file)
        for section in sections:
            if reused and section.mark in reused:
                for name, array in reused.under(section.prefix).items():
                    out.add(name, array.format, [array])
            else:
                with pq.ParquetFile(table_path(store, section.table)) as table:
                    section.write(out, section, table, reused)
                out.add(section.mark, "B", [])
        if state.extraction.mentions and document_entity(state):
            from knotary_graph.snapshot.index.write_mentions import mention_tables  # DuckDB is slow to import.

            for position, mentions in mention_tables(store, state, path.parent):
                for name in mentions.column_names:
                    write_column(out, f"mentions/{position}/{name}", "integer", mentions[name].chunks)
        out.finish()


def _sections(state: State) -> Iterator[_Section]:
    for position, (name, nodes) in enumerate(node_tables(state).items()):
        yield _Section(f"nodes/{position}", nodes, _write_nodes)
        yield _Section(f"members/{position}", state.entities[name].resolution.members, _write_members)
    for position, edges in enumerate(state.edges):
        keys = (edges.start_key, edges.end_key)
        yield _Section(f"edges/{position}", edges.edges, _write_edges, keys)


def _worth_reusing(sections: list[_Section], earlier: Iterable[Path], sound: Callable[[Path], bool]) -> Arrays | None:
    for path in earlier:
        with suppress(OSError, DamagedError, TypeError, ValueError):  # It is being deleted, or is damaged.
            arrays = Arrays(path)
            rows = sum(one.table.rows for one in sections if one.may_reuse(arrays))
            if rows > _WORTH_A_CHECKSUM * sum(one.table.rows for one in sections) and sound(path):
                return arrays
    return None


def _write_nodes(out: ArrayWriter, section: _Section, table: pq.ParquetFile, _earlier: Arrays | None) -> None:
    prefix, nodes = section.prefix, section.table
    _write_properties(out, section, table)
    for name, kind in NODE_PROVENANCE.items():
        if name != "_missing_since" or _has_values(table, name):
            _write_stored(out, f"{prefix}/{name}", kind, table, name)
    for position, one in enumerate(nodes.properties):
        records = [pc.struct_field(chunk, "record") for chunk in _chunks(table, origin_column(one.name))]
        if any(chunk.null_count < len(chunk) for chunk in records):
            write_column(out, f"{prefix}/{position}/record", "integer", records)


def _has_values(table: pq.ParquetFile, column: str) -> bool:
    return column in table.schema_arrow.names and any(part.null_count < len(part) for part in _chunks(table, column))


def _write_members(out: ArrayWriter, section: _Section, table: pq.ParquetFile, _earlier: Arrays | None) -> None:
    """Writes the keys of the rows that share nodes, in order, each with the row of its node."""
    prefix, members = section.prefix, section.table
    for position, part in enumerate(key_properties(members)):
        _write_stored(out, f"{prefix}/{position}", part.type, table, value_column(part.name))
    _write_stored(out, f"{prefix}/node", "integer", table, "_node")


def _write_edges(out: ArrayWriter, section: _Section, table: pq.ParquetFile, earlier: Arrays | None) -> None:
    """Writes edges twice over: sorted by their starts, as stored, and by their ends, to be followed backwards."""
    prefix = section.prefix
    _write_properties(out, section, table)
    _write_stored(out, f"{prefix}/_record", "integer", table, "_record")
    starts, ends = (pa.concat_arrays([c.cast(pa.uint32()) for c in _chunks(table, end)]) for end in ("_from", "_to"))
    back = backward(starts, ends, earlier, prefix)
    stored = {"from": [raw_bytes(starts)], "to": [raw_bytes(ends)]}
    for name, pieces in (stored | {"back/from": back.starts, "back/to": back.ends, "back/row": back.rows}).items():
        out.add(f"{prefix}/{name}", "I", pieces)


def _write_properties(out: ArrayWriter, section: _Section, table: pq.ParquetFile) -> None:
    for position, one in enumerate(section.table.properties):
        if one.name not in section.left_out:
            _write_stored(out, f"{section.prefix}/{position}", one.type, table, value_column(one.name))


def _write_stored(out: ArrayWriter, name: str, kind: str, table: pq.ParquetFile, column: str) -> None:
    write_column(out, name, kind, _chunks(table, column), _narrow_code(table, column) if kind == "integer" else "")


def _narrow_code(table: pq.ParquetFile, column: str) -> str:
    """The narrowest type that a column of integers fits, if the table's statistics show that it is not the widest."""
    footer, largest = table.metadata, 0
    position = [one.path for one in footer.schema].index(column)
    for group in map(footer.row_group, range(footer.num_row_groups)):
        if (known := group.column(position).statistics) and known.has_min_max:
            largest = max(largest, known.max, -known.min)
        elif not (known and known.null_count == group.num_rows):
            return ""
    return next((code for code, kind in _NARROW.items() if largest < 2 ** (kind.bit_width - 1)), "")


def _chunks(table: pq.ParquetFile, column: str) -> Iterator[pa.Array]:
    return (batch[column] for batch in table.iter_batches(_BATCH_ROWS, columns=[column], use_threads=False))


def write_column(out: ArrayWriter, name: str, property_type: str, chunks: Iterable[pa.Array], narrow: str = "") -> None:
    """`narrow` is the code of a smaller type in which integers are to be written."""
    kind = type_named(property_type)
    present: list[pa.Array] = []
    lengths = [pa.array([0], pa.int64())]

    def noted() -> Iterator[pa.Array]:
        for chunk in filter(len, chunks):
            present.append(chunk.is_valid())
            yield chunk

    def texts() -> Iterator[pa.Buffer]:
        for chunk in noted():
            text = chunk.cast(pa.large_string()).fill_null("")
            lengths.append(pc.binary_length(text))
            offsets = memoryview(text.buffers()[1]).cast("q")
            yield text.buffers()[2][offsets[text.offset] : offsets[text.offset + len(text)]]

    def items() -> Iterator[pa.Array]:
        for chunk in noted():
            lengths.append(pc.list_value_length(chunk).fill_null(0).cast(pa.int64()))
            yield chunk.flatten()

    if narrow:
        out.add(name, narrow, (raw_bytes(chunk.fill_null(0).cast(_NARROW[narrow])) for chunk in noted()))
    elif kind.index_code:
        out.add(name, kind.index_code, (raw_bytes(kind.for_index(chunk)) for chunk in noted()))
    else:
        if kind.item:
            write_column(out, f"{name}/items", str(kind.item), items())
        else:
            out.add(name, "B", texts())
        ends = pc.cumulative_sum(pa.concat_arrays(lengths))
        stored, code = (pa.uint32(), "I") if ends[-1].as_py() < 2**32 else (pa.int64(), "q")
        out.add(f"{name}/ends", code, [raw_bytes(ends.cast(stored))])
    if any(flags.false_count for flags in present):
        out.add(f"{name}/present", "B", (raw_bytes(flags.cast(pa.uint8())) for flags in present))
