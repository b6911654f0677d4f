"""JSON objects as columns. A nested field is a column named by its dotted path, and an array of scalars is a list."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from knotary.errors import quoted
from knotary.formats.file import File
from knotary.formats.json_items import MAX_DEPTH, TOO_DEEP, Item
from knotary.formats.layout import BadRow, Layout, Wanted, check_width, require_key
from knotary.formats.native import plain_number
from knotary.model.names import fold
from knotary.types.parsing.column import MARK

_ROWS_PER_BLOCK = 10_000
_NOTHING = type(None)
_quote = json.JSONEncoder(ensure_ascii=False).encode


class JsonCells(NamedTuple):
    """One column's cells in some rows. Unless all are numbers (as bytes), booleans or texts, all are made text."""

    values: list[Any]
    # bytes, bool or str; None if they were of several kinds.
    kind: type | None


class JsonColumns:
    """Spreads rows into columns. Any row may bring a new field, so the layout is known only once all are read."""

    def __init__(self, file: File, wanted: Wanted) -> None:
        self._file, self._wanted = file, wanted
        # The kinds of value that each field has held.
        self._kinds: dict[str, set[str]] = {}
        self._block: dict[str, JsonCells] = {}
        self._blank = True
        self.bad: list[BadRow] = []

    def blocks(self, items: Iterable[Item | BadRow]) -> Iterator[tuple[Sequence[int], dict[str, JsonCells]]]:
        """Some rows at a time: their lines, and the columns that they have."""
        objects = self._objects(items)
        while some := list(itertools.islice(objects, _ROWS_PER_BLOCK)):
            lines, rows = zip(*some, strict=True)
            self._block, self._blank = {}, False
            self._spread(rows, lines, "", 1)
            yield lines, self._block

    def layout(self, advice: Callable[[], str] = str) -> Layout:
        """The columns of all the blocks. If they lack the key, the error ends with the advice."""
        names = [known_as[0] for known_as in self._wanted.required] if self._blank else self._names()
        if self._wanted.lacking(names):
            require_key(names, None, self._file, self._wanted, advice())
        kinds = (self._kinds.get(name, set()) for name in names)
        lists = {position: "list" for position, held in enumerate(kinds) if "list" in held and "nest" not in held}
        return Layout("json", names, types=lists, blank=self._blank)

    def _objects(self, items: Iterable[Item | BadRow]) -> Iterator[Item]:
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
            self.bad.append(item)

    def _names(self) -> list[str]:
        """The columns. A null or an object stands for the fields that it has, or that it had in earlier files."""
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
                if name in self._block:
                    raise self._file.error(lines[0], f"from here on, two fields have the path {name!r}. Rename one.")
                held.add("scalar")
                self._block[name] = self._cells(name, values, kinds, lines, depth)

    def _cells(self, name: str, values: list[Any], kinds: set[type], lines: Sequence[int], depth: int) -> JsonCells:
        if kinds in ({bytes}, {bool}):
            return JsonCells(values, *kinds)
        if kinds != {str}:
            values = [self._text(name, value, line, depth) for value, line in zip(values, lines, strict=True)]
        try:
            for text in itertools.filterfalse(str.isascii, filter(None, values)):
                text.encode()
        except UnicodeEncodeError as error:
            problem = f"the field {name} has half of a surrogate pair, which is not text: {quoted(error.object)}."
            raise self._file.error(lines[values.index(error.object)], problem) from None
        return JsonCells(values, str if kinds == {str} else None)

    def _text(self, name: str, value: Any, line: int, depth: int) -> str | None:
        if type(value) is list:
            flat = not any(type(item) in (list, dict) for item in value)
            self._kinds[name].add("list" if flat else "nest")
            value = [plain_number(item.decode()) if flat and type(item) is bytes else item for item in value]
        if value is None or type(value) is str:
            return value and value.strip()
        return (MARK if type(value) is bytes else "") + self._json(value, line, depth)

    def _json(self, value: Any, line: int, depth: int) -> str:
        """A value as JSON in one spelling, however the file spaced or ordered it."""
        if type(value) in (list, dict) and depth >= MAX_DEPTH:
            raise self._file.error(line, TOO_DEEP)
        if type(value) is list:
            return f"[{','.join(self._json(item, line, depth + 1) for item in value)}]"
        if type(value) is dict:
            fields = (f"{_quote(name)}:{self._json(value[name], line, depth + 1)}" for name in sorted(value))
            return f"{{{','.join(fields)}}}"
        return plain_number(value.decode()) if type(value) is bytes else _quote(value)
