"""Commands that run services."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import click

from knotary.cli.session import Session, checked_workspace, running
from knotary.cli.terminal import say
from knotary.errors import BadSetupError
from knotary.keys import ADMIN, Keys
from knotary.runner.folder import Folder, keep_open_across_exec
from knotary.runner.stack import Stack, command_of
from knotary.settings import SERVICES, Settings

port_option = click.option(
    "--port", type=click.IntRange(1, 65535), metavar="PORT", help="The graph service's port; by default, any free one."
)


@contextmanager
def shared_services(project: Path, port: int | None) -> Iterator[tuple[Stack, Session]]:
    """Every service, offered to the other commands in the folder."""
    folder, workspace = Folder(project), checked_workspace(project)
    folder.prepare()
    held = folder.lock_or_join(say)
    if isinstance(held, dict):
        raise BadSetupError(f"Knotary is already running in this folder, at {held['graph']}.")
    with (
        running(folder, workspace, held, SERVICES, {"graph": f"127.0.0.1:{port}"} if port else {}) as stack,
        folder.announce(dict(stack.settings.addresses)),
    ):
        yield stack, Session(stack.settings.addresses, Keys(stack.settings.keys).token(ADMIN), lasting=True)


def serve_until_stopped(stack: Stack) -> None:
    settings = stack.settings
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        say(f"Serving {settings.workspace}. Ctrl-C stops it.")
        say(f"  graph   {settings.addresses['graph']}\n  ledger  {settings.addresses['ledger']}")
        say(f"  token   {os.path.relpath(settings.keys / f'{ADMIN}.token')}")
        say(f"  logs    {os.path.relpath(settings.data / 'logs')}")
        while True:
            stack.check_alive()
            time.sleep(0.2)


@click.command()
@port_option
def up(port: int | None) -> None:
    """Run every service here, until Ctrl-C. Other commands in this folder use them."""
    with shared_services(Path.cwd(), port) as (stack, _):
        serve_until_stopped(stack)


@click.command()
@click.argument("service", type=click.Choice(["nats", *SERVICES]))
def serve(service: str) -> None:
    """Become one service, for a supervisor such as systemd. It logs to standard error."""
    settings = Settings.from_environment()
    folder = Folder(settings.project)
    settings = replace(settings, workspace=os.environ.get("KNOTARY_WORKSPACE") or checked_workspace(settings.project))
    folder.prepare()
    locks = [folder.lock(shared=True), folder.lock(service)]
    if not all(locks):
        raise BadSetupError(f"The {service} service, or another knotary command, is already running in this folder.")
    folder.remember_workspace(settings.workspace)
    if service == "graph":
        locks.append(folder.announce(dict(settings.addresses)))
    for lock in filter(None, locks):
        keep_open_across_exec(lock)
    command = command_of(service, settings, say)
    os.execve(command[0], command, os.environ | settings.environment())


COMMANDS = [up, serve]
