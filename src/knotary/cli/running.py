"""Commands that run services."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import click

from knotary.access.keys import ADMIN, Keys, Role
from knotary.addresses import shown_address
from knotary.cli.options import view_option, with_target
from knotary.cli.session import Session, Target, connect, running, valid_workspace
from knotary.cli.terminal import say
from knotary.errors import BadSetupError, NotFoundError
from knotary.operations.runner.folder import Folder, checked_workspace, keep_open_across_exec
from knotary.operations.runner.stack import Stack, command_of
from knotary.settings import FRONTS, PARTS, SERVICES, Settings, chosen_address, given_keys

_LINK_TOKEN = "sign-in-link"

port_option = click.option(
    "--port", type=click.IntRange(1, 65535), metavar="PORT", help="The graph service's port; by default, any free one."
)


@contextmanager
def shared_services(project: Path, port: int | None, fronts: Collection[str] = ()) -> Iterator[tuple[Stack, Session]]:
    """The services that build and read, offered to the other commands in the folder, and any in front of them."""
    folder, workspace = Folder(project), checked_workspace(project)
    folder.prepare()
    held = folder.lock_or_join(say)
    if isinstance(held, dict):
        raise BadSetupError(f"Knotary is already running in this folder, at {held['graph']}.")
    with (
        running(folder, workspace, held, [*SERVICES, *fronts], {"graph": f"127.0.0.1:{port}"} if port else {}) as stack,
        folder.announce(dict(stack.settings.addresses)),
    ):
        yield stack, Session(stack.settings.addresses, Keys(stack.settings.keys).token(ADMIN), lasting=True)


@contextmanager
def sign_in_link(settings: Settings) -> Iterator[str]:
    """A link that signs in to the console. It may be kept, so its token is a builder's, and ends with this run."""
    keys = Keys(settings.keys)

    def revoke() -> None:
        with suppress(NotFoundError):
            keys.revoke(_LINK_TOKEN)

    revoke()  # That of a run which was killed.
    try:
        token = keys.issue(_LINK_TOKEN, Role.BUILDER)
        yield f"{shown_address('console', settings.addresses['console'])}/#token={token}"
    finally:
        revoke()


def serve_until_stopped(stack: Stack) -> None:
    from knotary.addresses import Address
    from knotary.operations.runner.supervisor import supervising

    settings = stack.settings
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), supervising(stack, say), sign_in_link(settings) as link:
        say(f"Serving {settings.workspace}. Ctrl-C stops it.")
        for name in ("graph", "ledger", *FRONTS.values()):
            say(f"  {name:<8}{shown_address(name, settings.addresses[name])}")
        if metrics := chosen_address("metrics"):
            say(f"  metrics {Address.parse(metrics).url}/metrics")
        say(f"  token   {os.path.relpath(settings.keys / f'{ADMIN}.token')}")
        say(f"  logs    {os.path.relpath(settings.data / 'logs')}")
        say(f"Sign in to the console with this link, which is good until Knotary stops:\n  {link}")
        while True:
            time.sleep(0.2)


@click.command()
@port_option
def up(port: int | None) -> None:
    """Run every service here, until Ctrl-C. Other commands in this folder use them."""
    with shared_services(Path.cwd(), port, FRONTS) as (stack, _):
        serve_until_stopped(stack)


@click.command()
@click.argument("service", type=click.Choice(["nats", *SERVICES, *PARTS, *FRONTS]))
def serve(service: str) -> None:
    """Become one service, for a supervisor such as systemd. It logs to standard error."""
    settings = Settings.from_environment()
    folder = Folder(settings.project)
    if not (service == "nats" and given_keys()):  # That one serves every workspace.
        settings = replace(settings, workspace=_named_workspace() or checked_workspace(settings.project))
    folder.prepare()
    locks = [folder.lock(shared=True), folder.lock(service, shared=service == "extraction-worker")]
    if not all(locks):
        raise BadSetupError(f"The {service} service, or another knotary command, is already running in this folder.")
    folder.remember_workspace(settings.workspace)
    if service == "ledger":
        folder.keep_to_store(settings)
    if service in ("graph", "server"):
        locks.append(folder.announce(dict(settings.addresses)))
    for lock in filter(None, locks):
        keep_open_across_exec(lock)
    command = command_of(service, settings, say)
    os.execve(command[0], command, os.environ | settings.environment())


def _named_workspace() -> str:
    name = os.environ.get("KNOTARY_WORKSPACE", "")
    return name and valid_workspace(name)


@click.command()
@view_option
@with_target
def mcp(target: Target) -> None:
    """Offer the graph to an AI assistant, as read-only MCP tools on standard input and output.

    It uses the services that run in this folder. If none do, it runs them until its input ends, and other commands
    here use them meanwhile.
    """
    with connect(target, offered_as="serving") as session:
        reader = target.token or Folder(target.project).keys.token("gateway")
        aim = {"KNOTARY_SERVER": session.addresses["graph"], "KNOTARY_TOKEN": reader}
        stdio = [sys.executable, "-P", "-m", "knotary_gateway.stdio", target.view]
        tools = subprocess.run(stdio, env=os.environ | aim, check=False)
    sys.exit(tools.returncode)


COMMANDS = [up, serve, mcp]
