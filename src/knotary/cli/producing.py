"""Commands that append to the ledger."""

import click

COMMANDS: list[click.Command] = []
