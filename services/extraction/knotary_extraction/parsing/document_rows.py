"""Parsed documents as rows, one for each copy."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from knotary_extraction.document import Document, Outcome
from knotary_extraction.formats.files import Raw
from knotary_extraction.rules.addresses import domain_of
from knotary_extraction.rules.person_names import person_id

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
        *_texts("short"),
    ]
)
# The fields of a Place, in their order.
_PLACE = pa.struct(
    [*_texts("property"), *((name, pa.int64()) for name in ("start", "line", "page")), *_texts("sheet", "line_is")]
)
SCHEMA = pa.schema(
    [
        # `part` tells a message from its attachments.
        *((name, pa.int64()) for name in ("_record", "_line", "part")),
        # `member` is a path inside a zip. `copy` is the hash of the bytes, and `size` their number.
        # A row for the rejects has a `problem` and no `id`, and no `copy` if the file failed as a whole.
        # A row with neither says that a file holds a known `copy` again, or which half-copied one it `completes`.
        *_texts("source", "path", "member", "copy", "problem", "completes"),
        ("size", pa.int64()),
        *_texts("id", "version", "format", "name", "title", "text", "unread", "parent", "attached_to"),
        ("unfinished", pa.bool_()),
        ("extent", pa.int64()),
        ("date", _TIME),
        ("people", pa.list_(pa.struct(_texts("field", "id", "email", "name", "domain")))),
        ("found", pa.list_(MENTION)),
        ("places", pa.list_(_PLACE)),
    ]
)


class Copy(NamedTuple):
    """One file, or one message of a mailbox, and where the ledger has it."""

    record: int
    source: str
    path: str
    sha256: str
    raw: Raw

    @property
    def origin(self) -> dict[str, Any]:
        place = {"_record": self.record, "_line": self.raw.line, "source": self.source, "path": self.path}
        return place | {"member": self.raw.member, "copy": self.sha256, "part": 0}


def hashed_bytes(raw: Raw) -> bytes:
    """The bytes that a copy is known by. The blank lines around a message of a mailbox are not its own."""
    return raw.content.strip() if raw.format == "mbox" else raw.content


@dataclass
class Parsed:
    rows: list[dict[str, Any]] = field(default_factory=list)
    characters: int = 0
    # By source: the documents that were read, and the attachments that were passed over.
    added: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)

    def add(self, copy: Copy, outcome: Outcome) -> None:
        self.added[copy.source] += sum(not document.unread for document in outcome.documents)
        self.skipped[copy.source] += outcome.passed_over
        self.characters += sum(len(document.text) for document in outcome.documents)
        origin = copy.origin | {"size": len(hashed_bytes(copy.raw))}
        whole = {"copy": None} if outcome.documents[0].unread and copy.raw.format != "mbox" else {}
        within = f"its file {copy.raw.member}: " if copy.raw.member else ""
        parts = [*map(_columns, outcome.documents), *({"problem": within + one} | whole for one in outcome.problems)]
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
