"""Makes proof bundles."""

from collections.abc import Iterable

from knotary.errors import BadSetupError
from knotary.ledger.archive import seal
from knotary.ledger.checkpoints import public_key_of
from knotary.ledger.client import LedgerClient
from knotary.v1.record_pb2 import ProofBundle
from knotary.v1.trace_pb2 import TraceResponse
from knotary.versions import FORMAT_VERSION


def records_in(trace: TraceResponse) -> list[int]:
    properties = [*trace.properties, *(one for edge in trace.edges for one in edge.properties)]
    values = [traced for one in properties for traced in (one.current, *one.earlier)]
    origins = [
        *(one.origin for one in values),
        *(one.origin for one in trace.edges),
        *(one.origin for one in trace.spans),
    ]
    return sorted({origin.record for origin in origins})


def bundle_of(ledger: LedgerClient, records: Iterable[int]) -> bytes:
    signed = ledger.checkpoint()
    bundle = ProofBundle(version=FORMAT_VERSION, checkpoint=signed.note, public_key=public_key_of(signed.verifier_key))
    for index in records:
        if index >= signed.size:
            raise BadSetupError(f"No checkpoint covers record {index}, and the ledger has no key to sign one with.")
        bundle.records.append(ledger.inclusion(index, signed.size))
    return seal(bundle.SerializeToString())
