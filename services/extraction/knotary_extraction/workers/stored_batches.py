"""Batches on their way to a remote worker and back. They are tables in the store that no state names, so the builder
collects them."""

import hashlib
import importlib.metadata
import platform
from collections.abc import Sequence
from functools import cache

import pyarrow as pa

from knotary.errors import DamagedError
from knotary.pipeline.rules import fingerprint
from knotary.storage.state import table_name
from knotary.storage.store import Store
from knotary_extraction.formats.files import Raw
from knotary_extraction.parsing.document_rows import Copy

_COPIES = pa.schema(
    [
        ("record", pa.int64()),
        *((name, pa.string()) for name in ("source", "path", "sha256", "name", "format", "encoding")),
        ("content", pa.binary()),
        ("line", pa.int64()),
        *((name, pa.string()) for name in ("member", "problem")),
    ]
)
# Those whose release is not pinned, and could read a document differently.
_READERS = (
    *("knotary", "compressed-rtf", "cssselect2", "icalendar", "lxml", "olefile", "pypdfium2", "python-calamine"),
    *("python-docx", "python-pptx", "striprtf", "tinycss2", "tzdata", "webencodings"),
)


@cache
def readers_version() -> str:
    """A hash of the releases that read documents.

    Python counts too: it parses the mail, and knows which letters are capitals.
    """
    return fingerprint(platform.python_version(), [importlib.metadata.version(name) for name in _READERS])


def put_copies(store: Store, copies: Sequence[Copy]) -> str:
    columns = zip(*((*copy[:-1], *copy.raw) for copy in copies), strict=True)
    return put_table(store, pa.table(list(map(list, columns)), schema=_COPIES))


def get_copies(store: Store, sha256: str) -> list[Copy]:
    rows = zip(*get_table(store, sha256, _COPIES).to_pydict().values(), strict=True)
    return [Copy(record, source, path, copy, Raw(*raw)) for record, source, path, copy, *raw in rows]


def put_table(store: Store, table: pa.Table) -> str:
    import pyarrow.parquet as pq  # Slow to import, and one machine has no use for it.

    file = pa.BufferOutputStream()
    pq.write_table(table, file, compression="zstd", write_statistics=False)
    content = file.getvalue().to_pybytes()
    sha256 = hashlib.sha256(content).hexdigest()
    store.put(table_name(sha256), content)
    return sha256


def get_table(store: Store, sha256: str, schema: pa.Schema) -> pa.Table:
    import pyarrow.parquet as pq

    name = table_name(sha256)
    content = store.get(name)
    if hashlib.sha256(content).hexdigest() != sha256:
        raise DamagedError(f"{name} does not match its hash.")
    return pq.ParquetFile(pa.BufferReader(content)).read().cast(schema)
