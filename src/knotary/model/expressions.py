"""The expressions of `compute` and `where`: DuckDB's syntax, held to what depends on the row alone."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

from knotary.errors import suggest
from knotary.model.names import fold, property_name, value_column

# A list of what is allowed, so that a function which DuckDB gains later cannot read the clock or a file.
_FUNCTIONS = frozenset(
    """
    + - * / // % ** ^ & | << >> ~ || ~~ !~~ ~~* !~~* ~~~ !~ ^@ ->> @> <@ &&
    abs acos asin atan atan2 cbrt ceil ceiling cos degrees exp floor gcd greatest lcm least ln log log10 log2 mod pi pow
    power radians round round_even sign sin sqrt tan trunc xor if ifnull nullif coalesce
    ascii base64 char_length chr concat concat_ws contains decode encode ends_with format from_base64 from_hex hex
    ilike_escape instr lcase left len length like_escape lower lpad ltrim md5 nfc_normalize not_ilike_escape
    not_like_escape ord overlay position prefix printf replace reverse right rpad rtrim sha1 sha256 split split_part
    starts_with str_split str_split_regex string_split string_split_regex string_to_array strip_accents strlen strpos
    substr substring suffix to_base to_base64 to_hex translate trim ucase unhex unicode upper url_decode url_encode
    parse_dirname parse_dirpath parse_filename parse_path
    regexp_escape regexp_extract regexp_extract_all regexp_full_match regexp_matches regexp_replace
    regexp_split_to_array
    century date_add date_diff date_part date_sub date_trunc datediff datepart datesub datetrunc day dayname dayofmonth
    dayofweek dayofyear days_in_month decade epoch epoch_ms epoch_us hour isodow isoyear last_day make_date make_time
    make_timestamp make_timestamp_ms microsecond millisecond minute month monthname quarter second strftime strptime
    time_bucket timezone to_days to_hours to_microseconds to_milliseconds to_minutes to_months to_quarters to_seconds
    to_timestamp to_weeks to_years try_strptime week weekday weekofyear year yearweek
    array_contains array_length array_to_string list_append list_apply list_concat list_contains
    list_extract list_filter list_first list_has list_has_all list_has_any list_last list_max list_min list_position
    list_prepend list_reduce list_reverse list_slice list_sort list_sum list_transform list_value
    json_array_length json_contains json_exists json_extract json_extract_string json_keys json_type json_valid
    json_value to_json
    """.split()  # noqa: SIM905
)
_CLASSES = frozenset(
    ["BETWEEN", "CASE", "CAST", "COLLATE", "COMPARISON", "CONJUNCTION", "CONSTANT", "FUNCTION", "OPERATOR", "TYPE"]
)
_KEYWORDS = ("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "current_user")
_PURE = "An expression must give the same result in every build."
MAX_CHARACTERS = 100_000


class Expression(NamedTuple):
    # Over the columns that hold properties.
    sql: str
    properties: tuple[str, ...]


@lru_cache(maxsize=1024)
def parse_expression(text: str) -> Expression:
    """Checks an expression, and points its names at columns.

    Raises ValueError with a sentence for the model's author.
    """
    import duckdb  # Slow to import, and most models have no expression.

    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"an expression may have {MAX_CHARACTERS:,} characters.")
    with duckdb.connect(config={"enable_external_access": False, "threads": 1}) as db:

        def call(function: str, argument: str) -> str:
            return str(db.execute(f"select {function}(?::varchar)", [argument]).fetchall()[0][0])

        try:
            tree, bare = (json.loads(call("json_serialize_sql", f"select {one}")) for one in (text, "1"))
            if tree["error"]:
                raise ValueError(f"this is not an expression: {tree['error_message']}.")
            node, properties = _only_expression(tree, bare), dict[str, str]()
            _bind(node, frozenset(), properties)
            sql = call("json_deserialize_sql", json.dumps(tree)).removeprefix("SELECT ")
        except (duckdb.Error, RecursionError) as error:
            raise ValueError(f"this is not an expression: {str(error).splitlines()[0]}") from None
    return Expression(f"({sql})", tuple(properties.values()))


def _only_expression(tree: Any, bare: Any) -> Any:
    def clauses(statements: Any) -> list[Any]:
        return [
            {**one["node"], "select_list": len(one["node"].get("select_list", ())), "from_table": kind}
            for one in statements
            for kind in [one["node"].get("from_table", {}).get("type")]
        ]

    if clauses(tree["statements"]) == clauses(bare["statements"]):
        [node] = tree["statements"][0]["node"]["select_list"]
        if not node["alias"]:
            return node
    raise ValueError('this must be one expression. Put "double quotes" around a property whose name has a space.')


def _bind(node: Any, parameters: frozenset[str], properties: dict[str, str]) -> None:
    """Checks each part, and points each name that is not a lambda's parameter at its property's column."""
    kind = node.get("class") if isinstance(node, dict) else None
    if kind == "COLUMN_REF":
        name = property_name(".".join(node["column_names"]))
        if name.lower() in _KEYWORDS:
            raise ValueError(f"{name} is not allowed. {_PURE}")
        if name.lower() not in parameters:
            properties.setdefault(fold(name), name)
            node["column_names"] = [value_column(name)]
        return
    if kind == "LAMBDA" and node["syntax_type"] == "LAMBDA_KEYWORD":
        declared = [one["expression"] for one in node["lhs"].get("arguments", ())] or [node["lhs"]]
        _bind(node["expr"], parameters | {one["column_names"][0].lower() for one in declared}, properties)
        return
    if kind == "LAMBDA":
        raise ValueError("write a lambda as `lambda x: ...`, and a JSON path with json_extract_string.")
    if kind and kind not in _CLASSES:
        raise ValueError(f"a {kind.lower().replace('_', ' ')} is not allowed: an expression sees only its own row.")
    if kind == "FUNCTION":
        name = node["function_name"].lower()
        if name not in _FUNCTIONS:
            nearest = suggest(name, sorted(_FUNCTIONS))
            raise ValueError(f"{name}() is not allowed. {_PURE}{nearest if 'Did you mean' in nearest else ''}")
        if node["catalog"] or node["schema"] not in ("", "main"):
            raise ValueError(f"write {name}(x), not x.{name}().")
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        _bind(child, parameters, properties)
