"""Shows a document with its mentions marked: by colour in a terminal, and by brackets anywhere."""

from collections.abc import Iterator, Sequence
from typing import Any

import click

from knotary.cli.terminal import printable, show, show_table

_COLOURS = {"Person": "cyan", "Organisation": "yellow", "Asset": "magenta", "Event": "green"}
_MAX_SHOWN = 50

_Found = dict[str, Any]


def show_document(document: _Found, mentions: Sequence[_Found]) -> None:
    where = document["file"] + (f", line {document['line']}" if document["line"] > 1 else "")
    show(where if document["name"] in (None, where.rpartition("/")[2]) else f"{where}: {document['name']}", bold=True)
    for field, address, name in document["people"]:
        show(f"{field.title()}: {' '.join(filter(None, [name, address and f'<{address}>']))}", dim=True)
    click.echo(
        "\n" + "".join(_marked(document["text"], [one for one in mentions if one["property"] == "text"])).rstrip()
    )
    show()
    if mentions:
        rows = (
            [one["start"], one["end"], one["entity"], one["rule"], _short(one["text"]), _said(one)] for one in mentions
        )
        show_table(["Start", "End", "Entity", "Rule", "Text", "Read as"], rows)
    else:
        show("The rules find nothing in this text.", dim=True)
    show()


def _marked(text: str, mentions: Sequence[_Found]) -> Iterator[str]:
    """A text in pieces, with marks around its mentions. They nest, since an event's sentence holds others."""
    marks = [(one["start"], True, number) for number, one in enumerate(mentions)]
    marks += [(one["end"], False, -number) for number, one in enumerate(mentions)]
    position, colours = 0, dict[int, str]()
    for at, opens, number in [*sorted(marks), (len(text), None, 0)]:
        piece = printable(text[position:at].replace("\r\n", "\n").replace("\t", "    "))
        yield click.style(piece, fg=[*colours.values()][-1]) if colours else piece
        position = at
        if opens:
            colours[number] = _COLOURS.get(mentions[number]["entity"], "blue")
            yield click.style("[", fg=colours[number], bold=True)
        elif opens is not None:
            yield click.style(f"]{{{mentions[-number]['entity']}}}", fg=colours.pop(-number), bold=True)


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _MAX_SHOWN else line[: _MAX_SHOWN - 3] + "..."


def _said(mention: _Found) -> str:
    if "date" in mention:
        return f"{mention['kind']}, {mention['date'].removesuffix('T00:00:00Z')}"
    said = [mention[field] for field in ("name", "email", "role", "phone") if field in mention] or mention["key"]
    return ", ".join(one for one in said if one != " ".join(mention["text"].split()))
