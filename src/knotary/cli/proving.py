"""Commands that prove where the graph came from."""

import click

COMMANDS: list[click.Command] = []
