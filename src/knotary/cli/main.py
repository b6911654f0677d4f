"""The entry point. Commands import gRPC and the model only when they run, so that --help is quick."""

import os
import sys
from importlib import import_module

import click

from knotary.cli.terminal import say, show_json
from knotary.errors import BadRequestError, KnotaryError, explain

_MODULES = (
    *("building", "demo", "doctor", "exporting", "extracting", "finding", "history", "producing"),
    *("proving", "queue", "reading", "running", "tables", "tokens"),
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="knotary")
def knotary() -> None:
    """Turn tables, mail and documents into a knowledge graph, through a write-once ledger.

    Run it in a folder that has a knotary.yaml, or start with `knotary demo`.
    """


@knotary.command()
def model_schema() -> None:
    """Print the JSON Schema of knotary.yaml, for editors."""
    from knotary.model.model_file import ModelFile

    show_json(ModelFile.model_json_schema())


for module in _MODULES:
    for command in import_module(f"knotary.cli.{module}").COMMANDS:
        knotary.add_command(command)


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        knotary()
    except (KnotaryError, OSError, UnicodeError) as cause:
        error = BadRequestError("An argument is not valid text.") if isinstance(cause, UnicodeError) else explain(cause)
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, BadRequestError) else 1)
