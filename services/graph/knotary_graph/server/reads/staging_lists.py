"""Pages of what a build staged, set aside, or found no partner for."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from google.protobuf.message import Message

from knotary.access.source_text import reject_for
from knotary.errors import BadRequestError, NotFoundError, suggest
from knotary.tables.sql import commas, literal, value
from knotary.v1 import staging_pb2 as pb
from knotary.v1.value_pb2 import ValueList
from knotary.values.messages import to_value
from knotary_graph.server.reading import Choice, Reading

if TYPE_CHECKING:
    from knotary.tables.workbench import Workbench

DEFAULT_PAGE_ROWS = 100
MAX_PAGE_ROWS = 10_000
# Clients take 4 MiB unless they are told otherwise.
_MAX_PAGE_BYTES = 3 * 2**20

M = TypeVar("M", bound=Message)
ListRequest = pb.ListRejectsRequest | pb.ListUnmatchedRequest | pb.ListStagedRequest


def list_start(request: ListRequest) -> tuple[Choice, int]:
    """The build to read, and the first row. A token names its build, so that a later one cannot shift the pages."""
    if not request.page_token:
        return Choice(request.snapshot, request.as_of), 0
    if not (parts := re.fullmatch(r"([0-9]{1,18})\.([0-9]{1,18})", request.page_token)):
        raise BadRequestError("That is not a page token.")
    return Choice(int(parts[1])), int(parts[2])


class Page:
    """One page of one of the three lists."""

    def __init__(self, reading: Reading, bench: "Workbench", offset: int, size: int) -> None:
        self._reading, self._state, self._bench = reading, reading.state, bench
        self._offset, self._size = offset, min(size or DEFAULT_PAGE_ROWS, MAX_PAGE_ROWS)

    def rejects(self, entity: str) -> pb.ListRejectsResponse:
        names = [self._known("entity", entity, self._state.entities)] if entity else self._state.entities
        tables = {name: self._state.entities[name].rejects for name in sorted(names)}
        selects = [
            f"select {literal(name)}, source, path, _record, _line, reason, text from {self._bench.scan(table)}"
            for name, table in tables.items()
            if table.rows
        ]
        fields = ("entity", "source", "path", "record", "line", "reason", "text")
        rejects, paging = self._of(
            f"from ({' union all '.join(selects)}) order by #1, #4, #5, #6, #7, #2",
            sum(table.rows for table in tables.values()),
            lambda row: reject_for(self._reading.caller, pb.Reject(**dict(zip(fields, row, strict=True)))),
        )
        return pb.ListRejectsResponse(rejects=rejects, **paging)

    def unmatched(self, relationship: str) -> pb.ListUnmatchedResponse:
        self._known("relationship", relationship, [edges.relationship for edges in self._state.edges])
        routes = [edges for edges in self._state.edges if edges.relationship == relationship]
        selects = [
            f"select side, if(side = 'from', {literal(edges.from_entity)}, {literal(edges.to_entity)}), value, rows"
            f" from {self._bench.scan(edges.unmatched.values)}"
            for edges in routes
            if edges.unmatched.values.rows
        ]
        values, paging = self._of(
            f"from ({' union all '.join(selects)}) order by #4 desc, #1, #2, #3",
            sum(edges.unmatched.values.rows for edges in routes),
            lambda row: pb.UnmatchedValue(side=row[0], entity=row[1], value=row[2], rows=row[3]),
        )
        return pb.ListUnmatchedResponse(values=values, **paging)

    def staged(self, entity: str) -> pb.ListStagedResponse:
        table = self._state.entities[self._known("entity", entity, self._state.entities)].staged
        columns = commas(["_record", "_line", "_last_changed", *(value(one.name) for one in table.properties)])
        rows, paging = self._of(
            f"select {columns} from {self._bench.entity_rows(table)}",
            table.rows,
            lambda row: pb.StagedRow(
                record=row[0], line=row[1], import_time=row[2], values=ValueList(values=map(to_value, row[3:]))
            ),
        )
        return pb.ListStagedResponse(properties=table.properties, key=table.key, rows=rows, **paging)

    def _of(self, query: str, total: int, as_item: Callable[[Sequence[Any]], M]) -> tuple[list[M], dict[str, Any]]:
        """The page's items, and the fields that the replies of all three lists have."""
        items: list[M] = []
        size = 0
        rows = self._bench.rows(f"{query} limit {self._size} offset {self._offset}") if self._offset < total else []
        for item in map(as_item, rows):
            size += item.ByteSize()
            if items and size > _MAX_PAGE_BYTES:
                break
            items.append(item)
        build, end = self._reading.build, self._offset + len(items)
        token = f"{build}.{end}" if end < total else ""
        return items, {"build": build, "total": total, "next_page_token": token, "worked_out": self._reading.worked_out}

    def _known(self, kind: str, name: str, names: Iterable[str]) -> str:
        known = sorted(set(names))
        if name not in known:
            raise NotFoundError(f"Build {self._reading.build} has no {kind} {name!r}.{suggest(name, known)}")
        return name
