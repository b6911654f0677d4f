"""Writes a tree as the text that the engine runs. No character of the user's text reaches it except through here."""

from collections.abc import Iterable

from knotary_graph.cypher.syntax.tree import (
    ARITHMETIC,
    COMPARISONS,
    Arm,
    Edge,
    Expression,
    Match,
    Node,
    Path,
    Projection,
    Query,
    Unwind,
    Walk,
)
from knotary_graph.cypher.syntax.value_types import engine_name

# Before a parameter's name, which may be one of the engine's keywords.
PARAMETER_PREFIX = "given_"
_INFIX = ARITHMETIC | COMPARISONS | {"AND", "OR", "XOR"}
_NEEDS_BRACKETS = _INFIX | {"NOT", "IS NULL", "IS NOT NULL"}
_CHAINS = ({"+", "-"}, {"*", "/", "%"})


def written(query: Query) -> str:
    return (" UNION ALL " if query.keeps_repeats else " UNION ").join(map(_arm, query.arms))


def engine_parameter(name: str) -> str:
    return PARAMETER_PREFIX + (name if name.isascii() and name.replace("_", "").isalnum() else name.encode().hex())


def _arm(arm: Arm) -> str:
    clauses = []
    for at, clause in enumerate(arm, 1):
        if isinstance(clause, Match):
            clauses.append(_match(clause))
        elif isinstance(clause, Unwind):
            clauses.append(f"UNWIND {_expression(clause.items)} AS {_name(clause.name)}")
        else:
            clauses.append(f"{'RETURN' if at == len(arm) else 'WITH'} {_projection(clause)}")
    return " ".join(clauses)


def _projection(clause: Projection) -> str:
    items = [_expression(item.expression) + (f" AS {_name(item.alias)}" if item.alias else "") for item in clause.items]
    text = "DISTINCT " * clause.distinct + ", ".join(["*"] * clause.star + items)
    if clause.order:
        text += " ORDER BY " + ", ".join(_expression(sort.key) + " DESC" * sort.descending for sort in clause.order)
    for word, count in (("SKIP", clause.skip), ("LIMIT", clause.limit)):
        text += f" {word} {_expression(count)}" if count else ""
    return text + _where(clause.where)


def _where(conditions: tuple[Expression, ...]) -> str:
    return f" WHERE {' AND '.join(map(_operand, conditions))}" if conditions else ""


def _match(match: Match) -> str:
    return f"{'OPTIONAL ' * match.optional}MATCH {', '.join(map(_path, match.paths))}{_where(match.where)}"


def _path(path: Path) -> str:
    steps = "".join(_edge(edge) + _node(node) for edge, node in zip(path.edges, path.nodes[1:], strict=True))
    return (f"{_name(path.variable.value)} = " if path.variable.value else "") + _node(path.nodes[0]) + steps


def _node(node: Node) -> str:
    return f"({_name(node.variable.value)}{''.join(f':{_name(label)}' for label in node.labels)}{_properties(node)})"


def _edge(edge: Edge) -> str:
    labels = f":{'|'.join(map(_name, edge.labels))}" if edge.labels else ""
    detail = f"{_name(edge.variable.value)}{labels}{_walk(edge.walk) if edge.walk else ''}{_properties(edge)}"
    return f"{'<' * (edge.arrow == '<')}-[{detail}]-{'>' * (edge.arrow == '>')}"


def _properties(element: Node | Edge) -> str:
    if not element.properties:
        return ""
    entries = zip(element.properties.value, element.properties.args, strict=True)
    return f" {{{', '.join(f'{_name(key)}: {_expression(value)}' for key, value in entries)}}}"


def _walk(walk: Walk) -> str:
    weight = f"({_name(walk.weight)})" if walk.weight else ""
    text = f"* {walk.mode}{weight} {walk.least}..{'' if walk.most is None else walk.most}"
    if not walk.names:
        return text
    where = f" | WHERE {_expression(walk.where)}" if walk.where else ""
    kept = f" | {{{_listed(walk.kept[0])}}}, {{{_listed(walk.kept[1])}}}" if walk.kept else ""
    return f"{text} ({', '.join(map(_name, walk.names))}{where}{kept})"


def _expression(expression: Expression) -> str:
    op, args, value = expression.op, expression.args, expression.value
    match op:
        case "TEXT":
            return _text(value)
        case "BOOLEAN" | "INTEGER" | "FLOAT":
            return repr(value).replace("e+", "e")
        case "NULL":
            return f"cast(null, {_text(name)})" if (name := engine_name(expression.type)) else "null"
        case "VARIABLE":
            return _name(value)
        case "PARAMETER":
            return f"${engine_parameter(value)}"
        case "PROPERTY":
            return f"{_operand(args[0])}.{_name(value)}"
        case "LIST":
            return f"[{_listed(args)}]"
        case "MAP":
            return (
                f"{{{', '.join([f'{_text(key)}: {_expression(one)}' for key, one in zip(value, args, strict=True)])}}}"
            )
        case "NAMED":
            return f"{_name(value)} := {_expression(args[0])}"
        case "LAMBDA":
            names = ", ".join(map(_name, value))
            return f"{names if len(value) == 1 else f'({names})'} -> {_operand(args[0])}"
        case "CASE":
            parts = [_expression(one) for one in args]
            branches = [f"WHEN {when} THEN {then}" for when, then in zip(parts[:-1:2], parts[1::2], strict=True)]
            return f"CASE {' '.join(branches)} ELSE {parts[-1]} END"
        case "EXISTS" | "COUNT":
            return f"{op} {{ {_match(value)} }}"
        case "NOT":
            return f"NOT {_operand(args[0])}"
        case "IS NULL" | "IS NOT NULL":
            return f"{_operand(args[0])} {op}"
        case "IN":
            return f"list_contains({_listed(reversed(args))})"
        case "INDEX":
            return f"list_extract({_listed(args)})"
        case "count_star":
            return "count(*)"
        case "cast":
            return f"cast({_listed(args)})"
    if op not in _INFIX:
        return f"{_name(op)}({'DISTINCT ' * (value is True)}{_listed(args)})"
    # The engine's parser is slow in brackets, so a chain such as a + b - c goes without.
    first = _expression(args[0]) if any({op, args[0].op} <= chain for chain in _CHAINS) else _operand(args[0])
    return f" {op} ".join([first, *[_operand(one) for one in args[1:]]])


def _operand(expression: Expression) -> str:
    return f"({_expression(expression)})" if expression.op in _NEEDS_BRACKETS else _expression(expression)


def _listed(expressions: Iterable[Expression]) -> str:
    return ", ".join([_expression(one) for one in expressions])


def _name(name: str) -> str:
    return f"`{name.replace('`', '``')}`" if name else ""


def _text(text: str) -> str:
    """With no other escapes than these two, since Kuzu reads a \\n as an n."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
