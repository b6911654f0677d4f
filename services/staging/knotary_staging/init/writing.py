"""The model's text."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from knotary_staging.init.documents import Documents
from knotary_staging.init.modes import mode_comment
from knotary_staging.init.table import Table

_WIDTH = 120
_PLAIN = re.compile(r"[^\W\d][\w./*-]*( [\w./-]+)*")
# Knotary reads these as text, but an editor that checks the file would not.
_NOT_TEXT = re.compile(r"null|true|false|yes|no|on|off|y|n", re.IGNORECASE)


class Relationship(NamedTuple):
    name: str
    options: Mapping[str, object]
    doubt: str = ""
    remark: str = ""


def model_text(
    tables: Sequence[Table],
    relationships: Sequence[Relationship],
    documents: Sequence[Documents],
    extraction: Mapping[str, object],
    left_out: Sequence[str],
) -> str:
    lines = [
        "# Written by `knotary init` from the data as it was. A build guesses nothing: it does what this file says."
    ]
    for reason in left_out:
        lines += _comment(f"Left out: {reason}", "")
    lines += ["", "sources:"]
    for name, source, doubts in [
        *((t.source_name, t.options, t.source_doubts) for t in tables if not t.parent),
        *documents,
    ]:
        lines += [*_doubts(doubts), *_entry(name, source["path"] if list(source) == ["path"] else source)]
    if tables:
        lines += ["", "entities:"]
    for table in tables:
        lines += _doubts(table.source_doubts if table.parent else [])
        lines += [*_doubts(table.doubts), *_comment(mode_comment(table), "  "), *_entry(table.entity, _entity(table))]
    if relationships:
        lines += ["", "relationships:"]
    for name, options, doubt, remark in relationships:
        lines += _doubts([doubt] if doubt else []) + _comment(f"{remark}." if remark else "", "  ")
        lines += [f"  # {line[2:]}" if doubt else line for line in _entry(name, options)]
    if extraction:
        lines += ["", "extraction:", *(line for name, given in extraction.items() for line in _entry(name, given))]
    return "\n".join(lines) + "\n"


def _entity(table: Table) -> dict[str, object]:
    options = {
        "from": table.source_name,
        "each": table.each,
        "mode": table.mode,
        "key": one_or_all(table.key),
        "name": one_or_all(table.name),
        "location": table.location,
        "columns": table.parent and {column: column for column in table.columns},
        "rename": table.rename,
        "compute": table.compute,
        "distinct": bool(table.key) and table.different_rows < table.rows,
        # A type would hold for the column too, and not only for what is computed from it.
        "types": {c: table.types[c] for c in table.columns if c in table.types and c not in table.compute},
    }
    return {name: given for name, given in options.items() if given}


def one_or_all(names: Sequence[str]) -> object:
    return names[0] if len(names) == 1 else list(names)


def _doubts(doubts: Sequence[str]) -> list[str]:
    return [line for doubt in doubts for line in _comment(f"Check: {doubt}", "  ")]


def _comment(text: str, indent: str) -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.wrap(printable, _WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}#   ")


def _entry(name: str, given: object, indent: str = "  ") -> Iterator[str]:
    """The lines of one entry of the model: one line, if it fits."""
    line = f"{indent}{_flow(name)}: {_flow(given)}"
    if len(line) > _WIDTH and isinstance(given, Mapping):
        yield f"{indent}{_flow(name)}:"
        yield from (line for part, inner in given.items() for line in _entry(part, inner, f"{indent}  "))
    elif len(line) > _WIDTH and isinstance(given, list):
        yield f"{indent}{_flow(name)}:"
        yield from (f"{indent}  - {_flow(item)}" for item in given)
    else:
        yield line


def _flow(given: object) -> str:
    if isinstance(given, Mapping):
        return "{" + ", ".join(f"{_flow(name)}: {_flow(inner)}" for name, inner in given.items()) + "}"
    if isinstance(given, list):
        return f"[{', '.join(map(_flow, given))}]"
    if not isinstance(given, str):
        return json.dumps(given)
    if _PLAIN.fullmatch(given) and not _NOT_TEXT.fullmatch(given):
        return given
    quoted = json.dumps(given, ensure_ascii=False)
    return "".join(one if one.isprintable() else one.encode("unicode_escape").decode() for one in quoted)
