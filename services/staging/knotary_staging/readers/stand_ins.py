"""What stands in for the values that databases have and the graph lacks, such as an infinite date."""

import mmap
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from knotary.errors import listed

_LARGEST = repr(sys.float_info.max)
# An infinite value becomes the furthest that there is, so that comparisons keep their answers.
_STAND_INS: dict[str, dict[str, str | None]] = {
    "date": {"infinity": "9999-12-31", "-infinity": "0001-01-01", "0000-00-00": None},
    "timestamp": {
        "infinity": "9999-12-31 23:59:59.999999Z",
        "-infinity": "0001-01-01 00:00:00Z",
        "0000-00-00 00:00:00": None,
        "0000-00-00 00:00:00Z": None,
    },
    "float": {"Infinity": _LARGEST, "-Infinity": f"-{_LARGEST}", "NaN": None},
    "decimal": {"NaN": None},
}
# Rows without one of these need no second look.
_SIGNS = (b"nfinity", b"NaN", b"0000-00-00")


class StandIns:
    """Counts such values in some stored rows, and replaces them. Those that the source lists as `nulls` are left."""

    def __init__(
        self, path: Path, types: Sequence[str], nulls: Collection[str], rows: Iterable[pa.RecordBatch]
    ) -> None:
        self._by_column = [_STAND_INS.get(kind.partition("(")[0], {}) for kind in types]
        self._counts = Counter[tuple[int, str]]()
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if not (any(self._by_column) and any(content.find(sign) >= 0 for sign in _SIGNS)):
                return
        for batch in rows:
            for position, stand_ins in enumerate(self._by_column):
                for text in stand_ins.keys() - set(nulls):
                    if count := pc.equal(batch.column(position), text).true_count:
                        self._counts[position, text] += count

    def replaced(self, columns: Sequence[pa.Array]) -> list[pa.Array]:
        columns = list(columns)
        for position, text in self._counts:
            stand_in = pa.scalar(self._by_column[position][text], pa.string())
            columns[position] = pc.if_else(pc.equal(columns[position], text), stand_in, columns[position])
        return columns

    def note(self, names: Sequence[str]) -> str:
        changes = [
            f"{text} in {names[position]} as {self._by_column[position][text] or 'null'} ({count:,})"
            for (position, text), count in sorted(self._counts.items())
        ]
        return f"values that no property can hold were read thus: {listed(changes)}." if changes else ""
