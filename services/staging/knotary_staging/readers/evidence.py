"""What was found out about a table as a whole while it was read, such as that all of a column's cells are digits.

Each finding says only whether some cell of a kind exists. So if a part of a file gives the same findings as all of it,
then so does any file that has that part, and otherwise only rows of the first: its rows are all read alike.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from knotary.tables.workbench import Workbench

_MAX_LINES = 20_000


@dataclass
class Evidence:
    findings: list[object] = field(default_factory=list)
    # Lines that a part of the file should have, to give the same findings.
    lines: set[int] = field(default_factory=set)
    # Whether no part can stand for the whole, as when a last row is held to be the sum of the others.
    needs_every_row: bool = False

    def note(self, finding: object, *lines: int | None) -> None:
        self.findings.append(finding)
        self.add_lines(filter(None, lines))

    def add_lines(self, lines: Iterable[int]) -> None:
        if not self.needs_every_row:
            self.lines.update(lines)
            self.needs_every_row = len(self.lines) > _MAX_LINES

    def add_rows(self, bench: Workbench, rows: str) -> None:
        """Adds the `_line` of each of some rows."""
        if not self.needs_every_row:
            self.add_lines(
                line for (line,) in bench.rows(f"select distinct _line from ({rows}) limit {_MAX_LINES + 1}")
            )
