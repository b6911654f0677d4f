"""toString, toInteger, toFloat and toBoolean. The engine's casts round, fail on bad text, and write 1.5 as 1.500000."""

from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.syntax.tree import Expression, literal

_NUMBER = literal(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_WHOLE = literal(r"[+-]?[0-9]+")
# The engine's casts refuse a + and leading zeros.
_PADDING, _UNPADDED = literal(r"^(?:\+|(-))?0*([0-9])"), literal(r"\1\2")
_TOO_PRECISE = literal("toString() can write six decimals. Round first, as in toString(round(x, 2)).")


def to_string(x: Expression) -> Expression | None:
    match x.type.kind:
        case "text" | "null":
            return x
        case "boolean":
            return form("lower(cast($x AS STRING))", x=x)
        case "timestamp":
            return form("regexp_replace(cast($x AS STRING), ' ', 'T')", x=x)
        case "float":
            text = form("cast($x AS STRING)", x=x)
            return form(
                r"CASE WHEN cast($text AS DOUBLE) <> $x THEN cast(error(CASE WHEN cast($text AS DOUBLE) <> $x THEN $why"
                r" END) AS STRING) ELSE regexp_replace($text, '([0-9])0*$', '\1') END",
                x=x,
                text=text,
                why=_TOO_PRECISE,
            )
        case "integer" | "date" | "interval" | "unknown":
            return form("cast($x AS STRING)", x=x)
    return None


def to_integer(x: Expression) -> Expression | None:
    match x.type.kind:
        case "integer" | "null":
            return form("cast($x AS INT64)", x=x)
        case "boolean":
            return form("CASE WHEN $x THEN 1 WHEN NOT $x THEN 0 END", x=x)
        case "float":
            return form("cast(sign($x) * floor(abs($x)) AS INT64)", x=x)
        case "text":
            whole, real = _read(x, _WHOLE, "INT64"), to_integer(_read(x, _NUMBER, "DOUBLE"))
            return real and form("cast(coalesce($whole, $real) AS INT64)", whole=whole, real=real)
    return None


def to_float(x: Expression) -> Expression | None:
    if x.type.kind == "text":
        return _read(x, _NUMBER, "DOUBLE")
    return form("cast($x AS DOUBLE)", x=x) if x.type.kind in ("integer", "float", "null", "unknown") else None


def to_boolean(x: Expression) -> Expression | None:
    match x.type.kind:
        case "boolean" | "null":
            return x
        case "integer":
            return form("$x <> 0", x=x)
        case "text":
            return form("CASE lower(trim($x)) WHEN 'true' THEN true WHEN 'false' THEN false END", x=x)
    return None


def _read(text: Expression, shape: Expression, to: str) -> Expression:
    return form(
        "cast(CASE WHEN trim($text) =~ $shape THEN regexp_replace(trim($text), $padding, $unpadded) END, $to)",
        text=text,
        shape=shape,
        padding=_PADDING,
        unpadded=_UNPADDED,
        to=literal(to),
    )
