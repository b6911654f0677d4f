"""The command that opens a record at a cited place."""

from typing import TYPE_CHECKING, Any

import click

from knotary.cli.asking import ask
from knotary.cli.options import json_option, with_snapshot, with_target
from knotary.cli.session import READING, Target
from knotary.cli.terminal import printable, say, show, show_json

if TYPE_CHECKING:
    from knotary.client.replies import Source, SourceLine

_NUMBER = click.IntRange(1, 2**62)


def _show_source(found: "Source", *, numbered: bool) -> None:
    """Prints the lines. Around a cited one they have their numbers, and it has an arrow."""
    sheet = f", sheet {found['sheet']}" if "sheet" in found else ""
    read_as = f", as the text of the document {found['document']}" if "document" in found else ""
    say(f"Record {found['record']}{': ' if found['file'] else ''}{found['file']}{sheet}{read_as}")
    lines, page = found["lines"], None
    width = len(str(max((one["line"] for one in lines), default=0)))
    for one in lines:
        if page != (page := one.get("page")):
            show(f"Page {page}", dim=True)
        margin = f"{'>' if one['cited'] else ' '} {one['line'] or '':>{width}}  " if numbered else ""
        click.echo(margin + _marked(one))
    if "next" in found:
        say(f"There is more: give --from {found['next']}.")


def _marked(line: "SourceLine") -> str:
    def safe(words: str) -> str:
        return "\t".join(map(printable, words.split("\t")))

    text, shown, done = line["text"], "", 0
    for mark in line["marks"]:
        shown += safe(text[done : mark["start"]]) + click.style(safe(text[mark["start"] : mark["end"]]), reverse=True)
        done = mark["end"]
    return shown + safe(text[done:])


@click.command()
@click.argument("record", type=click.IntRange(0, 2**62))
@click.option("--line", type=_NUMBER, metavar="N", help="Show the lines or rows around this one.")
@click.option("--around", type=click.IntRange(0, 1000), default=3, metavar="N", help="How many on each side: 3.")
@click.option("--sheet", default="", metavar="NAME", help="A workbook's sheet; by default, the one that was read.")
@click.option("--page", type=_NUMBER, metavar="N", help="Show this page of a PDF.")
@click.option("--member", default="", metavar="PATH", help="Show this document of a zip.")
@click.option("--mark", default="", metavar="WORDS", help="Highlight these words.")
@click.option("--from", "first", type=_NUMBER, metavar="N", help="Go on where a long record was cut off.")
@with_snapshot()
@json_option
@with_target
def source(target: Target, record: int, which: dict[str, Any], as_json: bool, **place: Any) -> None:
    """Print what a record holds, or the rows or text around a line that `trace` cites. It is for admins.

    A packed file is unpacked, and a PDF or an encoded part of a mail is shown as its text.

    \b
    knotary source 12 --line 2
    """
    given = {name: one for name, one in place.items() if one is not None}
    found = ask(target, lambda session: session.client.source(record, **given, **which), (*READING, "staging"))
    if as_json:
        show_json(found)
    else:
        _show_source(found, numbered="line" in given and "document" not in found)


COMMANDS = [source]
