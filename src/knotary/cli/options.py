"""Options that many commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from knotary.cli.session import Target
from knotary.errors import NeedsEveryServiceError

Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
snapshot_option = click.option(
    "--snapshot",
    type=click.IntRange(1, 2**63),
    callback=lambda _context, _option, number: number or 0,
    metavar="N",
    help="Read this snapshot.",
)
min_build_option = click.option(
    "--min-build",
    type=click.IntRange(0, 2**63),
    default=0,
    metavar="N",
    help="Fail unless the server gets to this build within 10 s.",
)


def with_target(command: Command) -> Command:
    """Gives a command the workspace that it is aimed at, as its first argument."""

    @click.option("--server", envvar="KNOTARY_SERVER", metavar="HOST:PORT", help="Use this graph service.")
    @click.option("--token", envvar="KNOTARY_TOKEN", help="The token to send; by default, this folder's.")
    @functools.wraps(command)
    def aimed(server: str | None, token: str | None, **options: Any) -> None:
        try:
            command(Target(Path.cwd(), server, token), **options)
        except NeedsEveryServiceError:
            if server:
                raise
            command(Target(Path.cwd(), server, token, thorough=True), **options)

    return aimed
