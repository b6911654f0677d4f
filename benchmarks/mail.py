"""A build of 100,000 mails in one mailbox. Then 1% more in a new file, 1% more in the same one, and one more name.

The first build is timed whole, with its database and its text index. Its baseline is the same build by the released
version, if KNOTARY_RELEASED names that one's command. The later ones are set against the first twice: up to and
including relate, and whole. No time includes the start of the services.
"""

import json
import os
import shutil
import sys
from collections import deque
from dataclasses import replace
from pathlib import Path

import grpc

from benchmarks.mailboxes import Post
from benchmarks.measure import Bench, Run, client, command, report, services, timed
from knotary.v1 import build_pb2 as pb
from knotary.v1.build_pb2_grpc import BuildServiceStub

_TARGETS = {"1% more, in a new file": "0.04", "1% more, in the same mailbox": "0.04", "one more dictionary name": "0.2"}


def run(bench: Bench) -> None:
    count, post, start, project = bench.scaled(100_000), Post(), bench.folder / "start", bench.folder / "project"
    post.write_project(start)
    post.write(start / "mail/a.mbox", count)
    additions: list[tuple[str, bytes]] = []
    for name in ("mail/b.mbox", "mail/a.mbox"):
        post.write(more := bench.folder / f"{len(additions)}.mbox", count // 100 or 1)
        additions.append((name, more.read_bytes()))
    additions.append(("customers.csv", _take_a_mentioned_customer(start)))

    released, first, later = list[Run](), list[Run](), {work: list[Run]() for work in _TARGETS}
    for _ in range(bench.rounds):
        if program := os.environ.get("KNOTARY_RELEASED"):
            released.append(_released_build(program, shutil.copytree(start, project)))
            shutil.rmtree(project)
        shutil.copytree(start, project)
        with services(project) as addresses, client(project, addresses) as graph:
            first.append(_build(graph.channel))
            for runs, (name, content) in zip(later.values(), additions, strict=True):
                with (project / name).open("ab") as file:
                    file.write(content)
                runs.append(_build(graph.channel))
        shutil.rmtree(project)

    report(f"A first build of {count:,} mails", first, "the released version", released, "1.0")
    report("The same, until the load", _until_the_load(first), "the released version", _until_the_load(released))
    for work, runs in later.items():
        report(
            f"Then {work}, until the load", _until_the_load(runs), "first time", _until_the_load(first), _TARGETS[work]
        )
        report("The same, whole", runs, "first time", first)


def _take_a_mentioned_customer(project: Path) -> bytes:
    """Takes the row of a customer out of its file. One whom no mail names would cost less to add."""
    header, *rows = (project / "customers.csv").read_bytes().splitlines(keepends=True)
    with (project / "mail/a.mbox").open("rb") as mailbox:
        mail = mailbox.read(2**18)
    taken = next((row for row in rows if row.partition(b",")[2].strip() in mail), rows[0])
    (project / "customers.csv").write_bytes(b"".join([header, *(row for row in rows if row != taken)]))
    return taken


def _until_the_load(builds: list[Run]) -> list[Run]:
    return [replace(one, seconds=one.result) for one in builds]


def _build(channel: grpc.Channel) -> Run:
    """Its result is the seconds until the load."""

    def build() -> pb.Job:
        builds = BuildServiceStub(channel)
        job = builds.StartBuild(pb.StartBuildRequest(order=pb.BuildOrder())).job
        return deque(builds.WatchJob(pb.WatchJobRequest(id=job.id)), maxlen=1)[0].job

    whole = timed(build)
    job = whole.result
    if job.state != pb.JobState.JOB_STATE_DONE:
        sys.exit(f"The build failed: {job.error.message}")
    [related] = (one.ended for one in job.steps if one.step == pb.Step.STEP_RELATE)
    return replace(whole, result=(related.ToDatetime() - job.queued.ToDatetime()).total_seconds())


def _released_build(program: str, project: Path) -> Run:
    """The times are those of the steps, as its log gives them."""
    command(project, program, "build")
    lines = (project / "knotary-data/logs/graph.log").read_text().splitlines()
    [steps] = (json.loads(line)["steps"] for line in lines if '"steps"' in line)
    after = sum(steps[name] for name in ("process", "check", "swap"))
    return Run(sum(steps.values()), result=sum(steps.values()) - after)
