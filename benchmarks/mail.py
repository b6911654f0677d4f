"""Extraction of 100,000 mails in one mailbox, then of 1% more in a new file, then of 1% more in the same mailbox.

Each time is that of a build's steps up to and including relate, with the services up.

The baseline is the least that Python's `email` can do: splitting each message on one core, and reading nothing.
"""

import email
import shutil
import sys
import time
from collections import deque
from pathlib import Path

import grpc

from benchmarks.mailboxes import Post
from benchmarks.measure import Bench, Run, client, report, services, timed
from knotary.v1 import build_pb2 as pb
from knotary.v1.build_pb2_grpc import BuildServiceStub


def run(bench: Bench) -> None:
    count, post, project = bench.scaled(100_000), Post(), bench.folder / "project"
    first, second, third = (bench.folder / f"{name}.mbox" for name in ("first", "second", "third"))
    for mailbox, mails in ((first, count), (second, count // 100 or 1), (third, count // 100 or 1)):
        post.write(mailbox, mails)
    bare, built, added, grown = [], [], [], []
    for _ in range(bench.rounds):
        bare.append(_splitting(first))
        post.write_project(project)
        with services(project) as addresses, client(project, addresses) as graph:
            for runs, mailbox, name in ((built, first, "a"), (added, second, "b"), (grown, third, "a")):
                with mailbox.open("rb") as mails, (project / f"mail/{name}.mbox").open("ab") as file:
                    shutil.copyfileobj(mails, file)
                runs.append(_build_up_to_the_load(graph.channel))
        shutil.rmtree(project)
    report(f"Extraction of {count:,} mails", built, "Python's `email`, only splitting them", bare)
    report("Then of 1% more, in a new file", added, "first time", built, "0.1")
    report("Then of 1% more, in the same mailbox", grown, "first time", built, "0.1")


def _splitting(mailbox: Path) -> Run:
    """The time to split each message into its parts. Finding the messages in the mailbox is not counted."""
    messages = [message.partition(b"\n")[2] for message in mailbox.read_bytes().split(b"\nFrom - ")]
    started = time.perf_counter()
    for message in messages:
        email.message_from_bytes(message)
    return Run(time.perf_counter() - started)


def _build_up_to_the_load(channel: grpc.Channel) -> Run:
    """The peak is that of the whole build."""

    def build() -> pb.Job:
        builds = BuildServiceStub(channel)
        job = builds.StartBuild(pb.StartBuildRequest(order=pb.BuildOrder())).job
        return deque(builds.WatchJob(pb.WatchJobRequest(id=job.id)), maxlen=1)[0].job

    whole = timed(build)
    job = whole.result
    if job.state != pb.JobState.JOB_STATE_DONE:
        sys.exit(f"The build failed: {job.error.message}")
    [related] = (one.ended for one in job.steps if one.step == pb.Step.STEP_RELATE)
    return Run((related.ToDatetime() - job.queued.ToDatetime()).total_seconds(), whole.peak_bytes)
