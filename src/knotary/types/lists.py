"""`list`: texts in order. A cell writes one as a JSON array."""

from typing import TYPE_CHECKING, ClassVar, Self

from knotary.types.parsing.column import MAX_CELL_BYTES, Column, Conversion
from knotary.types.property_type import PropertyType
from knotary.types.texts import Text

if TYPE_CHECKING:
    import pyarrow as pa


class List(PropertyType):
    name = "list"
    examples: ClassVar = {'["a;b", 1.10]': ["a;b", "1.10"], '[" <c> "]': ["<c>"]}
    sql, engine, neo4j = "varchar[]", "STRING[]", "string[]"
    item: ClassVar[PropertyType] = Text()

    @classmethod
    def holding_arrow(cls, arrow_type: "pa.DataType") -> Self | None:
        from pyarrow import types

        tests = (types.is_list, types.is_large_list, types.is_fixed_size_list)
        return cls() if any(test(arrow_type) for test in tests) and not types.is_nested(arrow_type.value_type) else None

    def from_cells(self, column: Column) -> Conversion:
        cell = column.cell
        flat = f"json_type({cell}) = 'ARRAY' and not list_has_any(json_type({cell}, '$[*]'), ['ARRAY', 'OBJECT'])"
        flat += rf" and not regexp_matches({cell}, '(^|[^\\])(\\\\)*\\u0000')"
        flat += f" and strlen({cell}) <= {MAX_CELL_BYTES}"
        # Numbers are put in quotes first: DuckDB would pass them through a double.
        texts = rf"""regexp_replace({cell}, '"((?:[^"\\]|\\.)*)"|(-?\d[-+.\deE]*)', '"\1\2"', 'g')"""
        items = f"list_transform(json_extract_string({texts}, '$[*]'), lambda item: nfc_normalize(trim(item)))"
        return Conversion(
            f"case when json_valid({cell}) then case when {flat} then {items} end end",
            'which is not a list such as ["a", "b"].'
            " To keep it as it is, make it text in `types`; an end splits text by `separator`.",
        )

    def from_key(self, text: str) -> object:
        raise ValueError("a list is never part of a key")

    def as_cell(self, value: str) -> str:
        return f"to_json({value}::varchar[])::varchar"

    def as_text(self, value: str) -> str:
        return f"to_json({value})::varchar"

    def for_neo4j(self, value: str) -> str:
        """Joins the items with the array delimiter that the export's arguments name."""
        return f"array_to_string({value}, chr(31))"

    def arrow(self) -> "pa.DataType":
        import pyarrow as pa

        return pa.list_(self.item.arrow())
