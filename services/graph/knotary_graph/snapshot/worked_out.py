"""Builds that cannot be checked against their recorded digests, and what people are told about them."""

from knotary.v1.record_pb2 import Commit
from knotary.v1.state_pb2 import State
from knotary.versions import RULES_VERSION


def why_unchecked(commit: Commit, erasure: int) -> str:
    """Why a replay cannot hold a build to its digest, as the end of a sentence. Empty if it can."""
    if commit.pin < erasure:
        return f"the erasure in record {erasure} came later"
    if commit.rules_version != RULES_VERSION:
        return f"the ledger has rules version {commit.rules_version} there, and this release has {RULES_VERSION}"
    return ""


def digest_now(commit: Commit, state: State) -> bytes:
    """The digest of a state's graph: the recorded one, unless the graph was worked out."""
    return state.worked_out.digest if state.HasField("worked_out") else commit.digest


def worked_out_note(commit: Commit, state: State) -> str:
    """Says that a state was worked out, why, and what that changed. Empty if it was not."""
    if not state.HasField("worked_out"):
        return ""
    worked_out = state.worked_out
    note = unchecked_builds(1, worked_out.build, worked_out.reason)
    if worked_out.build == commit.build and commit.snapshot:
        same = "has its recorded digest all the same" if worked_out.digest == commit.digest else "now differs"
        note += f" Snapshot {commit.snapshot} {same}."
    return note + set_aside_note(worked_out.set_aside)


def unchecked_builds(first: int, last: int, reason: str) -> str:
    builds = f"Build {last} was" if first == last else f"Builds {first} to {last} were"
    return f"{builds} worked out under today's rules, not checked: {reason}."


def set_aside_note(count: int) -> str:
    """A sentence with a space before it, or nothing."""
    if not count:
        return ""
    return f" Rows or files set aside on the way: {count:,}. `knotary rejects --snapshot N` lists those of a build."
