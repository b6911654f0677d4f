"""Takes in the tables of other libraries, by Arrow's stream interface."""

import re
from typing import TYPE_CHECKING

from knotary.errors import BadRequestError

if TYPE_CHECKING:
    import pyarrow as pa


def arrow_stream(table: object) -> "pa.RecordBatchReader":
    """A table's batches, without the row numbers that pandas adds to a frame that has been filtered or sorted."""
    import pyarrow as pa

    if not hasattr(table, "__arrow_c_stream__"):
        raise BadRequestError(f"A {type(table).__name__} is not a table of pandas, Polars, DuckDB or Arrow.")
    stream = pa.RecordBatchReader.from_stream(table)
    kept = [at for at, name in enumerate(stream.schema.names) if not re.fullmatch(r"__index_level_\d+__", name)]
    schema = pa.schema([stream.schema.field(at) for at in kept])
    return pa.RecordBatchReader.from_batches(schema, (batch.select(kept) for batch in stream))
