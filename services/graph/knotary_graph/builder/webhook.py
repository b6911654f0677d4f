"""Tells the operator that a workflow has failed for good."""

import http.client
import json
import os
import urllib.request

import structlog

from knotary.v1.build_pb2 import Job
from knotary.v1.error_pb2 import ErrorReason

_TIMEOUT_SECONDS = 10

log = structlog.get_logger()


def report_failure(workspace: str, job: Job) -> None:
    """Posts a failed job's workflow, id and reason to the operator's URL, if there is one.

    The job's message is not sent, since it may quote the data. The URL is not logged, since it may be a secret.
    """
    if not (url := os.environ.get("KNOTARY_WEBHOOK_URL")):
        return
    reason = ErrorReason.Name(job.error.reason)
    text = f"Knotary: the workflow {job.workflow} of {workspace} failed. See `knotary jobs {job.id}`."
    body = {"text": text, "workspace": workspace, "workflow": job.workflow, "job": job.id, "reason": reason}
    try:
        request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS).close()
    except (OSError, ValueError, http.client.HTTPException) as error:
        log.warning("the webhook failed", job=job.id, cause=type(error).__name__)
