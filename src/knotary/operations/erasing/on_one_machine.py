"""A single machine's runner finishes erasures: it alone has the credentials that delete."""

import shutil
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import grpc

from knotary.access.keys import ADMIN, Keys
from knotary.errors import KnotaryError, NeedsEveryServiceError
from knotary.ledger.client import LedgerClient
from knotary.operations.erasing.leftovers import delete_leftovers
from knotary.runtime.rpc.channel import calling, open_channel
from knotary.settings import SERVICES, Settings
from knotary.v1.ledger_pb2 import Head

_RETRY_SECONDS = 1


@contextmanager
def finishing_erasures(settings: Settings, services: Collection[str], say: Callable[[str], None]) -> Iterator[None]:
    """Finishes an erasure that was cut short, and then deletes the leftovers of each new one."""
    every_service = set(SERVICES) <= set(services)
    with _channel(settings, "ledger") as channel:
        ledger = LedgerClient(channel)
        head = ledger.head()
        unfinished = not head.damage and (head.erasure > head.commit_record or _has_leftovers(ledger, head))
    if unfinished and not every_service:
        raise NeedsEveryServiceError("An erasure was cut short. Any command that builds finishes it.")
    ended = threading.Event()
    if every_service:
        threading.Thread(target=_keep_deleting, args=[settings, ended, say], name="eraser", daemon=True).start()
    try:
        if unfinished:
            say(f"Finishing the erasure in record {head.erasure}.")
            _finish(settings, say)
        yield
    finally:
        ended.set()
        for folder in discarded_streams(settings.data):  # NATS is about to be stopped.
            shutil.rmtree(folder, ignore_errors=True)


def discarded_streams(data: Path) -> list[Path]:
    """The folders of deleted streams. NATS hides each and answers, and only then removes its files."""
    return list(data.glob("stream/jetstream/*/streams/.*"))


def _channel(settings: Settings, service: str) -> grpc.Channel:
    return open_channel(settings.addresses[service], Keys(settings.keys).token(ADMIN))


def _has_leftovers(ledger: LedgerClient, head: Head) -> bool:
    return 0 < head.erasure < head.commit_record and bool(ledger.leftovers().streams)


def _finish(settings: Settings, say: Callable[[str], None]) -> None:
    from knotary.v1.build_pb2 import WatchJobRequest
    from knotary.v1.build_pb2_grpc import BuildServiceStub
    from knotary.v1.forget_pb2 import StartForgetRequest

    with _channel(settings, "graph") as channel, calling("graph"):
        builds = BuildServiceStub(channel)
        *_, last = builds.WatchJob(WatchJobRequest(id=builds.StartForget(StartForgetRequest(finish=True)).job))
    if last.job.HasField("error"):  # Reads are safe all the same, and the command may be the one that mends the cause.
        say(f"It could not be finished: {last.job.error.message}")


def _keep_deleting(settings: Settings, ended: threading.Event, say: Callable[[str], None]) -> None:
    deleted, complaint = 0, ""
    while not ended.is_set():
        deleting = False
        try:
            with _channel(settings, "ledger") as channel:
                ledger = LedgerClient(channel)
                for head in ledger.watch_head():
                    if head.erasure > deleted and not head.damage and (deleting := _has_leftovers(ledger, head)):
                        delete_leftovers(settings, ledger)
                        deleted, deleting = head.erasure, False
        except (KnotaryError, OSError) as error:
            if deleting and not ended.is_set() and complaint != (complaint := str(error)):
                say(f"What an erasure left could not be deleted yet: {error}")
        ended.wait(_RETRY_SECONDS)
