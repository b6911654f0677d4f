"""The note beside each cached database, by which a later one can start from it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from knotary.errors import DamagedError
from knotary.storage.state import with_hash, without_hash
from knotary.v1.state_pb2 import EntityState, State
from knotary_graph.snapshot.layout import graph_totals, node_tables

# An amended file keeps the room of what was deleted. It may grow to 1.5 times a fresh one's size, and 16 MiB more.
_GROWTH, _SPARE_BYTES = 1.5, 2**24


@dataclass
class Lineage:
    # A State with only the tables that the database holds, in hex.
    tables: str
    # As they were when it was last loaded afresh.
    bytes_per_row: float = 0
    amendments: int = 0
    # What each table adds to the digest, in hex, by a hash of the table's description.
    table_hashes: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, state: State) -> "Lineage":
        entities = {name: EntityState(nodes=nodes) for name, nodes in node_tables(state).items()}
        tables = State(graph_entities=state.graph_entities, entities=entities, edges=state.edges)
        return cls(tables.SerializeToString().hex())

    @property
    def state(self) -> State:
        return State.FromString(bytes.fromhex(self.tables))

    def has_outgrown(self, database: Path) -> bool:
        return database.stat().st_size > _GROWTH * self.bytes_per_row * sum(graph_totals(self.state)) + _SPARE_BYTES

    def write(self, path: Path) -> None:
        path.write_bytes(with_hash(json.dumps(asdict(self)).encode()))

    @classmethod
    def read(cls, path: Path) -> "Lineage | None":
        """None if the note is damaged."""
        try:
            return cls(**json.loads(without_hash(path.name, path.read_bytes())))
        except DamagedError:
            return None
