"""Commands for tokens and other secrets. They work on files, so they need no service and take effect at once."""

import ipaddress
import re
from pathlib import Path

import click

from knotary.access.keys import ADMIN, Keys, Role
from knotary.cli.options import json_option
from knotary.cli.session import valid_workspace
from knotary.cli.terminal import say, show, show_json, show_table
from knotary.errors import BadRequestError, quoted, suggest
from knotary.operations.runner.folder import Folder, checked_workspace
from knotary.settings import MODEL_FILE, given_keys


def _keys() -> Keys:
    folder = Folder(Path.cwd())
    if given_keys():
        folder.keys.token(ADMIN)  # Raises, unless it is the admin's folder.
        return folder.keys
    if not folder.last_workspace():
        checked_workspace(folder.project)
    folder.prepare()
    return folder.keys


def _require_view(name: str) -> None:
    """Raises unless the folder's model has the view. An admin's folder in a cluster may have no model to look in."""
    from knotary.model.load import parse_model, read_model_file
    from knotary.model.views import view_name

    try:
        view_name(name)
    except ValueError as problem:
        raise BadRequestError(str(problem)) from None
    if Path(MODEL_FILE).exists() and name not in (views := parse_model(read_model_file(Path.cwd())).file.views):
        raise BadRequestError(f"The model has no view {quoted(name)}.{suggest(name, views)}")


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
@click.option("--view", metavar="NAME", help="Make a reader that sees only this view of the model.")
@json_option
def create(name: str, role: str, view: str | None, as_json: bool) -> None:
    """Print a new token. Only its hash is kept, so it cannot be shown again.

    \b
    knotary token create dashboard
    knotary token create shop --role writer
    knotary token create sales-desk --view sales
    """
    if view is not None:
        _require_view(view)
    made = _keys().issue(name, Role(role), view or "")
    if as_json:
        show_json({"name": name, "role": role, "view": view, "token": made})
    else:
        show(made)
        held = f", for the view {view}" if view else ""
        say(f"Made the {role} token {name}{held}. Keep it now: it cannot be shown again.")


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens' names, roles and views."""
    callers = _keys().issued()
    if as_json:
        show_json(
            [
                {"name": one.name, "role": one.role, "view": one.view or None, "created": one.created or None}
                for one in callers
            ]
        )
    else:
        show_table(
            ["Name", "Role", "View", "Created"], ([one.name, one.role, one.view, one.created] for one in callers)
        )


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Refuse a token from now on. The folder's own, admin, is replaced by a new one."""
    _keys().revoke(name)
    say(
        f"Revoked {name}."
        + (f" A new one is in {given_keys() or 'knotary-data/keys'}/admin.token." if name == ADMIN else "")
    )


def _hosts(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    from knotary.operations.deployment.secrets import HOSTS

    hosts: dict[str, list[str]] = {}
    for service, _, host in (pair.partition("=") for pair in given):
        if service not in HOSTS:
            raise click.BadParameter(f"{quoted(service)} is no service.{suggest(service, HOSTS)}")
        try:
            host = str(ipaddress.ip_address(host))
        except ValueError:
            if len(host) > 253 or not re.fullmatch(r"[A-Za-z0-9-]{1,63}(\.[A-Za-z0-9-]{1,63})*", host):
                raise click.BadParameter(f"{quoted(host)} is neither a host's name nor an IP address.") from None
        hosts.setdefault(service, []).append(host.lower())
    return hosts


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--workspace", default="default", show_default=True, help="The model's `name`.")
@click.option(
    "--host",
    "hosts",
    multiple=True,
    callback=_hosts,
    metavar="SERVICE=HOST",
    help="Another name or IP address for a service's certificate.",
)
def secrets(folder: Path, workspace: str, hosts: dict[str, list[str]]) -> None:
    """Make a cluster's NATS users, tokens, keys and certificates. It adds what is missing, and changes no file.

    \b
    knotary secrets deploy/secrets --workspace shop --host server=graph.example.org
    """
    from knotary.operations.deployment.secrets import make_secrets

    own = make_secrets(folder, valid_workspace(workspace), hosts)
    show(f"Each service of {workspace} has its folder in {own}, and NATS has {folder / 'nats'}.")
    show(f"Keep {folder / 'authorities'} off the cluster, and back up {own / 'ledger' / 'ledger.key'}.")


COMMANDS = [token, secrets]
