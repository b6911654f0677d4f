"""The copies of documents that need no parsing, since a file of the same name has held them."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import Table
from knotary_extraction.parsing.document_rows import Copy, hashed_bytes


class KnownCopies:
    """The copies that have been parsed, by where they were. Those of a file are loaded when it comes again."""

    def __init__(self, bench: Workbench, batches: Sequence[Table]) -> None:
        self._parsed: set[tuple[str, ...]] = set()
        self._sizes = defaultdict[tuple[object, ...], dict[str, int]](dict)
        self._waiting: dict[tuple[str, str], int] = {}
        if batches:
            # A file that failed is read again, so that the rejects name the record that is current.
            self._files = bench.arrow(f"""
                select source, path, list({{'member': member, 'line': _line, 'copy': copy, 'size': size,
                    'stands': coalesce(unread, '') = '' or _line > 1}}) as copies
                from {bench.scan(*batches)} where part = 0 and id is not null group by source, path""")
            names = zip(self._files["source"].to_pylist(), self._files["path"].to_pylist(), strict=True)
            self._waiting = {name: row for row, name in enumerate(names)}

    def load(self, source: str, path: str) -> bool:
        """Loads the copies of a file. False if it had none, or they are loaded."""
        if (row := self._waiting.pop((source, path), None)) is None:
            return False
        columns = (column.to_pylist() for column in self._files["copies"][row].values.flatten())
        for member, line, sha256, size, stands in zip(*columns, strict=True):
            self._sizes[source, path, member, line][sha256] = size
            if stands:
                self._parsed.add((source, path, member, sha256))
        return True

    def has(self, copy: Copy) -> bool:
        return (copy.source, copy.path, copy.raw.member, copy.sha256) in self._parsed

    def add(self, copy: Copy) -> None:
        self._parsed.add((copy.source, copy.path, copy.raw.member, copy.sha256))
        self._sizes_at(copy)[copy.sha256] = len(hashed_bytes(copy.raw))

    def beginnings_of(self, copy: Copy) -> list[str]:
        """The earlier copies in a mail's place that were only its first bytes."""
        content = memoryview(hashed_bytes(copy.raw))
        earlier = self._sizes_at(copy).items() if copy.raw.format in (None, "eml", "mbox", "msg") else ()
        return [
            sha256
            for sha256, size in earlier
            if size < len(content) and hashlib.sha256(content[:size]).hexdigest() == sha256
        ]

    def _sizes_at(self, copy: Copy) -> dict[str, int]:
        return self._sizes[copy.source, copy.path, copy.raw.member, copy.raw.line]
