"""Rewrites a call that the engine lacks to an exact equal that it has."""

import re

from knotary.errors import BadQueryError
from knotary.model.names import ENGINE_KEY
from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.forms import form, joined, unless_null
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.meaning.properties import property_names, property_of
from knotary_graph.cypher.spellings import conversions
from knotary_graph.cypher.syntax.tree import Expression, literal

# By name and number of arguments, which are $a, $b and $c.
_FORMS = {
    ("type", 1): "label($a)",
    ("labels", 1): "label($a)",
    ("head", 1): "$a[1]",
    ("last", 1): "$a[-1]",
    ("tail", 1): "$a[2:]",
    ("isempty", 1): "size($a) = 0",
    ("round", 1): "round($a, 0)",
    ("substring", 2): "substring($a, $b, 1000000000)",
    ("char_length", 1): "size($a)",
    ("character_length", 1): "size($a)",
    ("startnode", 1): "start_node($a)",
    ("endnode", 1): "end_node($a)",
    ("relationships", 1): "rels($a)",
    ("list_contains", 2): "$b IN $a",
    ("rand", 0): "random()",
    ("date", 0): "current_date()",
    ("datetime", 0): "cast(current_timestamp() AS TIMESTAMP)",
}
_CONVERSIONS = {
    "tostring": conversions.to_string,
    "tointeger": conversions.to_integer,
    "tofloat": conversions.to_float,
    "toboolean": conversions.to_boolean,
}
_UNITS = ("years", "months", "days", "hours", "minutes", "seconds")
# Unicode sets this code point aside for a program's own use, so no text should hold it.
_CUT = "\uffff"


def respelled(call: Expression, context: Context) -> Expression | None:
    """None if the call is to stay as it is."""
    if cypher := _FORMS.get((call.op, len(call.args))):
        if call.op == "head" and call.args[0].op == "label":
            return call.args[0]
        return form(cypher, **dict(zip("abc", call.args, strict=False)))
    if call.op in _CONVERSIONS and len(call.args) == 1:
        return _CONVERSIONS[call.op](call.args[0])
    return _of_elements(call, context) or _of_lists_and_text(call, context) or _of_dates(call)


def has_label(element: Expression, labels: frozenset[str]) -> Expression:
    tests = [form("label($it) = $label", it=element, label=literal(label)) for label in sorted(labels)]
    return joined("OR", tests)


def _of_elements(call: Expression, context: Context) -> Expression | None:
    match call.op, call.args:
        case "HAS LABEL", [element]:
            if element.type.kind not in ("node", "edge"):
                raise BadQueryError("Only a node or an edge has a label.")
            return has_label(element, context.catalog.labels(element.type.kind, call.value))
        case "INDEX", [Expression("label") as label, Expression("INTEGER", value=0)]:
            return label
        case "IN", [name, Expression("label") as label]:
            return make("=", name, label)
        case "INDEX", [owner, Expression("TEXT", value=name)]:
            return property_of(owner, name, context.catalog)
        case "properties", [owner]:
            names = tuple(name for name in property_names(owner.type, context.catalog) if name != ENGINE_KEY)
            return unless_null(
                [owner], make("MAP", *(property_of(owner, n, context.catalog) for n in names), value=names)
            )
        case "exists", [tested]:
            return tested if tested.op == "EXISTS" else make("IS NOT NULL", tested)
        case "size", [Expression("EXISTS", value=pattern)]:
            return make("COUNT", value=pattern)
    return None


def _of_lists_and_text(call: Expression, context: Context) -> Expression | None:
    match call.op, call.args, [one.type.kind for one in call.args]:
        case "length", [measured], ["text" | "list"]:
            return make("size", measured)
        case "+", [items, item], ["list", kind] if kind not in ("list", "null", "unknown"):
            return make("+", items, make("LIST", item))
        case "+", [item, items], [kind, "list"] if kind not in ("list", "null", "unknown"):
            return make("+", make("LIST", item), items)
        case "+", operands, ["text", "integer" | "float"] | ["integer" | "float", "text"]:
            return make("+", *(conversions.to_string(one) or one for one in operands))
        case "split", [text, Expression("TEXT", value="")], _:
            return form("string_split($text, '')", text=text)
        case "split", [text, separator], _:
            # The engine's own string_split drops empty pieces.
            cut = _replaced(form("coalesce($text, '')", text=text), separator, literal(_CUT), context)
            pieces = literal(f"([^{_CUT}]*){_CUT}")
            found = form(
                "regexp_extract_all(concat($cut, $end), $pieces, 1)", cut=cut, end=literal(_CUT), pieces=pieces
            )
            return unless_null([text, separator], found)
        case "replace", [text, old, new], _:
            return _replaced(text, old, new, context)
    return None


def _replaced(text: Expression, old: Expression, new: Expression, context: Context) -> Expression:
    if "replace" in context.catalog.functions:
        return make("replace", text, old, new)
    if old.op != "TEXT" or new.op != "TEXT" or not old.value or "\\" in new.value:
        raise BadQueryError("On Kuzu, split() and replace() take plain text in quotes. Or write regexp_replace().")
    pattern = literal(re.sub(r"[\0-\x7f]", lambda sign: f"\\x{ord(sign[0]):02x}", old.value))
    return form("regexp_replace($text, $pattern, $new, 'g')", text=text, pattern=pattern, new=new)


def _of_dates(call: Expression) -> Expression | None:
    match call.op, call.args, [one.type.kind for one in call.args]:
        case "date", [moment], ["date" | "timestamp"]:
            return moment if moment.type.kind == "date" else form("cast($moment AS DATE)", moment=moment)
        case "datetime" | "localdatetime", [moment], ["text" | "date" | "timestamp"]:
            return form("cast($moment AS TIMESTAMP)", moment=moment)
        case "date", [Expression("MAP", args, keys)], _ if "year" in keys and {*keys} <= {"year", "month", "day"}:
            parts = dict(zip(keys, args, strict=True))
            return make("make_date", *(parts.get(key, literal(1)) for key in ("year", "month", "day")))
        case "duration", [Expression("MAP", args, keys)], _:
            if not keys or {*keys} - {*_UNITS} or any(one.type.kind != "integer" for one in args):
                raise BadQueryError(f"duration() takes whole numbers of {', '.join(_UNITS)}.")
            total, *others = (make(f"to_{unit}", amount) for unit, amount in zip(keys, args, strict=True))
            for other in others:
                total = make("+", total, other)
            return total
    return None
