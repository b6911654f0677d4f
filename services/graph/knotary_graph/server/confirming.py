"""A server that runs apart tells the ledger when its cache has nothing from before the latest erasure."""

import socket
import time

import structlog

from knotary.runtime.process import Process
from knotary_graph.snapshot.ledger_reader import LedgerReader
from knotary_graph.snapshot.stored_states import StoredStates

_RETRY_SECONDS = 1

log = structlog.get_logger()


def keep_confirming(process: Process, ledger: LedgerReader, states: StoredStates) -> None:
    """Also makes the server known, so that a receipt names it if it does not confirm."""
    name, complaint = f"{socket.gethostname()} ({process.address})", ""
    while True:
        try:
            confirmed = None
            for head in ledger.watch_head():  # Each head that has a new erasure empties the cache as it arrives.
                # Until the erasure has its commit, the store may still have tables from before it.
                erasure = head.erasure if head.erasure < head.commit_record else confirmed or 0
                if erasure != confirmed:
                    if erasure:
                        process.store.heed_erasure()
                        states.let_go()
                    ledger.confirm_erasure(name, confirmed := erasure)
        except Exception as error:
            if complaint != (complaint := str(error)):
                log.warning("not confirming erasures", cause=complaint)
        time.sleep(_RETRY_SECONDS)
