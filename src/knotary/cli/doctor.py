"""The command that says what is wrong."""

import sys
from dataclasses import asdict

import click

from knotary.cli.options import json_option, with_target
from knotary.cli.session import Target
from knotary.cli.terminal import show, show_json
from knotary.errors import BadRequestError


@click.command()
@json_option
@with_target
def doctor(target: Target, as_json: bool) -> None:
    """Check the model, settings, engine, disk, keys, archive and running services. It changes nothing."""
    from knotary.operations.doctor.checks import examine_project, examine_server

    if not target.server:
        rounds = examine_project(target.project, target.token)
    elif target.token:
        rounds = examine_server(target.server, target.token)
    else:
        raise BadRequestError("--server needs --token, or KNOTARY_TOKEN.")
    findings = []
    for finding in rounds:
        findings.append(finding)
        if not as_json:
            detail = finding.detail.replace("\n", "\n" + " " * 22)
            show(f"{finding.status:<9}{finding.check:<13}{detail}", bold=finding.status != "ok")
    sound = all(finding.status != "failed" for finding in findings)
    if as_json:
        show_json({"ok": sound, "checks": list(map(asdict, findings))})
    sys.exit(0 if sound else 1)


COMMANDS = [doctor]
