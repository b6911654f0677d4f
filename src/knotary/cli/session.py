"""Connects a command to its workspace: a deployment, the services that run in this folder, or its own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from knotary.access.keys import ADMIN
from knotary.cli.terminal import say
from knotary.errors import BadRequestError
from knotary.model.names import workspace_name
from knotary.operations.runner import starting
from knotary.operations.runner.folder import Folder, checked_workspace
from knotary.settings import SERVICES

if TYPE_CHECKING:
    import grpc

    from knotary.client.blocking import Client
    from knotary.ledger.client import LedgerClient
    from knotary.v1.build_pb2 import GetStatusResponse

READING = ("ledger", "graph")
running = partial(starting.running, say=say)


@dataclass(frozen=True)
class Target:
    project: Path
    server: str | None = None
    token: str | None = None
    # Set when a command is tried again: it then waits for the folder, and starts every service.
    thorough: bool = False
    # Set to see no more than a reader of this view would.
    view: str = ""


@dataclass(frozen=True)
class Session:
    """A command's connection to its services. gRPC is imported on first use, while they are still starting."""

    addresses: Mapping[str, str]
    token: str
    # Whether the services go on running after the command.
    lasting: bool
    view: str = ""

    @cached_property
    def client(self) -> "Client":
        from knotary.client.blocking import Client

        return Client(self.addresses["graph"], self.token, view=self.view)

    @property
    def channel(self) -> "grpc.Channel":
        return self.client.channel

    def status(self) -> "GetStatusResponse":
        from knotary.runtime.rpc.channel import calling
        from knotary.v1.build_pb2 import GetStatusRequest
        from knotary.v1.build_pb2_grpc import BuildServiceStub

        with calling("graph"):
            return BuildServiceStub(self.channel).GetStatus(GetStatusRequest())

    def ledger(self) -> "LedgerClient":
        from knotary.client.pushing import ledger_address
        from knotary.ledger.client import LedgerClient
        from knotary.runtime.rpc.channel import open_channel

        address = self.addresses.get("ledger") or ledger_address(self.addresses["graph"], self.token)
        return LedgerClient(open_channel(address, self.token, self.view))


def valid_workspace(name: str) -> str:
    """A workspace's name from the command line, held to the same rule as one in a model."""
    try:
        return workspace_name(name)
    except ValueError as problem:
        raise BadRequestError(str(problem)) from None


@contextmanager
def connect(
    target: Target, services: Sequence[str] = SERVICES, *, peeking: bool = False, offered_as: str = "building"
) -> Iterator[Session]:
    """Joins the services that run for a target, or starts those named for the length of the command.

    A command that builds needs every service, and a sound model. One that reads needs neither.
    """
    if target.server:
        if not target.token:
            raise BadRequestError("--server needs --token, or KNOTARY_TOKEN.")
        yield Session({"graph": target.server}, target.token, lasting=True, view=target.view)
        return
    folder = Folder(target.project)
    workspace = folder.last_workspace()
    # Services that are up check the model themselves.
    if not workspace or (services == SERVICES and not folder.announced("serving")):
        workspace = checked_workspace(target.project)
    folder.prepare()
    token = target.token or folder.keys.token(ADMIN)
    held = folder.lock_or_join(say, peeking=peeking and not target.thorough)
    if isinstance(held, dict):
        yield Session(held, token, lasting=True, view=target.view)
        return
    with (
        running(folder, workspace, held, SERVICES if target.thorough else services) as stack,
        folder.announce(dict(stack.settings.addresses), offered_as) if services == SERVICES else nullcontext(),
    ):
        yield Session(stack.settings.addresses, token, lasting=False, view=target.view)
