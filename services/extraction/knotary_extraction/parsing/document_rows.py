"""Parsed documents as rows, one for each copy."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from knotary_extraction.document import Document, Outcome, person_id
from knotary_extraction.formats.files import Raw
from knotary_extraction.rules.addresses import domain_of

_TIME = pa.timestamp("us")


def _texts(*names: str) -> list[tuple[str, pa.DataType]]:
    return [(name, pa.string()) for name in names]


# The fields of a Mention, in their order.
MENTION = pa.struct(
    [
        *((name, pa.int64()) for name in ("start", "end")),
        *_texts("rule", "entity"),
        ("key", pa.list_(pa.string())),
        ("property", pa.string()),
        ("about", pa.bool_()),
        *_texts("name", "email", "domain", "role", "phone", "kind"),
        ("date", _TIME),
        *((name, pa.int64()) for name in ("revision", "standing")),
    ]
)
SCHEMA = pa.schema(
    [
        # `part` tells a message from its attachments.
        *((name, pa.int64()) for name in ("_record", "_line", "part")),
        # `copy` is the hash of the bytes, or null for a file that failed as a whole.
        # What cannot be read has a `problem` and no `id`.
        *_texts("source", "path", "copy", "problem"),
        *_texts("id", "version", "format", "name", "text", "parent", "attached_to"),
        ("date", _TIME),
        ("people", pa.list_(pa.struct(_texts("field", "id", "email", "name", "domain")))),
        ("found", pa.list_(MENTION)),
    ]
)


class Copy(NamedTuple):
    """One file, or one message of a mailbox, and where the ledger has it."""

    record: int
    source: str
    path: str
    sha256: str
    raw: Raw


@dataclass
class Parsed:
    rows: list[dict[str, Any]] = field(default_factory=list)
    characters: int = 0
    # By source: the documents, and the attachments that are none.
    added: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)

    def add(self, copy: Copy, outcome: Outcome) -> None:
        self.added[copy.source] += len(outcome.documents)
        self.skipped[copy.source] += outcome.passed_over
        self.characters += sum(len(document.text) for document in outcome.documents)
        origin = {"_record": copy.record, "_line": copy.raw.line, "source": copy.source, "path": copy.path}
        if outcome.documents or copy.raw.format == "mbox":
            origin["copy"] = copy.sha256
        parts = [*map(_columns, outcome.documents), *({"problem": one} for one in outcome.problems)]
        self.rows += [origin | {"part": number} | part for number, part in enumerate(parts)]

    def take_table(self) -> pa.Table:
        """Takes the rows so far as a table. The counts go on."""
        table = pa.Table.from_pylist(self.rows, SCHEMA)
        self.rows, self.characters = [], 0
        return table


def _columns(document: Document) -> dict[str, Any]:
    people = [
        (header, person_id(document.id, mailbox), *mailbox, mailbox.address and domain_of(mailbox.address))
        for header, mailbox in document.people
    ]
    return vars(document) | {"people": people, "text": document.text or None}
