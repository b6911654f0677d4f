"""What a receipt says besides what was examined: what forgetting cannot reach, and what has not confirmed."""

from knotary.errors import listed
from knotary.ledger.client import LedgerClient
from knotary.settings import has_runner
from knotary.v1.forget_pb2 import Receipt
from knotary.v1.ledger_pb2 import ListLeftoversResponse


def receipt_in_ledger(ledger: LedgerClient, erasure: int) -> Receipt:
    """What the ledger itself says of an erasure, for when the builder has been restarted since."""
    receipt = Receipt(erasure=erasure)
    for one in ledger.erasures().by_record[erasure].replacements:
        envelope, taken = ledger.envelope(one.record), one.screening
        erased = receipt.records.add(
            record=one.record, source=envelope.source, path=envelope.path, removed=not one.size
        )
        erased.rows, erased.cells, erased.documents = taken.rows, taken.cells, taken.documents
    receipt.not_reached.append("Free text that has the subject's words. The list of such places is not kept.")
    return receipt


def not_reached() -> list[str]:
    sentences = [
        "Your own files and databases. They are screened when they are collected, but never changed.",
        "Other copies: backups until `knotary archive` updates them, exports, proofs' files, and what readers kept.",
        "The paths, sizes and hashes in envelopes, and the blocks that disks have freed.",
    ]
    if not has_runner():
        sentences.append(
            "The services' logs, which your supervisor keeps. The caches of machines that are off, of standby builders"
            " and of extraction workers: each empties its own within seconds of running, but none confirms that."
            " A graph server that has not reached the leading ledger since that started: it still has the subject."
        )
    return sentences


def unconfirmed(leftovers: ListLeftoversResponse) -> list[str]:
    sentences = [
        f"The graph server {name} has not emptied its cache, and may still answer with the subject. Stop it, until it"
        " can reach the ledger again."
        for name in leftovers.servers
    ]
    sentences += [
        f"The NATS server {name} does not answer, and keeps its replicas until it is back."
        for name in leftovers.replicas
    ]
    if leftovers.streams:  # They are deleted last.
        sentences.append(
            f"The stream {listed(leftovers.streams)}, and the archive's old chunks and versions, are not deleted yet."
            " Run `knotary forget --finish` with the eraser's credentials."
        )
    return sentences
