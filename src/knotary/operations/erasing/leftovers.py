"""Deletes what still holds erased content once the ledger has stopped using it. It can be run again at any time."""

import json
import os
from contextlib import closing, suppress
from pathlib import Path

from knotary.errors import BadSetupError, UnavailableError
from knotary.ledger.archive import Archive, segment_name
from knotary.ledger.client import LedgerClient
from knotary.runtime.nats_names import ERASER
from knotary.runtime.process import Process
from knotary.settings import Settings, given_keys
from knotary.storage import durable


def delete_leftovers(settings: Settings, ledger: LedgerClient) -> None:
    """Deletes unused chunks, old versions in a bucket, this folder's logs and drafts, and last the old streams."""
    from knotary.runtime.bus import Bus  # nats-py is slow to import, and most commands have nothing to delete.

    eraser = Process(ERASER, settings)
    archive, genesis = Archive(eraser.store), segment_name(0)
    if not archive.has(genesis) or archive.get(genesis) != ledger.archive_file(genesis):
        raise BadSetupError("To delete what the erasure left, KNOTARY_STORE must name the store of this ledger.")
    with ledger.holding_intake() as check_held, closing(Bus(eraser)) as bus:
        head = ledger.head()
        if head.erasure > head.commit_record:
            raise UnavailableError("The latest erasure has not ended, so its leftovers are not deleted yet.")
        leftovers = ledger.leftovers(chunks=True)
        for name in leftovers.chunks:
            check_held()  # Or an append may have come to use the chunk.
            archive.delete(name)
        eraser.store.delete_old_versions()
        if not given_keys():
            _clear_logs(settings.data / "logs")
            _delete_drafts(settings.data / "tmp", ledger.envelope(head.erasure).time.ToNanoseconds())
        for name in leftovers.streams:
            bus.delete_stream(name)


def _clear_logs(folder: Path) -> None:
    """Empties the services' logs, whose errors may quote a row. The access log loses only what it quotes."""
    for path in folder.glob("*"):
        if not path.name.startswith("access-"):
            os.truncate(path, 0)
        elif b'"request"' in (content := path.read_bytes()):
            durable.write(path, b"".join(map(_unquoted, content.splitlines())), replace=True)


def _unquoted(line: bytes) -> bytes:
    with suppress(ValueError):
        entry = {name: given for name, given in json.loads(line).items() if name not in ("request", "reply")}
        return json.dumps(entry).encode() + b"\n"
    return b""


def _delete_drafts(folder: Path, before_nanos: int) -> None:
    """Deletes the scratch files from before the erasure: those of processes that were killed."""
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(FileNotFoundError):
                if path.lstat().st_mtime_ns < before_nanos:
                    path.unlink()
