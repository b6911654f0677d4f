"""Makes decisions over gRPC."""

from knotary.runtime.rpc.channel import calling
from knotary.v1.build_pb2 import DecideRequest
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.record_pb2 import Decision


def decide(project, kind, entity, key, into=(), *, channel=None, reason="checked", **values):
    """Returns the record. A key of several parts is a list."""
    decision = Decision(
        kind=f"DECISION_KIND_{kind.upper()}",
        entity=entity,
        key=[key] if isinstance(key, str) else key,
        into=[into] if isinstance(into, str) else into,
        corrections=[{"property": name, "value": value} for name, value in values.items()],
        reason=reason,
    )
    with calling("graph"):
        return BuildServiceStub(channel or project.session.channel).Decide(DecideRequest(decision=decision)).record
