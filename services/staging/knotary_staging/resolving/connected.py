"""Finds the groups of rows that links connect."""

from collections.abc import Iterable


def connected(links: Iterable[tuple[int, int]]) -> dict[int, int]:
    """The least row of its group, for each row that a link names.

    This is a union-find, since spreading labels in SQL would take a pass for each step of a long chain.
    """
    parent: dict[int, int] = {}

    def root(row: int) -> int:
        while (above := parent.setdefault(row, row)) != row:
            parent[row] = parent[above]
            row = parent[row]
        return row

    for one, other in links:
        one, other = root(one), root(other)
        parent[max(one, other)] = min(one, other)
    return {row: root(row) for row in list(parent)}
