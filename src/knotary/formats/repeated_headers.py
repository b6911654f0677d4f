"""Finds the header again among a table's rows, as where files were joined end to end."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from knotary.formats.file import File
from knotary.formats.layout import Block
from knotary.formats.table_header import header_spellings
from knotary.model.names import fold


def may_repeat_header(block: Block, header: Sequence[str]) -> list[int]:
    """The rows that look like the header. With one column, or only letters for names, they may well be data."""
    named = [position for position, name in enumerate(header) if name.strip()]
    if len(named) < 2 or all(len(name.strip()) < 2 for name in header):
        return []
    spellings = pa.array(sorted(header_spellings(tuple(header))), pa.string())
    # The second column first: the first may hold the byte-order mark of a file that was joined on.
    suspect = pc.is_in(block.columns[named[1]], spellings)
    for position in named[2:] if suspect.true_count else ():
        suspect = pc.and_(suspect, pc.is_in(block.columns[position], spellings))
    return list(pc.indices_nonzero(suspect).to_pylist())


def without_headers(block: Block, header: Sequence[str], file: File) -> Block:
    """Drops the rows that repeat the header. One that has its names in another order is an error."""
    if not (suspects := may_repeat_header(block, header)):
        return block
    names, repeats = list(map(fold, header)), []
    for number in suspects:
        cells = [fold(cell.removeprefix("\ufeff").strip('"')) for cell in block.row(number)]
        if cells == names:
            repeats.append(number)
        elif sorted(cells) == sorted(names):
            problem = "this is the header again, with its columns in another order. Split the file here."
            raise file.error(block.lines[number].as_py(), problem)
    return block.filter(pc.invert(pc.is_in(pa.arange(0, len(block.lines)), pa.array(repeats, pa.int64()))))
