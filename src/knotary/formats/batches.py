"""The format of a pushed batch, which the ledger and every build must agree on."""

import re

from knotary.formats.file import File
from knotary.model.formats import TableFormat

_START_BYTES = 2**16
_JSON_LINES = re.compile(rb"""(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?(?:\s|null)*+\{\s*["}]""")
_PARQUET = b"PAR1\x15"


def batch_format(batch: File) -> TableFormat:
    """What a batch's first bytes show it to be.

    Nothing else will do for as long as a ledger lasts: a producer may give any name, and the model may change.
    """
    start = next(iter(batch.pieces()), b"")[:_START_BYTES]
    if start.startswith(_PARQUET):
        return "parquet"
    # UTF-16 has NULs. Only the screen leaves a start that is all blank, and only of JSON Lines, which has no header.
    text = start.replace(b"\0", b"")
    return "jsonl" if _JSON_LINES.match(text) or not text.removeprefix(b"\xef\xbb\xbf").strip() else "csv"
