"""The process that runs users' Cypher.

`python -m knotary_graph.cypher.worker DESCRIPTOR DATABASE MEMORY SECONDS ENTITIES`

It reads QueryRequests from the descriptor. It answers each with frames: rows, then the end or an error.
"""

import signal
import sys
import uuid  # noqa: F401 Kuzu imports it on first use, when its system library would be out of reach.
from multiprocessing.connection import Connection
from pathlib import Path

from knotary.errors import BadQueryError, BadRequestError, LimitError
from knotary.v1.graph_pb2 import QueryRequest, QueryResponse
from knotary.values.messages import from_value, write_value
from knotary_graph.cypher.confinement import cap_memory, shut_out_files
from knotary_graph.cypher.frames import END, ERROR, NO_MEMORY, ROWS, TOO_LARGE
from knotary_graph.cypher.session import Session
from knotary_graph.snapshot.engine import ENTITY_BUFFER_BYTES, Database, EngineError

_MAX_ROW_BYTES = 32 * 2**20
_BATCH_BYTES = 2**20
_BATCH_ROWS = 10_000


def answer(session: Session, request: QueryRequest, server: Connection) -> None:
    parameters = {name: from_value(value, naive=True) for name, value in request.parameters.items()}
    columns, rows = session.query(request.cypher, parameters)
    batch, size = QueryResponse(columns=columns), 0
    for row in rows:
        if size >= _BATCH_BYTES or len(batch.rows) >= _BATCH_ROWS:
            server.send_bytes(ROWS + batch.SerializeToString())
            batch, size = QueryResponse(columns=columns), 0
        written = batch.rows.add()
        for cell in row:
            write_value(written.values.add(), cell)
        size += written.ByteSize()
        if size > _MAX_ROW_BYTES:
            raise LimitError(f"A row may hold {_MAX_ROW_BYTES // 2**20} MiB. Return more rows with less in each.")
    server.send_bytes(ROWS + batch.SerializeToString())


def main() -> None:
    server = Connection(int(sys.argv[1]))
    path, memory_bytes = Path(sys.argv[2]), int(sys.argv[3])
    shut_out_files(path)
    database = Database(path, buffer_bytes=memory_bytes * 3 // 4 + int(sys.argv[5]) * ENTITY_BUFFER_BYTES)
    session = Session(database)
    cap_memory(memory_bytes)
    while True:
        try:
            request = QueryRequest.FromString(server.recv_bytes())
        except EOFError:
            return
        signal.alarm(int(sys.argv[4]))  # Ends this process if the server has died and cannot.
        try:
            answer(session, request, server)
            server.send_bytes(END)
        except MemoryError:
            server.send_bytes(NO_MEMORY)
        except LimitError as error:
            server.send_bytes(TOO_LARGE + str(error).encode())
        except (EngineError, BadQueryError, BadRequestError) as error:
            server.send_bytes(ERROR + str(error).encode(errors="replace"))
        except (ArithmeticError, ValueError, TypeError, RuntimeError) as error:
            server.send_bytes(ERROR + f"A value cannot be passed to or from the graph engine: {error!r}".encode())
        signal.alarm(0)


if __name__ == "__main__":
    main()
