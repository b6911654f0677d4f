"""YAML as plain lists, mappings and text, with the line of each part. `NULL`, `no` and `007` stay text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import webencodings
import yaml

from knotary.errors import BadModelError
from knotary.settings import MODEL_FILE

MAX_BYTES = 2**20
MAX_DEPTH = 32
# Aliases can make a small file stand for a huge tree.
MAX_PARTS = 200_000
_MAX_MISTAKES_SHOWN = 10

Place = tuple[str | int, ...]


class Mistake(NamedTuple):
    place: Sequence[str | int]
    message: str


class YamlTree:
    def __init__(self, content: bytes, file: str = MODEL_FILE) -> None:
        self._file = file
        self._lines: dict[Place, int] = {(): 1}
        if len(content) > MAX_BYTES:
            raise BadModelError(f"{file} is larger than {MAX_BYTES:,} bytes.")
        try:
            text, _ = webencodings.decode(content, "utf-8", errors="strict")
            root = yaml.compose(text, yaml.BaseLoader)
        except UnicodeDecodeError as error:
            raise self._at(error.object.count(b"\n", 0, error.start) + 1, "this is not UTF-8. Save it so.") from None
        except yaml.reader.ReaderError as error:
            raise self._at(text.count("\n", 0, error.position) + 1, f"{error.reason}.") from None
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except RecursionError:
            raise self._at(1, f"it nests deeper than {MAX_DEPTH} levels.") from None
        self.value = None if root is None else self._plain(root, ())

    def error(self, mistakes: Iterable[Mistake]) -> BadModelError:
        found = sorted({(self._line_of(place), message) for place, message in mistakes})
        lines = [str(self._at(line, message)) for line, message in found[:_MAX_MISTAKES_SHOWN]]
        if len(found) > len(lines):
            lines.append(f"There are {len(found) - len(lines)} more mistakes.")
        return BadModelError("\n".join(lines))

    def _line_of(self, place: Sequence[str | int]) -> int:
        """The line of a place in the file. Parts of a place that a short form leaves out are passed over."""
        found: Place = ()
        for part in place:
            if (*found, part) in self._lines:
                found = (*found, part)
        return self._lines[found]

    def _at(self, line: int, message: str) -> BadModelError:
        return BadModelError(f"{self._file}, line {line}: {message}")

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> BadModelError:
        mark, start = error.problem_mark, error.context_mark
        message = f"this is not valid YAML: {error.problem}"
        if mark and start and start.line != mark.line:
            message += f" ({error.context} from line {start.line + 1})"
        advice = "Indent with spaces, and put 'single quotes' around text that holds any of , : * # \\ { ["
        return self._at(mark.line + 1 if mark else 1, f"{message}. {advice}")

    def _plain(self, node: yaml.Node, place: Place) -> object:
        if len(place) > MAX_DEPTH or len(self._lines) > MAX_PARTS:
            raise self._at(self._lines[place], f"it has over {MAX_DEPTH} levels or {MAX_PARTS:,} parts.")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.value or node.style else None
        if isinstance(node, yaml.SequenceNode):
            return [self._child(item, item, (*place, position)) for position, item in enumerate(node.value)]
        mapping = {}
        for key, value in self._pairs(node, depth=0):
            child = self._child(key, value, (*place, key.value))
            if child is not None:
                mapping[key.value] = child
            elif place[:1] == ("views",):  # There `Sale:` lists an entity, and an empty `where:` must not show all.
                mapping[key.value] = ""
        return mapping

    def _child(self, marker: yaml.Node, node: yaml.Node, place: Place) -> object:
        self._lines[place] = marker.start_mark.line + 1
        return self._plain(node, place)

    def _pairs(self, node: yaml.Node, depth: int) -> list[tuple[yaml.Node, yaml.Node]]:
        """A mapping's own pairs, after those that `<<: *anchor` brings."""
        if not isinstance(node, yaml.MappingNode) or depth > MAX_DEPTH:
            raise self._at(node.start_mark.line + 1, "`<<` takes one mapping.")
        pairs: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._at(key.start_mark.line + 1, "a key must be text.")
            if key.value in pairs:
                first = pairs[key.value][0].start_mark.line + 1
                raise self._at(key.start_mark.line + 1, f"{key.value!r} is already given on line {first}.")
            pairs[key.value] = (key, value)
        merged = self._pairs(pairs.pop("<<")[1], depth + 1) if "<<" in pairs else []
        return [pair for pair in merged if pair[0].value not in pairs] + list(pairs.values())
