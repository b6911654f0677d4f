"""Options that many commands share."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from knotary.cli.session import Target
from knotary.errors import NeedsEveryServiceError

Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
# `with_target` takes its value.
view_option = click.option("--view", metavar="NAME", help="See only what a reader of this view would.")
_SNAPSHOT_OPTIONS = {
    "snapshot": click.option("--snapshot", type=click.IntRange(1, 2**62), metavar="N", help="Read this snapshot."),
    "as_of": click.option(
        "--as-of", metavar="TIME", help="Read the snapshot that was served then. A date means its end, in UTC."
    ),
    "min_build": click.option(
        "--min-build",
        type=click.IntRange(0, 2**63),
        metavar="N",
        help="Fail unless the server gets to this build within 10 s.",
    ),
}


def with_snapshot(*, but: str = "") -> Callable[[Command], Command]:
    """Gives a command the options that choose a snapshot and a view, and hands it the former as `which`."""
    options = {name: option for name, option in _SNAPSHOT_OPTIONS.items() if name != but}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def choosing(**rest: Any) -> None:
            if rest["as_of"] == "":  # As from a shell variable that is not set. It must not pass for today.
                raise click.BadParameter("it is empty.", param_hint="--as-of")
            which = {name: given for name in options if (given := rest.pop(name))}
            command(which=which, **rest)

        return functools.reduce(lambda inner, option: option(inner), reversed(options.values()), view_option(choosing))

    return decorate


def with_target(command: Command) -> Command:
    """Gives a command the workspace that it is aimed at, as its first argument."""

    @click.option("--server", envvar="KNOTARY_SERVER", metavar="HOST:PORT", help="Use this graph service.")
    @click.option("--token", envvar="KNOTARY_TOKEN", help="The token to send; by default, this folder's.")
    @functools.wraps(command)
    def aimed(server: str | None, token: str | None, view: str | None = None, **options: Any) -> None:
        if view == "":  # As from a shell variable that is not set. It must not pass for the whole graph.
            raise click.BadParameter("it is empty.", param_hint="--view")
        target = Target(Path.cwd(), server, token, view=view or "")
        try:
            command(target, **options)
        except NeedsEveryServiceError:
            if server:
                raise
            command(replace(target, thorough=True), **options)

    return aimed
