"""Appends a table to the ledger as one batch. It goes as Parquet, so that its columns keep their types."""

import hashlib
import tempfile
from typing import TypedDict

from knotary.addresses import Address, listens_only_there
from knotary.errors import BadInputError, BadSetupError
from knotary.ledger.client import LedgerClient
from knotary.runtime.rpc.channel import calling, open_channel
from knotary.v1.build_pb2 import GetStatusRequest
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.ledger_pb2 import RecordHeader
from knotary.v1.record_pb2 import RECORD_KIND_BATCH
from knotary.values.frames import arrow_stream

_PIECE_BYTES = 2**20


class Pushed(TypedDict):
    record: int
    source: str
    size: int
    sha256: str


def push_table(server: str, token: str, source: str, table: object, request_id: str) -> Pushed:
    import pyarrow as pa
    from pyarrow import parquet

    with tempfile.TemporaryFile() as file:
        try:
            stream = arrow_stream(table)
            with parquet.ParquetWriter(file, stream.schema) as writer:
                for batch in stream:
                    writer.write_batch(batch)
        except (pa.ArrowException, ValueError) as error:
            raise BadInputError(f"The table cannot be pushed: {'; '.join(map(str, error.args))}") from None
        header = RecordHeader(kind=RECORD_KIND_BATCH, request_id=request_id, source=source, path="table.parquet")
        file.seek(0)
        sha256 = hashlib.file_digest(file, "sha256").digest()
        file.seek(0)
        with open_channel(ledger_address(server, token), token) as channel:
            envelope = LedgerClient(channel).append_large(header, sha256, iter(lambda: file.read(_PIECE_BYTES), b""))
    return Pushed(record=envelope.index, source=source, size=envelope.size, sha256=sha256.hex())


def ledger_address(server: str, token: str) -> str:
    """Where the ledger of a graph service listens."""
    with open_channel(server, token) as channel, calling("graph"):
        address: str = BuildServiceStub(channel).GetStatus(GetStatusRequest()).endpoints["ledger"]
    if listens_only_there(server, address):
        theirs = Address.parse_all(server)[0].host
        raise BadSetupError(f"The ledger of {theirs} listens only there. Set KNOTARY_LEDGER_ADDRESS on it.")
    return address
