"""The entry point. Commands import gRPC and the model only when they run, so that --help is quick."""

import gc
import os
import sys
from importlib import import_module

import click

from knotary.cli.terminal import say, show_json
from knotary.errors import BadRequestError, KnotaryError, explain

_MODULES = (
    *(
        "backups",
        "building",
        "deciding",
        "demo",
        "doctor",
        "exporting",
        "extracting",
        "forgetting",
        "history",
        "init",
        "near",
        "producing",
    ),
    *("opening", "queue", "reading", "running", "searching", "staging", "tokens", "tracing", "verifying", "views"),
)

# The headings of --help and of docs/commands.md. Every command stands under one of them.
TASKS = {
    "Start a project": "demo init model-schema extract",
    "Build the graph": "build plan push status jobs cancel workflows",
    "See what a build read": "staged rejects unmatched",
    "Read the graph": "search read show near ground query export",
    "Make one node of one thing": "merge split correct decisions namesakes",
    "Compare and undo": "snapshots diff rollback retract clear-graph",
    "Prove where a fact came from": "trace source log checkpoint verify replay",
    "Serve it": "up serve mcp token views secrets",
    "Look after it": "doctor archive restore forget",
}


class _GroupedByTask(click.Group):
    """Lists the commands under what the reader wants to do, in place of one list from A to Z."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for task, names in TASKS.items():
            with formatter.section(task):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].get_short_help_str(limit=200)) for name in names.split()]
                )


@click.group(cls=_GroupedByTask, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="knotary")
def knotary() -> None:
    """Turn tables, mail and documents into a knowledge graph, through a write-once ledger.

    Run it in a folder that has a knotary.yaml, or start with `knotary demo`. `knotary COMMAND --help` has a
    command's options.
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
    gc.set_threshold(20_000)  # Imports make many objects and no garbage.
    try:
        knotary()
    except (KnotaryError, OSError, UnicodeError) as cause:
        error = BadRequestError("An argument is not valid text.") if isinstance(cause, UnicodeError) else explain(cause)
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, BadRequestError) else 1)
    finally:
        gc.freeze()  # Python would look through every object once more as it exits.
