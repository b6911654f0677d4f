"""Commands that write a model, and look at staging."""

import click

COMMANDS: list[click.Command] = []
