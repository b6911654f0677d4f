"""`text`: Unicode in its composed form. It is the type of every property that is given no other."""

import unicodedata
from typing import ClassVar

from knotary.types.parsing.column import MAX_CELL_BYTES, Column, Conversion
from knotary.types.property_type import PropertyType


class Text(PropertyType):
    name = "text"
    examples: ClassVar = {"007": "007", "Ko\u0308ln": "Köln", 'a <"b">, & c': 'a <"b">, & c'}
    sql, engine, neo4j, arrow_alias = "varchar", "STRING", "string", "string"
    is_engine_key = True
    sql_results = r'VARCHAR|JSON|UUID|TIME|INTERVAL|"NULL"'

    def from_cells(self, column: Column) -> Conversion:
        text = f"nfc_normalize({column.cell})"
        if column.only_written:  # The CSV reader has refused NULs and long rows.
            return Conversion(text, "")
        # DuckDB's normalisation would cut the text at a NUL.
        sound = f"strlen({column.cell}) <= {MAX_CELL_BYTES} and not contains({column.cell}, chr(0))"
        complaint = f"which holds a NUL, or is longer than {MAX_CELL_BYTES // 2**20} MiB."
        return Conversion(f"case when {sound} then {text} end", complaint)

    def from_key(self, text: str) -> str:
        return unicodedata.normalize("NFC", text)
