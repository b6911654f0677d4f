"""Refuses the two forms of valid Cypher that Kuzu answers wrongly, and names the form that works."""

from collections.abc import Sequence

from knotary.errors import BadQueryError
from knotary_graph.cypher.cypher_tokens import Token

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_AFTER_PROJECTION = {"MATCH", "OPTIONAL", "UNWIND", "WITH", "RETURN", "WHERE", "ORDER", "SKIP", "LIMIT"}
_BEFORE_PATTERN = {"MATCH", "WHERE", "AND", "OR", "XOR", "NOT"}

# The labels that each variable in scope was first given.
_Scope = dict[str, frozenset[str]]


def refuse_wrong_answers(tokens: Sequence[Token]) -> None:
    padded = [*tokens, *[Token("symbol", "")] * 8]
    _refuse_late_labels(padded)
    _refuse_filtered_shortest(padded)


def _refuse_late_labels(tokens: Sequence[Token]) -> None:
    scopes: list[_Scope] = [{}]
    for at, token in enumerate(tokens):
        before = tokens[at - 1]
        if token.text == "{":
            scopes.append(dict(scopes[-1]))
        elif token.text == "}" and len(scopes) > 1:
            scopes.pop()
        elif token.keyword == "UNION":
            scopes[-1] = {}
        elif token.keyword == "WITH" and before.keyword not in ("STARTS", "ENDS") and before.text != ".":
            scopes[-1] = _projected(tokens, at + 1, scopes[-1])
        elif token.text == "(" and (not before.name or before.keyword in _BEFORE_PATTERN):
            _note_node(tokens, at + 1, scopes[-1])


def _note_node(tokens: Sequence[Token], at: int, scope: _Scope) -> None:
    variable = tokens[at]
    if not variable.name or tokens[at + 1].text not in (":", ")", "{"):
        return
    labels = []
    while tokens[at + 1].text in (":", "|"):
        at += 1
        if tokens[at + 1].name:
            at += 1
            labels.append(tokens[at])
    names = frozenset(label.name for label in labels)
    if scope.setdefault(variable.name, names) != names and labels:
        raise BadQueryError(
            f"Kuzu ignores a label on a variable's second appearance. Write ({variable.text}:{labels[0].text}) where"
            f" {variable.text} first appears, or test label({variable.text}) in WHERE."
        )


def _projected(tokens: Sequence[Token], at: int, scope: _Scope) -> _Scope:
    """The variables that a WITH passes on, under their new names."""
    items: list[list[Token]] = [[]]
    depth = 0
    while tokens[at].text and depth >= 0 and (depth > 0 or tokens[at].keyword not in _AFTER_PROJECTION):
        depth += (tokens[at].text in _OPENING) - (tokens[at].text in _CLOSING)
        if tokens[at].text == "," and not depth:
            items.append([])
        elif tokens[at].keyword != "DISTINCT":
            items[-1].append(tokens[at])
        at += 1
    passed = dict(scope) if [token.text for token in items[0]] == ["*"] else {}
    for item in items:
        if item and item[0].name in scope and (len(item) == 1 or (len(item) == 3 and item[1].keyword == "AS")):
            passed[item[-1].name] = scope[item[0].name]
    return passed


def _refuse_filtered_shortest(tokens: Sequence[Token]) -> None:
    """The form is -[* SHORTEST 1..5 (edge, node | WHERE ...)]-."""
    shortest, node, depth = False, "", 0
    for at, token in enumerate(tokens):
        if token.keyword in ("SHORTEST", "WSHORTEST"):
            shortest, node, depth = True, "", 0
        elif shortest:
            depth += (token.text in _OPENING) - (token.text in _CLOSING)
            if depth < 0 or (node and depth == 1 and token.text == "|"):
                shortest = False
            elif not node and token.text == "|" and tokens[at + 1].keyword == "WHERE":
                node = tokens[at - 1].name
            elif node and token.name == node and tokens[at - 1].text != ".":
                raise BadQueryError(
                    "Kuzu ignores a filter on nodes in a SHORTEST pattern. Leave SHORTEST out, name the path p, and"
                    " end with ORDER BY length(p) LIMIT 1."
                )
