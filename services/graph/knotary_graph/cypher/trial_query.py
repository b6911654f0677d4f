"""Shows that Cypher works on this machine: `python -P -m knotary.runtime.launch knotary_graph.cypher.trial_query`.

It makes a graph of two nodes in a temporary folder, and has a confined worker query it. `knotary doctor` runs this.
"""

import tempfile
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from knotary.errors import BadSetupError
from knotary.v1.graph_pb2 import QueryRequest
from knotary.v1.state_pb2 import Property
from knotary_graph.cypher.workers import Limits, Workers
from knotary_graph.snapshot import engine

_BUFFER_BYTES = 2**28


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "graph"
        with closing(engine.Database(path, writable=True, buffer_bytes=_BUFFER_BYTES)) as database:
            database.create_entity("Trial", [Property(name="id", type="integer")], "id")
            database.copy_nodes("Trial", pa.table({"id": [1, 2]}))
        request = QueryRequest(cypher="MATCH (t:Trial) WHERE t.id > 1 RETURN t.id")
        batches = Workers(Limits.from_environment()).query(path, request, lambda: True)
        if (found := [row.values[0].integer for batch in batches for row in batch.rows]) != [2]:
            raise BadSetupError(f"A trial query on {engine.VERSION} gave {found}, and not [2].")
    print(f"A trial query works, on {engine.VERSION}.")


if __name__ == "__main__":
    main()
