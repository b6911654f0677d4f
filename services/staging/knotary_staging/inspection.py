"""Pages of what the latest build staged, set aside, or found no partner for."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from google.protobuf.message import Message

from knotary.errors import BadRequestError, DamagedError, NotFoundError, suggest
from knotary.ledger.client import LedgerClient
from knotary.runtime.process import Process
from knotary.storage.state import load_state
from knotary.tables.sql import commas, literal, value
from knotary.tables.workbench import Workbench
from knotary.v1 import staging_pb2 as pb
from knotary.v1.record_pb2 import Commit
from knotary.v1.state_pb2 import State
from knotary.v1.value_pb2 import ValueList
from knotary.values.messages import to_value

DEFAULT_PAGE_ROWS = 100
MAX_PAGE_ROWS = 10_000
# Clients take 4 MiB unless they are told otherwise.
_MAX_PAGE_BYTES = 3 * 2**20

M = TypeVar("M", bound=Message)


class Inspector:
    def __init__(self, process: Process) -> None:
        self._process, self._ledger = process, LedgerClient(process.channel("ledger"))

    def rejects(self, request: pb.ListRejectsRequest) -> pb.ListRejectsResponse:
        with self._page(request.page_token, request.page_size) as page:
            names = [_known("entity", request.entity, page.state.entities)] if request.entity else page.state.entities
            tables = {name: page.state.entities[name].rejects for name in sorted(names)}
            selects = [
                f"select {literal(name)}, source, path, _record, _line, reason, text from {page.bench.scan(table)}"
                for name, table in tables.items()
                if table.rows
            ]
            total = sum(table.rows for table in tables.values())
            fields = ("entity", "source", "path", "record", "line", "reason", "text")
            rejects, token = page.of(
                f"from ({' union all '.join(selects)}) order by #1, #4, #5, #6, #7, #2",
                total,
                lambda row: pb.Reject(**dict(zip(fields, row, strict=True))),
            )
        return pb.ListRejectsResponse(build=page.build, rejects=rejects, total=total, next_page_token=token)

    def unmatched(self, request: pb.ListUnmatchedRequest) -> pb.ListUnmatchedResponse:
        with self._page(request.page_token, request.page_size) as page:
            name = _known("relationship", request.relationship, [edges.relationship for edges in page.state.edges])
            routes = [edges for edges in page.state.edges if edges.relationship == name]
            selects = [
                f"select side, if(side = 'from', {literal(edges.from_entity)}, {literal(edges.to_entity)}), value, rows"
                f" from {page.bench.scan(edges.unmatched.values)}"
                for edges in routes
                if edges.unmatched.values.rows
            ]
            total = sum(edges.unmatched.values.rows for edges in routes)
            values, token = page.of(
                f"from ({' union all '.join(selects)}) order by #4 desc, #1, #2, #3",
                total,
                lambda row: pb.UnmatchedValue(side=row[0], entity=row[1], value=row[2], rows=row[3]),
            )
        return pb.ListUnmatchedResponse(build=page.build, values=values, total=total, next_page_token=token)

    def staged(self, request: pb.ListStagedRequest) -> pb.ListStagedResponse:
        with self._page(request.page_token, request.page_size) as page:
            table = page.state.entities[_known("entity", request.entity, page.state.entities)].staged
            columns = commas(["_record", "_line", "_last_changed", *(value(one.name) for one in table.properties)])
            rows, token = page.of(
                f"select {columns} from {page.bench.entity_rows(table)}",
                table.rows,
                lambda row: pb.StagedRow(
                    record=row[0], line=row[1], import_time=row[2], values=ValueList(values=map(to_value, row[3:]))
                ),
            )
        return pb.ListStagedResponse(
            build=page.build,
            properties=table.properties,
            key=table.key,
            rows=rows,
            total=table.rows,
            next_page_token=token,
        )

    @contextmanager
    def _page(self, token: str, size: int) -> Iterator["_Page"]:
        """A token names its build's state, so that a later build cannot shift the pages."""
        if not token:
            commit, offset = self._ledger.head().commit, 0
        elif parts := re.fullmatch(r"([0-9]{1,18})\.([0-9a-f]{64})\.([0-9]{1,18})", token):
            commit, offset = Commit(build=int(parts[1]), state=bytes.fromhex(parts[2])), int(parts[3])
        else:
            raise BadRequestError("That is not a page token.")
        if not commit.build:
            raise NotFoundError("There is no build yet. Run `knotary build`.")
        try:
            state = load_state(self._process.store, commit)
        except DamagedError:
            if token:
                raise NotFoundError(f"Build {commit.build} is no longer kept. Start from the first page.") from None
            raise
        with Workbench.opened(self._process.store, self._process.scratch) as bench:
            yield _Page(bench, commit, state, offset, min(size or DEFAULT_PAGE_ROWS, MAX_PAGE_ROWS))


class _Page:
    def __init__(self, bench: Workbench, commit: Commit, state: State, offset: int, size: int) -> None:
        self.bench, self.state, self.build = bench, state, commit.build
        self._prefix, self._offset, self._size = f"{commit.build}.{commit.state.hex()}", offset, size

    def of(self, query: str, total: int, as_item: Callable[[Sequence[Any]], M]) -> tuple[list[M], str]:
        """Its items, and the next page's token."""
        items: list[M] = []
        size = 0
        rows = self.bench.rows(f"{query} limit {self._size} offset {self._offset}") if self._offset < total else []
        for item in map(as_item, rows):
            size += item.ByteSize()
            if items and size > _MAX_PAGE_BYTES:
                break
            items.append(item)
        end = self._offset + len(items)
        return items, f"{self._prefix}.{end}" if end < total else ""


def _known(kind: str, name: str, names: Iterable[str]) -> str:
    known = sorted(set(names))
    if name not in known:
        raise NotFoundError(f"The latest build has no {kind} {name!r}.{suggest(name, known)}")
    return name
