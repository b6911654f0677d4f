"""The job that makes every build again, whatever is stored, and reports which of them it could check."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby

from knotary.errors import counted, listed
from knotary.v1.build_pb2 import BuildSummary
from knotary.v1.ledger_pb2 import Committed
from knotary.v1.record_pb2 import Commit, Pin
from knotary.v1.state_pb2 import State, WorkedOut
from knotary_graph.builder.running_job import RunningJob
from knotary_graph.builder.states import States
from knotary_graph.builder.summary import summarise
from knotary_graph.snapshot.worked_out import set_aside_note, unchecked_builds


def replay_all(states: States, job: RunningJob) -> BuildSummary:
    commits: list[Committed] = []
    while page := states.ledger.commits(before=commits[-1].commit.build if commits else 0):
        commits += page
    builds = [(one.commit, Pin.FromString(states.ledger.content(one.commit.pin))) for one in reversed(commits)]
    restored = {pin.restores for _, pin in builds}
    targets = {one.envelope.index: one.commit for one in commits if one.envelope.index in restored}
    commit, state, unchecked = Commit(), State(), list[tuple[Commit, WorkedOut]]()
    with ExitStack() as holding:
        for target in targets.values():  # Or each rollback would replay its target from nothing.
            holding.enter_context(states.held(target))
        for commit, pin in builds:
            start = states.recover(targets[pin.restores], job) if pin.restores else state
            state = states.replay(job, commit, pin, start)
            if state.worked_out.build == commit.build:  # Copied, or it would keep its whole state in memory.
                unchecked.append((commit, WorkedOut.FromString(state.worked_out.SerializeToString())))
    summary = summarise(commit, state)
    summary.notes[:] = list(_report(len(builds), unchecked))
    return summary


def _report(builds: int, unchecked: Sequence[tuple[Commit, WorkedOut]]) -> Iterator[str]:
    each = f"Each of the {builds - len(unchecked):,} that could be checked" if unchecked else "Each"
    verdict = f" {each} gave its recorded digest." if len(unchecked) < builds else ""
    yield f"Replayed {counted(builds, 'build')} from nothing.{verdict}"
    for reason, group in groupby(unchecked, lambda one: one[1].reason):
        run = list(group)
        differing = [
            str(commit.build) for commit, now in run if commit.snapshot == commit.build and now.digest != commit.digest
        ]
        outcome = (
            f" These snapshots now differ from their recorded digests: {listed(differing)}."
            if differing
            else " Each has its recorded digest all the same."
        )
        set_aside = set_aside_note(max(now.set_aside for _, now in run))
        yield unchecked_builds(run[0][0].build, run[-1][0].build, reason) + outcome + set_aside
