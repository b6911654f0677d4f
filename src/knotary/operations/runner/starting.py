"""Runs a folder's services for the length of a command, or of a client."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import BinaryIO

from knotary.errors import BadSetupError, UnavailableError
from knotary.operations.runner.folder import Folder
from knotary.operations.runner.stack import Stack
from knotary.settings import given_keys


@contextmanager
def running(
    folder: Folder,
    workspace: str,
    lock: BinaryIO,
    services: Sequence[str],
    addresses: Mapping[str, str] | None = None,
    *,
    say: Callable[[str], None],
) -> Iterator[Stack]:
    """Runs some services in a folder. With `addresses`, even an empty mapping, they last as under `knotary up`."""
    with lock:
        folder.remember_workspace(workspace)
        stack = Stack(folder, workspace, lock, addresses or {}, transient=services if addresses is None else ())
        try:
            if given_keys() or stack.settings.lease_seconds or stack.settings.replicas > 1:
                raise BadSetupError("These settings are a cluster's, whose services `serve` runs. Give --server.")
            folder.keep_to_store(stack.settings)
            stack.start(services, say)
            # This imports gRPC, which is slow, so it is done while the services start.
            from knotary.operations.erasing.on_one_machine import finishing_erasures

            stack.wait_until_serving(services)
            with finishing_erasures(stack.settings, services, say):
                yield stack
        except UnavailableError:
            stack.check_alive()  # A service that died is the better explanation.
            raise
        finally:
            stack.stop()
