"""JSON objects as rows. A nested field is a column named by its dotted path, and an array of scalars is a list."""

import itertools
import json
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from knotary.errors import listed, quoted
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary.types.parsing.column import MARK
from knotary_staging.readers.decoding import decode_to
from knotary_staging.readers.files import File
from knotary_staging.readers.header import require_key
from knotary_staging.readers.json_items import MAX_DEPTH, TOO_DEEP, Document, Item, line_items
from knotary_staging.readers.layout import BadRow, Block, Layout, Opened, Wanted, check_width
from knotary_staging.readers.native import marked, plain_number, plain_numbers

_ROWS_PER_BLOCK = 10_000
_NOTHING = type(None)
_quote = json.JSONEncoder(ensure_ascii=False).encode


def open_json(path: Path, file: File, source: Source, wanted: Wanted) -> Opened:
    decode_to(path, file, source)
    document = Document(path, file)

    def advice() -> str:
        arrays = document.arrays()
        return f", or set {file.option('at')} to the array that holds the rows: {listed(arrays)}" if arrays else ""

    return _Columns(file, wanted).gather(document.items(source.at), advice)


def open_json_lines(path: Path, file: File, source: Source, wanted: Wanted) -> Opened:
    decode_to(path, file, source)
    return _Columns(file, wanted).gather(line_items(path, file), str)


class _Columns:
    """Any row may bring a new field, so the columns are known only once all have been read."""

    def __init__(self, file: File, wanted: Wanted) -> None:
        self._file, self._wanted = file, wanted
        # The kinds of value that each field has held.
        self._kinds: dict[str, set[str]] = {}
        self._blocks: list[tuple[pa.Array, dict[str, pa.Array]]] = []
        self._bad: list[BadRow] = []

    def gather(self, items: Iterator[Item | BadRow], advice: Callable[[], str]) -> Opened:
        objects = self._objects(items)
        while some := list(itertools.islice(objects, _ROWS_PER_BLOCK)):
            lines, rows = zip(*some, strict=True)
            self._blocks.append((pa.array(lines, pa.int64()), {}))
            self._spread(rows, lines, "", 1)
        names = self._names() if self._blocks else [known_as[0] for known_as in self._wanted.required]
        if self._wanted.lacking(names):
            require_key(names, some[0][0] if some else None, self._file, self._wanted, advice())

        def read(_positions: Collection[int]) -> Iterator[Block | BadRow]:
            while self._blocks:
                lines, columns = self._blocks.pop(0)
                absent = pa.nulls(len(lines), pa.string())
                yield Block(lines, {position: columns.get(name, absent) for position, name in enumerate(names)})
            yield from self._bad

        kinds = (self._kinds.get(name, set()) for name in names)
        lists = {position: "list" for position, held in enumerate(kinds) if "list" in held and "nest" not in held}
        return Opened(Layout("json", names, types=lists, blank=not self._blocks), read)

    def _objects(self, items: Iterator[Item | BadRow]) -> Iterator[Item]:
        for item in items:
            if not isinstance(item, BadRow):
                line, value = item
                if type(value) is dict:
                    yield item
                if type(value) in (dict, _NOTHING):
                    continue
                text = self._json(value, line, 1)
                item = BadRow(line, f'a row must be an object such as {{"id": 1}}, not {quoted(text)}.', text)
            if not self._wanted.tolerant:
                raise self._file.error(item.line, item.reason)
            self._bad.append(item)

    def _names(self) -> list[str]:
        """A field that is null or an object stands for the fields that it has, or that it had in earlier files."""
        names: dict[str, None] = {}
        expected = {fold(name): name for name in self._wanted.expected}
        for name, kinds in self._kinds.items():
            inner = {f: one for f, one in expected.items() if f.startswith(f"{fold(name)}.")} if not kinds else {}
            if kinds - {"object"} or fold(name) in expected or not (kinds or inner):
                names[name] = None
            names |= dict.fromkeys(inner.values())
        return list(names)

    def _spread(self, rows: Sequence[Any], lines: Sequence[int], prefix: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._file.error(next((line for line, row in zip(lines, rows, strict=True) if row), None), TOO_DEEP)
        fields = dict.fromkeys(itertools.chain.from_iterable(rows))
        check_width(self._file, lines[0], len(fields))
        columns = self._blocks[-1][1]
        for field in fields:
            name = (prefix + field).encode(errors="replace").decode()
            values, held = [row.get(field) for row in rows], self._kinds.setdefault(name, set())
            check_width(self._file, lines[0], len(self._kinds))
            kinds = set(map(type, values)) - {_NOTHING}
            if dict in kinds:
                held.add("object")
                self._spread([one if type(one) is dict else {} for one in values], lines, f"{name}.", depth + 1)
                values = [None if type(one) is dict else one for one in values]
            if kinds := kinds - {dict}:
                if name in columns:
                    raise self._file.error(lines[0], f"from here on, two fields have the path {name!r}. Rename one.")
                held.add("scalar")
                columns[name] = self._texts(name, values, kinds, lines, depth)

    def _texts(self, name: str, values: list[Any], kinds: set[type], lines: Sequence[int], depth: int) -> pa.Array:
        if kinds == {bytes}:
            return marked(plain_numbers(pa.array(values, pa.string())))
        if kinds == {bool}:
            return pa.array(values, pa.bool_()).cast(pa.string())
        if kinds != {str}:
            values = [self._text(name, value, line, depth) for value, line in zip(values, lines, strict=True)]
        try:
            texts = pa.array(values, pa.string())
        except UnicodeEncodeError as error:
            problem = f"the field {name} has half of a surrogate pair, which is not text: {quoted(error.object)}."
            raise self._file.error(lines[values.index(error.object)], problem) from None
        return pc.utf8_trim_whitespace(texts) if kinds == {str} else texts

    def _text(self, name: str, value: Any, line: int, depth: int) -> str | None:
        if type(value) is list:
            flat = not any(type(item) in (list, dict) for item in value)
            self._kinds[name].add("list" if flat else "nest")
            value = [plain_number(item.decode()) if flat and type(item) is bytes else item for item in value]
        if value is None or type(value) is str:
            return value and value.strip()
        return (MARK if type(value) is bytes else "") + self._json(value, line, depth)

    def _json(self, value: Any, line: int, depth: int) -> str:
        """One spelling, however the file spaced or ordered it."""
        if type(value) in (list, dict) and depth >= MAX_DEPTH:
            raise self._file.error(line, TOO_DEEP)
        if type(value) is list:
            return f"[{','.join(self._json(item, line, depth + 1) for item in value)}]"
        if type(value) is dict:
            fields = (f"{_quote(name)}:{self._json(value[name], line, depth + 1)}" for name in sorted(value))
            return f"{{{','.join(fields)}}}"
        return plain_number(value.decode()) if type(value) is bytes else _quote(value)
