"""Writes docs/commands.md from the commands' own help. `make docs` runs it."""

import inspect
import textwrap
from pathlib import Path

import click

from knotary.cli.main import TASKS, knotary

PAGE = Path(__file__).parent.parent / "docs/commands.md"

_COMMON = ("--json", "--server", "--token")
_INTRODUCTION = """\
<!-- `make docs` writes this page from the commands' help. Change that, not this. -->

# Commands

Run a command in a project folder, the one with `knotary.yaml`. `knotary COMMAND --help` prints what this page says of
it. Results go to standard output, and progress to standard error. The exit status is 0 when done, 1 when failed, and 2
for a wrong call.

Most commands take these options, where their usage shows them:

| Option | Meaning |
|---|---|
| `--json` | Print the result as JSON |
| `--server HOST:PORT` | Use this graph service, in place of this folder's. Also `KNOTARY_SERVER` |
| `--token TEXT` | The [token](running.md#tokens) to send; by default, this folder's. Also `KNOTARY_TOKEN` |"""


def generated():
    top = click.Context(knotary, info_name="knotary")
    contents, sections = [], []
    for task, names in TASKS.items():
        contents.append((task, ", ".join(f"[`{name}`](#knotary-{name})" for name in names.split())))
        sections.append(f"## {task}")
        for name in names.split():
            sections += _paragraphs(click.Context(knotary.commands[name], top, name))
    return "\n\n".join([_INTRODUCTION, _table(("To", "Use"), contents), *sections]) + "\n"


def _paragraphs(context):
    command = context.command
    options = [one for one in command.params if isinstance(one, click.Option) and not one.hidden]
    common = [one for one in options if one.opts[0] in _COMMON]
    own = [one for one in options if one not in common]
    arguments = [piece for one in command.params for piece in one.get_usage_pieces(context) if piece]
    usage = [context.command_path, *arguments, *["[OPTIONS]"] * bool(own), *(f"[{one.opts[0]}]" for one in common)]

    yield f"### {context.command_path}"
    if not isinstance(command, click.Group):
        yield f"`{' '.join(usage)}`"
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        # To click, \b starts a paragraph that is not to be wrapped. Ours are all examples.
        examples = paragraph.removeprefix("\b\n")
        yield f"```sh\n{textwrap.dedent(examples)}\n```" if examples != paragraph else paragraph
    if own:
        yield _table(("Option", "Meaning"), [_option_row(one, context) for one in own])
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _paragraphs(click.Context(subcommand, context, name))


def _option_row(option, context):
    names, _ = option.get_help_record(context)
    default = option.get_help_extra(context).get("default")
    return f"`{names}`", (option.help or "") + (f" Default: {default}." if default else "")


def _table(headings, rows):
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in [headings, *rows]]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


if __name__ == "__main__":
    PAGE.write_text(generated())
