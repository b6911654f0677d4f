"""Takes out of a job whatever may quote a source."""

from knotary.v1.build_pb2 import Job


def scrub(job: Job) -> None:
    """Leaves a job its order, its times, its counts and the reason of its error."""
    for step in job.steps:
        step.ClearField("progress")
    if job.HasField("summary"):
        for field in ("notes", "planned", "failed_checks"):
            job.summary.ClearField(field)
    if job.HasField("error"):
        job.error.message = "The job failed. Its message is not kept past an erasure."
