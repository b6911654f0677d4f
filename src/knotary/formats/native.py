"""Numbers and times that a file holds as such, and not as text that someone wrote.

They become text in one spelling, after a space. No other cell starts with one, as cells are trimmed. So the conversions
know not to read 1.234 from a workbook as a thousand, whatever the cells around it or the source's options say.
"""

from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING

from knotary.types.parsing.column import MARK

if TYPE_CHECKING:
    import pyarrow as pa

# Beyond every double; spelling out more could fill the memory.
_MAX_EXPONENT = 400


def marked(texts: "pa.Array") -> "pa.Array":
    import pyarrow.compute as pc

    return pc.binary_join_element_wise(MARK, texts, "")


def plain_number(text: str) -> str:
    """The same number with no exponent, and no zero at the end of its fraction."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    if not number.is_finite():
        return str(number)
    if abs(number.adjusted()) > _MAX_EXPONENT:
        return text
    digits = f"{number:f}" if number else "0"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def plain_numbers(texts: "pa.Array") -> "pa.Array":
    """As `plain_number`, for a column."""
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = pc.replace_substring_regex(texts, r"^(-?\d+)(?:(\.\d*[1-9])0+|\.0+)$", r"\1\2")
    odd = pc.fill_null(pc.match_substring_regex(texts, r"[^-.\d]|^-0$"), False)
    if not odd.true_count:
        return texts
    return pc.replace_with_mask(texts, odd, pa.array(map(plain_number, texts.filter(odd).to_pylist()), pa.string()))
