"""The formats of tables and documents, and the extensions that stand for them."""

from pathlib import PurePosixPath
from typing import Literal

TableFormat = Literal["csv", "json", "jsonl", "xlsx", "parquet"]

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zip": "zip"}
TABLE_EXTENSIONS: dict[str, TableFormat] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv", ".txt", ".dat"], "csv"),
    ".json": "json",
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "xlsx"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
}
DOCUMENT_EXTENSIONS = {
    **{f".{name}": name for name in ("eml", "msg", "pdf", "pptx", "odt", "rtf", "ics")},
    **dict.fromkeys([".docx", ".docm", ".dotx"], "docx"),
    **dict.fromkeys([".mbox", ".mbx"], "mbox"),
    **dict.fromkeys([".txt", ".text"], "text"),
    **dict.fromkeys([".md", ".markdown"], "markdown"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
}


def extension_of(path: str) -> str:
    """A file's extension in lower case, from under that of a compression."""
    name = PurePosixPath(path.lower())
    return name.with_suffix("").suffix if name.suffix in COMPRESSIONS else name.suffix
