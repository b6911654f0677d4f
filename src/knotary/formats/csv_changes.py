"""Finds the stretches of whole rows that two versions of a CSV text share, without splitting them into cells."""

import mmap
import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, NamedTuple

_STEP_BYTES = 2**20
_FIRST_STEP_BYTES = 2**12
# Past this share of unlike rows, comparing costs more than it saves. Rows after the last shared one do not count.
MAX_UNLIKE_SHARE = 0.1
# While it looks for a row that both have, it remembers so many of the first rows, and then one in so many.
_ROWS_REMEMBERED = 256
_LONE_RETURN = re.compile(rb"\r(?!\n)")


class RowEnds:
    """Tells where rows end, since a line break inside quotes ends none. A row with broken quoting has no end."""

    def __init__(self, delimiter: str, quote: str, comment: str | None) -> None:
        self._quote = quote.encode()
        mark, between = re.escape(self._quote), re.escape(delimiter.encode())
        row = rb"[^\n]*+"
        if quote:
            padding = b"" if delimiter == " " else b" *+"
            quoted = rb"%b%b[^%b]*+(?:%b%b[^%b]*+)*+%b%b" % (padding, mark, mark, mark, mark, mark, mark, padding)
            cell = rb"(?:%b|(?!%b%b)[^%b\r\n]*+)" % (quoted, padding, mark, between)
            remark = re.escape(comment.encode()) + row if comment else b"(?!)"
            row = rb"%b|[^%b\n]*+|%b(?:%b%b)*+\r?" % (remark, mark, cell, between, cell)
        self.one, self._many = re.compile(rb"(?:%b)\n" % row).match, re.compile(rb"(?:(?:%b)\n)*+" % row).match

    def whole(self, text: bytes) -> int:
        """How many bytes of a text, from the start of a row, are whole rows."""
        if self._quote and self._quote in text and (rows := self._many(text)):
            return rows.end()
        return text.rfind(b"\n") + 1


@dataclass
class Version:
    """A text, the part of it that is compared, and where each shared stretch starts in it."""

    text: mmap.mmap
    start: int
    end: int
    # The text may go on past this, with the rows that a later version has added.
    size: int
    starts: "array[int]" = field(default_factory=lambda: array("q"))

    def has_lone_return(self) -> bool:
        """Whether some line ends with a carriage return alone. Lines are counted by their line feeds."""
        found = self.text.find(b"\r") >= 0 and _LONE_RETURN.search(self.text)
        self.release()
        return bool(found)

    def release(self) -> None:
        """Lets go of the pages that have been read, which would count as memory in use."""
        self.text.madvise(mmap.MADV_DONTNEED)


class Unshared(NamedTuple):
    """Line numbers in a whole version."""

    # By its number in the rest: each line that is in no shared stretch.
    lines: "array[int]"
    # The first line of each shared stretch.
    stretches: "array[int]"


class SharedRows:
    """Stretches that are in the same order in both versions. A row that was moved past others is in none."""

    def __init__(self, earlier: Version, later: Version, ends: RowEnds) -> None:
        self.earlier, self.later, self._ends = earlier, later, ends
        # The bytes and the lines of each stretch.
        self.sizes, self.heights = array("q"), array("q")
        self._unlike_bytes_left = MAX_UNLIKE_SHARE * earlier.size

    def find(self, left_out: Iterable[int]) -> bool:
        """Finds them, less the earlier version's rows that hold some bytes. Says whether the versions are alike."""
        earlier, later = self.earlier, self.later
        if earlier.has_lone_return() or later.has_lone_return():
            return False
        old, new = earlier.start, later.start
        for stop in sorted({earlier.end, *(at for at in left_out if at < earlier.end)}):
            earlier.release()
            later.release()
            while old <= stop:
                size = self._take_same(old, new, min(stop - old, later.end - new))
                old, new = old + size, new + size
                if not (row := self._ends.one(earlier.text, old, earlier.end)):
                    return True
                if not (meeting := self._next_meeting(old if size and row.end() <= stop else row.end(), new)):
                    return self._unlike_bytes_left > 0
                old, new = meeting
        return True

    def unshared(self, version: Version, out: IO[bytes]) -> Unshared:
        """Writes the rest of a version to a file."""
        rest, at, line, text = Unshared(array("q", [0]), array("q")), 0, 1, version.text
        starts = [*version.starts, version.size]
        for start, size, height in zip(starts, [*self.sizes, 0], [*self.heights, 0], strict=True):
            top = line
            for first in range(at, start, _STEP_BYTES):
                out.write(piece := text[first : min(first + _STEP_BYTES, start)])
                line += piece.count(b"\n")
            rest.lines.extend(range(top, line))
            rest.stretches.append(line)
            at, line = start + size, line + height
        rest.lines.append(rest.stretches.pop())  # The last line may lack its line break.
        version.release()
        return rest

    def _take_same(self, old: int, new: int, most: int) -> int:
        """Notes the equal rows from two places on, within so many bytes. Returns their size."""
        size, height, step = 0, 0, _FIRST_STEP_BYTES
        while (length := min(step, most - size)) > 0:
            before = self.earlier.text[old + size : old + size + length]
            after = self.later.text[new + size : new + size + length]
            same = before if before == after else before[: _equal_bytes(before, after)]
            whole = self._ends.whole(same)
            size, height = size + whole, height + same.count(b"\n", 0, whole)
            # A step grows until it holds a whole row, however long that is.
            if len(same) < step or (not whole and step > 16 * _STEP_BYTES):
                break
            step = 2 * step if step < _STEP_BYTES or not whole else step
        if size:
            self.earlier.starts.append(old)
            self.later.starts.append(new)
            self.sizes.append(size)
            self.heights.append(height)
        return size

    def _next_meeting(self, old: int, new: int) -> tuple[int, int] | None:
        """Where a row that both have next starts in each, from two places on."""
        earlier, later, row_at = self.earlier, self.later, self._ends.one
        in_old, in_new, passed = dict[bytes, int](), dict[bytes, int](), 0
        while self._unlike_bytes_left > 0:
            before, after = row_at(earlier.text, old, earlier.end), row_at(later.text, new, later.end)
            if not (before and after):
                return None
            was, now = before[0], after[0]
            if passed < _ROWS_REMEMBERED or not passed % _ROWS_REMEMBERED:
                in_old.setdefault(was, old)
                in_new.setdefault(now, new)
            if was in in_new:
                return old, in_new[was]
            if now in in_old:
                return in_old[now], new
            old, new, passed = old + len(was), new + len(now), passed + 1
            self._unlike_bytes_left -= len(was)
        return None


def _equal_bytes(one: bytes, other: bytes) -> int:
    """How many bytes two unequal texts of one length start alike with."""
    low, high = 0, len(one)
    while high - low > 1:
        middle = (low + high) // 2
        if one[low:middle] == other[low:middle]:
            low = middle
        else:
            high = middle
    return low


def line_starts(text: mmap.mmap, lines: Iterable[int]) -> Iterator[int]:
    """The first byte of each of some lines, which are in order."""
    at, line = 0, 1
    for wanted in lines:
        while line < wanted and (piece := text[at : at + 4 * _FIRST_STEP_BYTES]):
            if (breaks := piece.count(b"\n")) < wanted - line:
                at, line = at + len(piece), line + breaks
            else:
                at, line = at + len(piece) - len(piece.split(b"\n", wanted - line)[-1]), wanted
        yield at
