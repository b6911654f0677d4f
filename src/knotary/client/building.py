"""What a client sends to start a build, and makes of its end."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from knotary.client.summaries import summary_json
from knotary.errors import BadRequestError, error_of
from knotary.v1 import build_pb2 as pb
from knotary.v1.error_pb2 import ErrorReason


def start_request(
    entities: Sequence[str], related: bool, force: bool, options: Mapping[str, Any]
) -> pb.StartBuildRequest:
    """A build of some entities, or of all. The options are those of a card, and hold for each entity."""
    from pydantic import ValidationError  # Slow to import, and a client that only reads needs no model.

    from knotary.model.load import mistake_from
    from knotary.model.workflows import WrittenCard

    try:
        cards = [WrittenCard(entity=name, **options).as_card() for name in dict.fromkeys(entities or ["every"])]
    except ValidationError as invalid:
        raise BadRequestError(f"A build cannot take that: {mistake_from(invalid.errors()[0]).message}") from None
    order = pb.BuildOrder(related=related, force=force)
    if entities:
        order.cards.extend(cards)
    else:
        order.every.CopyFrom(cards[0])
        order.every.ClearField("entity")
    return pb.StartBuildRequest(request_id=uuid.uuid4().hex, order=order)


def outcome_of(job: pb.Job) -> pb.BuildSummary:
    """The summary of a job that has ended. Raises its error, if it failed."""
    if job.state != pb.JobState.JOB_STATE_DONE:
        raise error_of(ErrorReason.Name(job.error.reason), job.error.message)
    return job.summary


def summary_of(job: pb.Job) -> dict[str, Any]:
    return summary_json(outcome_of(job))
