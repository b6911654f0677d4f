"""Commands for tokens. They work on the folder's keys, so they need no service and take effect at once."""

from pathlib import Path

import click

from knotary.cli.options import json_option
from knotary.cli.session import checked_workspace
from knotary.cli.terminal import say, show, show_json, show_table
from knotary.keys import ADMIN, Keys, Role
from knotary.runner.folder import Folder


def _keys() -> Keys:
    folder = Folder(Path.cwd())
    if not folder.last_workspace():
        checked_workspace(folder.project)
    folder.prepare()
    return Keys(folder.data / "keys")


@click.group()
def token() -> None:
    """Create, list and revoke the tokens of the workspace in this folder."""


@token.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice([role.value for role in Role if role is not Role.SERVICE]),
    default=Role.READER.value,
    show_default=True,
    help="A writer also appends, a builder also builds, and an admin does both.",
)
@json_option
def create(name: str, role: str, as_json: bool) -> None:
    """Print a new token. Only its hash is kept, so it cannot be shown again.

    \b
    knotary token create dashboard
    knotary token create shop --role writer
    """
    made = _keys().issue(name, Role(role))
    if as_json:
        show_json({"name": name, "role": role, "token": made})
    else:
        show(made)
        say(f"Made the {role} token {name}. Keep it now: it cannot be shown again.")


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens' names and roles."""
    callers = _keys().issued()
    if as_json:
        show_json([{"name": one.name, "role": one.role, "created": one.created or None} for one in callers])
    else:
        show_table(["Name", "Role", "Created"], ([one.name, one.role, one.created] for one in callers))


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Refuse a token from now on. The folder's own, admin, is replaced by a new one."""
    _keys().revoke(name)
    say(f"Revoked {name}." + (" A new one is in knotary-data/keys/admin.token." if name == ADMIN else ""))


COMMANDS = [token]
