"""Counts a join before it is made, and refuses one that would explode."""

from dataclasses import dataclass

from knotary.errors import BadInputError, quoted
from knotary.tables.workbench import Workbench

ALWAYS_ALLOWED_EDGES = 10_000_000
ALLOWED_EDGES_PER_ROW = 100
_EXAMPLES = 5


@dataclass(frozen=True)
class EdgeLimit:
    relationship: str
    most: int

    @classmethod
    def of(cls, relationship: str, max_edges: int | None, rows: int) -> "EdgeLimit":
        """The limit of a relationship whose ends and links have so many rows."""
        return cls(relationship, max_edges or max(ALWAYS_ALLOWED_EDGES, ALLOWED_EDGES_PER_ROW * rows))

    def check(self, bench: Workbench, by_value: str) -> None:
        """Raises if there would be too many edges. The query gives each joined `value`, and its number of `edges`."""
        counts = bench.temporary(by_value)
        [(total,)] = bench.rows(f"select coalesce(sum(edges), 0) from {counts}")
        if total > self.most:
            commonest = bench.rows(f"select value, edges from {counts} order by 2 desc, 1 limit {_EXAMPLES}")
            examples = ", ".join(f"{quoted(shared)} ({edges:,})" for shared, edges in commonest)
            raise self.passed(
                f"{total:,} edges",
                f"The values that give most are {examples}. Join on more properties, or make those values an entity",
            )

    def passed(self, found: str, advice: str) -> BadInputError:
        return BadInputError(
            f"{self.relationship} would have {found}, and may have {self.most:,}. {advice}. If it is meant, raise the"
            " relationship's `max_edges`."
        )
