"""Commands for writing extraction rules."""

import click

COMMANDS: list[click.Command] = []
