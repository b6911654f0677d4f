"""Makes proof bundles."""

from collections.abc import Iterable

from knotary.errors import BadSetupError
from knotary.ledger.archive import seal
from knotary.ledger.checkpoints import public_key_of
from knotary.ledger.client import LedgerClient
from knotary.v1.record_pb2 import ProofBundle
from knotary.v1.trace_pb2 import DecisionTrace, EdgeTrace, JoinTrace, Origin, Span, TracedValue, TraceResponse
from knotary.versions import FORMAT_VERSION


def origins_in(trace: TraceResponse) -> list[Origin]:
    properties = [*trace.properties, *(one for edge in trace.edges for one in edge.properties)]
    values = [traced for one in properties for traced in (one.current, *one.current.items, *one.earlier)]
    values += [one.lost for one in trace.lost]
    cited: list[TracedValue | EdgeTrace | Span | JoinTrace | DecisionTrace]
    cited = [*values, *trace.edges, *trace.spans, *trace.joins, *trace.decisions]
    return [one.origin for one in cited if one.HasField("origin")]


def records_in(trace: TraceResponse) -> list[int]:
    """The records that a trace cites, and the latest versions of their files that still hold the values."""
    origins = origins_in(trace)
    return sorted({one.record for one in origins} | {one.latest.record for one in origins if one.HasField("latest")})


def bundle_of(ledger: LedgerClient, records: Iterable[int]) -> bytes:
    signed = ledger.checkpoint()
    bundle = ProofBundle(version=FORMAT_VERSION, checkpoint=signed.note, public_key=public_key_of(signed.verifier_key))
    for index in records:
        if index >= signed.size:
            raise BadSetupError(f"No checkpoint covers record {index}, and the ledger has no key to sign one with.")
        bundle.records.append(ledger.inclusion(index, signed.size))
    return seal(bundle.SerializeToString())
