"""Makes an Expression of each of the grammar's rules for one. A method has its rule's name."""

from collections.abc import Callable
from typing import Any

from lark import Token, Transformer

from knotary.errors import BadQueryError, quoted
from knotary_graph.cypher.syntax.literals import read_float, read_integer, read_text
from knotary_graph.cypher.syntax.tree import AGGREGATES, Expression, Match, Path, literal, variable

Parts = list[Any]
_BITWISE = {"|": "bitwise_or", "&": "bitwise_and", "<<": "bitshift_left", ">>": "bitshift_right"}
_SIGNS = {"MINUS": "-", "LESS": "<"}


def constant(value: object) -> Callable[[Any, Parts], Any]:
    return lambda _, __: value


def _operator(op: str) -> Callable[[Any, Parts], Expression]:
    return lambda _, operands: Expression(op, tuple(operands))


def _sign(token: Token) -> str:
    return _SIGNS.get(token.type) or _BITWISE.get(token) or ("<>" if token == "!=" else str(token))


def _function(names: Parts, body: Expression) -> Expression:
    return Expression("LAMBDA", (body,), tuple(names))


class ExpressionRules(Transformer[Token, Any]):
    yes, no = constant(True), constant(False)
    true, false, null = constant(literal(True)), constant(literal(False)), constant(literal(None))
    disjunction, exclusive, conjunction, negated = map(_operator, ("OR", "XOR", "AND", "NOT"))
    member, index, is_null, is_not_null = map(_operator, ("IN", "INDEX", "IS NULL", "IS NOT NULL"))
    starts_with, ends_with, contains = map(_operator, ("starts_with", "ends_with", "contains"))
    regexp_full_match, factorial = map(_operator, ("regexp_full_match", "factorial"))

    def same(self, parts: Parts) -> Any:
        return str(parts[0]) if isinstance(parts[0], Token) else parts[0]

    def several(self, parts: Parts) -> tuple[Any, ...]:
        return tuple(parts)

    def quoted_name(self, parts: Parts) -> str:
        if parts[0] == "``":
            raise BadQueryError("A name in backticks cannot be empty.")
        return str(parts[0][1:-1].replace("``", "`"))

    def text(self, parts: Parts) -> str:
        return read_text(parts[0])

    def text_literal(self, parts: Parts) -> Expression:
        return literal(parts[0])

    def integer(self, parts: Parts) -> Expression:
        return literal(read_integer(parts[0]))

    def real(self, parts: Parts) -> Expression:
        return literal(read_float(parts[0]))

    def parameter(self, parts: Parts) -> Expression:
        return Expression("PARAMETER", (), parts[0][1:].strip("`"))

    def variable(self, parts: Parts) -> Expression:
        return variable(parts[0])

    def comparison(self, parts: Parts) -> Expression:
        pairs = [self.binary(parts[at : at + 3]) for at in range(0, len(parts) - 1, 2)]
        return pairs[0] if len(pairs) == 1 else Expression("AND", tuple(pairs))

    def binary(self, parts: Parts) -> Expression:
        return Expression(_sign(parts[1]), (parts[0], parts[2]))

    def negative(self, parts: Parts) -> Expression:
        operand = parts[1]
        return literal(-operand.value) if operand.op in ("INTEGER", "FLOAT") else Expression("negate", (operand,))

    def lookup(self, parts: Parts) -> Expression:
        return Expression("PROPERTY", (parts[0],), parts[1])

    def every_property(self, parts: Parts) -> Expression:
        return Expression("EVERY", (parts[0],))

    def has_label(self, parts: Parts) -> Expression:
        return Expression("HAS LABEL", (parts[0],), parts[1])

    def list_slice(self, parts: Parts) -> Expression:
        return Expression("list_slice", (parts[0], parts[1] or literal(1), parts[2] or literal(-1)))

    def list_literal(self, parts: Parts) -> Expression:
        return Expression("LIST", tuple(item or literal(None) for item in parts))

    def map(self, entries: Parts) -> Expression:
        if len({key.lower() for key, _ in entries}) < len(entries):
            raise BadQueryError("A map has one key twice. Keys ignore case.")
        return Expression("MAP", tuple(value for _, value in entries), tuple(key for key, _ in entries))

    def map_projection(self, parts: Parts) -> Expression:
        owner = variable(parts[0])
        entries = self.map([(key, value or self.lookup([owner, key])) for key, value in parts[1:]])
        return Expression("CASE", (Expression("IS NOT NULL", (owner,)), entries, literal(None)))

    def selected_property(self, parts: Parts) -> tuple[str, None]:
        return parts[0], None

    def selected_variable(self, parts: Parts) -> tuple[str, Expression]:
        return parts[0], variable(parts[0])

    def comprehension(self, parts: Parts) -> Expression:
        name, items, condition, result = parts
        for op, body in (("list_filter", condition), ("list_transform", result)):
            items = Expression(op, (items, _function([name], body))) if body else items
        return items  # type: ignore[no-any-return]

    def quantifier(self, parts: Parts) -> Expression:
        word, name, items, condition = parts
        return Expression(word.lower(), (items, _function([name], condition)))

    def function(self, parts: Parts) -> Expression:
        return _function(parts[:-2], parts[-1])

    def named_argument(self, parts: Parts) -> Expression:
        return Expression("NAMED", (parts[1],), parts[0])

    def call(self, parts: Parts) -> Expression:
        name, distinct, *arguments = parts
        if not (name.isascii() and name.isidentifier()):
            raise BadQueryError(f"There is no function {quoted(name)}.")
        if name.lower() == "reduce":
            raise BadQueryError("In place of reduce(), write list_sum(list) or list_reduce(list, (a, b) -> a + b).")
        if name.lower() == "size" and [one.op for one in arguments] == ["GATHERED"]:
            return Expression("COUNT", (), arguments[0].value)
        return Expression(name.lower(), tuple(arguments), distinct if name.lower() in AGGREGATES else None)

    def count_rows(self, parts: Parts) -> Expression:
        if parts[0].lower() != "count":
            raise BadQueryError(f"Only count takes a *, and {quoted(parts[0])} does not.")
        return Expression("count_star", (), False)

    def cast(self, parts: Parts) -> Expression:
        return Expression("cast", (parts[0], literal(parts[1]) if isinstance(parts[1], str) else parts[1]))

    def compound_type(self, parts: Parts) -> str:
        return f"{parts[0]}({', '.join(parts[1:])})"

    def list_type(self, parts: Parts) -> str:
        return f"{parts[0]}[{parts[1] or ''}]"

    def type_part(self, parts: Parts) -> str:
        return " ".join(parts)

    def case(self, parts: Parts) -> Expression:
        """`CASE x WHEN y` becomes `CASE WHEN x = y`. The engine's own lets a null y match every x."""
        subject, *branches, otherwise = parts
        args = [one for when, then in branches for one in (Expression("=", (subject, when)) if subject else when, then)]
        return Expression("CASE", (*args, otherwise or literal(None)))

    def subquery(self, parts: Parts) -> Expression:
        return Expression(parts[0].upper(), (), parts[1])

    def pattern_test(self, parts: Parts) -> Expression:
        return Expression("EXISTS", (), Match((Path(tuple(parts[::2]), tuple(parts[1::2])),)))

    def gathering(self, parts: Parts) -> Expression:
        """A pattern comprehension. Only its size can be had, so what it gathers is dropped."""
        return Expression("GATHERED", (), parts[0])
