"""The items of a JSON array or of JSON Lines, each with its line. A number stays its own digits, as bytes."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from knotary.errors import suggest
from knotary.formats.file import File
from knotary.formats.layout import ROW_TOO_LONG, BadRow
from knotary.formats.table_header import MAX_ROW_BYTES, Required, lacking
from knotary.formats.text import Text
from knotary.model.names import fold

MAX_DEPTH = 32
MAX_JSON_BYTES = 2 * 2**30
TOO_DEEP = f"it nests deeper than {MAX_DEPTH} levels."

Item = tuple[int, Any]
_SPACE = re.compile(r"[ \t\n]*")
# So many values of an object are enough to see whether they are rows.
_SAMPLE_VALUES = 20


@dataclass
class Outline:
    """Where a JSON object holds rows, by dotted path."""

    arrays: list[str] = field(default_factory=list)
    # The objects whose values are rows, each with the fields of those.
    keyed: dict[str, set[str]] = field(default_factory=dict)
    # The fields that hold no rows.
    others: list[str] = field(default_factory=list)


class _RepeatedFieldError(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        names = sorted(name for name, _ in pairs)
        twice = next(name for name, other in itertools.pairwise(names) if name == other)
        raise _RepeatedFieldError(f"an object has the field {twice!r} twice.")
    return fields


_DECODER = json.JSONDecoder(
    parse_int=str.encode, parse_float=str.encode, parse_constant=str.encode, object_pairs_hook=_object, strict=False
)


def line_items(content: Text, file: File) -> Iterator[Item | BadRow]:
    with content.open() as lines:
        for line, text in enumerate(iter(lambda: lines.readline(MAX_ROW_BYTES), ""), 1):
            if len(text) == MAX_ROW_BYTES:
                raise file.error(line, ROW_TOO_LONG)
            if not (text := text.strip().removeprefix("\ufeff")):
                continue
            try:
                yield line, _DECODER.decode(text)
            except json.JSONDecodeError as error:
                advice = f" If a value takes several lines, set {file.option('format: json')}." if line == 1 else ""
                yield BadRow(line, _not_json(error) + advice, text)
            except _RepeatedFieldError as error:
                yield BadRow(line, str(error), text)
            except RecursionError:
                raise file.error(line, TOO_DEEP) from None


def _not_json(error: json.JSONDecodeError) -> str:
    found = repr(error.doc[error.pos : error.pos + 20]) if error.pos < len(error.doc) else "its end"
    return f"this is not JSON: {error.msg.removesuffix(' at')} at {found}."


class Document:
    """Walks a JSON text, and holds only one item of it as Python values."""

    def __init__(self, content: Text, file: File, keyed_by: str | None = None, required: Required = ()) -> None:
        """With `keyed_by`, the rows are an object's values. So they are if only those have the `required` columns."""
        self._keyed_by, self._required = keyed_by, required
        if content.size > MAX_JSON_BYTES:
            raise file.error(
                None, f"JSON may have {MAX_JSON_BYTES // 2**30} GiB. Export it as JSON Lines, or in parts."
            )
        with content.open() as opened:
            self._text, self._file = opened.read(), file
        self._at = self._counted = 0
        self._line = 1

    def items(self, at: str | None) -> Iterator[Item]:
        """The items of the array at a path. Values that follow one another are all read, as in JSON Lines."""
        if not self._next():
            raise self._file.error(None, "it is empty. An export that failed may have left it so.")
        while self._next():
            yield from self._under(at.split(".") if at else [])

    def outline(self) -> Outline:
        """Where the text holds rows. It is empty unless the text is one object."""
        self._at = self._counted = 0
        self._line, outline = 1, Outline()
        if self._next() == "{":
            self._outline([], outline)
        return Outline() if self._next() else outline

    def _outline(self, path: list[str], outline: Outline) -> None:
        if fields := self._fields_of_rows():
            outline.keyed[".".join(path)] = fields
            for _ in self._fields():
                self._pass_value()
            return
        for name in self._fields():
            if self._next() == "{" and len(path) < MAX_DEPTH:
                self._outline([*path, name], outline)
            else:
                holds_rows = self._pass_value() - {type(None)} == {dict}
                (outline.arrays if holds_rows else outline.others).append(".".join([*path, name]))

    def _fields_of_rows(self) -> set[str]:
        """The fields of the next object's values, if those are objects that are alike enough to be rows."""
        rows = list(self._sample().values())
        if len(rows) < 2 or any(type(row) is not dict for row in rows):
            return set()
        # Tables whose rows are numbered alike have the same fields too, but those hold nothing but objects.
        if all(type(value) is dict for row in rows for value in row.values()):
            return set()
        first, *others = map(set, rows)
        alike = sum(2 * len(first & other) >= min(len(first), len(other)) > 0 for other in others)
        return first.union(*others) if 2 * alike > len(others) else set()

    def _values_have_the_key(self) -> bool:
        """Whether the next object lacks the required columns, and its values have them."""
        rows, heads = self._sample(), [[name.split(".")[0] for name in names] for names in self._required]
        keyed = (type(row) is dict and not lacking(heads, list(row)) for row in rows.values())
        return bool(rows and all(keyed) and lacking(heads, list(rows)))

    def _sample(self) -> dict[str, Any]:
        """Looks ahead at the first fields of an object, as far as one that is no object."""
        place, sample = (self._at, self._counted, self._line), {}
        for name in itertools.islice(self._fields(), _SAMPLE_VALUES):
            sample[name] = self._value() if self._next() == "{" else None
            if sample[name] is None:
                break
        self._at, self._counted, self._line = place
        return sample

    def _rows(self) -> Iterator[Item]:
        if self._next() == "[":
            yield from self._elements()
        elif self._next() == "{" and (self._keyed_by or (self._required and self._values_have_the_key())):
            for name in self._fields():
                line, row = self._item()
                if self._keyed_by and type(row) is dict:
                    if row.get(self._keyed_by, name) not in (name, name.encode(errors="replace")):
                        problem = f"the row {name!r} has another {self._keyed_by!r} of its own."
                        raise self._file.error(line, f"{problem} Change {self._file.option('keyed_by')}.")
                    row = {self._keyed_by: name} | row
                yield line, row
        else:
            yield self._item()

    def _under(self, path: Sequence[str]) -> Iterator[Item]:
        if not path:
            yield from self._rows()
            return
        line, names, found = self._line_now(), [], False
        for name in self._fields() if self._next() == "{" else ():
            names.append(name)
            steps = name.count(".") + 1
            if fold(name) == fold(".".join(path[:steps])):
                found = True
                yield from self._under(path[steps:])
            else:
                self._pass_value()
        if not found:
            problem = f"there is no field {path[0]!r} here, which {self._file.option('at')} names."
            raise self._file.error(line, problem + suggest(path[0], names))

    def _pass_value(self) -> set[type]:
        """Passes a value. If it is an array, it gives the kinds of its items."""
        if self._next() == "[":
            return {type(item) for _, item in self._elements()}
        self._value()
        return set()

    def _fields(self) -> Iterator[str]:
        """The names of an object's fields. The caller reads each one's value before it asks for the next."""
        for _ in self._members("}"):
            if self._next() != '"':
                raise self._fault("Expecting a name in double quotes")
            name = self._value()
            self._take(":")
            yield name

    def _elements(self) -> Iterator[Item]:
        return (self._item() for _ in self._members("]"))

    def _members(self, closing: str) -> Iterator[None]:
        self._at += 1
        while self._next() != closing:
            yield
            if self._next() != closing:
                self._take(",")
        self._at += 1

    def _item(self) -> Item:
        self._next()
        return self._line_now(), self._value()

    def _value(self) -> Any:
        try:
            value, self._at = _DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            raise self._file.error(error.lineno, _not_json(error)) from None
        except _RepeatedFieldError as error:
            raise self._file.error(self._line_now(), str(error)) from None
        except RecursionError:
            raise self._file.error(self._line_now(), TOO_DEEP) from None
        return value

    def _next(self) -> str:
        """Passes white space, and shows the character after it."""
        self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
        return self._text[self._at : self._at + 1]

    def _take(self, character: str) -> None:
        if self._next() != character:
            raise self._fault(f"Expecting {character!r}")
        self._at += 1

    def _fault(self, problem: str) -> Exception:
        return self._file.error(self._line_now(), _not_json(json.JSONDecodeError(problem, self._text, self._at)))

    def _line_now(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line
