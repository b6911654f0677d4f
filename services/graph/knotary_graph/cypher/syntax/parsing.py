"""Turns the text of a query into its tree, or says what is wrong with it."""

import re
from dataclasses import replace

from lark import UnexpectedCharacters, UnexpectedToken

from knotary.errors import BadQueryError, LimitError, quoted
from knotary_graph.cypher.syntax.parser_tables import GRAMMAR, compiled_parser
from knotary_graph.cypher.syntax.tokens import Tokens
from knotary_graph.cypher.syntax.tree import Query

MAX_QUERY_CHARACTERS = 2**20

_PARSER = compiled_parser()
# The last line of declarations holds no keywords.
_KEYWORDS = frozenset(re.findall(r" _(\w+)", " ".join(re.findall(r"%declare.*", GRAMMAR)[:-1])))

_ALLOWED = "A query may only read the graph, with MATCH, OPTIONAL MATCH, UNWIND, WITH, RETURN and UNION."
_OTHER_CLAUSES = {"CALL", "CREATE", "DELETE", "DETACH", "FOREACH", "LOAD", "MERGE", "REMOVE", "SET"}
# By the text at the start of what could not be read, or shortly before it.
_ADVICE = {
    r"CALL\s*[({]": "In place of a CALL subquery, write OPTIONAL MATCH and then WITH, or COUNT { } or EXISTS { }.",
    r"\bCOLLECT\s*\{": "In place of COLLECT { }, write OPTIONAL MATCH and then WITH ..., collect(...).",
    r"\b(EXISTS|COUNT)\s*\{[^}]*\b(WITH|RETURN|UNWIND)$": "EXISTS { } and COUNT { } take one MATCH and its WHERE.",
    r"\bduration\.\w+\s*\($": "Subtract one date from another for the days between, or use date_part('year', d).",
    r"\bapoc\.[\w.]+\s*\($": "There is no APOC. Lists have list_sort, list_distinct, list_sum and list_to_string.",
    r"\bNULLS$": "Nulls sort last, and first with DESC. To change that, sort by `x IS NULL` first.",
    r"\bGROUP$": "There is no GROUP BY: the items that are not aggregates are the groups.",
    r"\bNOT$": "Write NOT before the whole test, as in NOT x IN list.",
    r"[->]\s*[{+]$": "Write the number of hops in the edge, as in -[:KNOWS*1..3]->.",
}


def parse(text: str) -> Query:
    if len(text) > MAX_QUERY_CHARACTERS:
        raise LimitError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters. Pass long lists as parameters.")
    if "\0" in text:
        raise BadQueryError("The query holds a NUL character.")
    parser = _PARSER.parse_interactive(text)
    try:
        tokens = Tokens(parser.lexer_thread.lex(parser.parser_state), _KEYWORDS)  # type: ignore[no-untyped-call]
    except UnexpectedCharacters as error:
        problem = "is never closed" if error.char in "'\"`/" else "has no meaning in Cypher"
        raise BadQueryError(f"The {error.char} at line {error.line}, column {error.column} {problem}.") from None
    if all(token == ";" for token in tokens.all):
        raise BadQueryError("The query is empty.")
    at = 0
    try:
        while at < len(tokens.all):
            parser.feed_token(tokens.settled(at, parser.choices()))  # type: ignore[no-untyped-call]
            at += 1
        query: Query = parser.feed_eof()  # type: ignore[no-untyped-call]
    except UnexpectedToken:
        raise BadQueryError(_problem(text, tokens, at)) from None
    return replace(query, headings=tuple(text[start:end] for start, end in tokens.returned_spans()))


def _problem(text: str, tokens: Tokens, at: int) -> str:
    token = tokens[at]
    if not token:
        return "The query ends too soon. It must end with a whole RETURN clause."
    if tokens[at - 1] == ";":
        return "Send one statement at a time."
    end = token.end_pos or 0
    if at == 0 or token.upper() in _OTHER_CLAUSES:
        problem, end = f"{token[:40].upper()} is not allowed. {_ALLOWED}", tokens[at + 1].end_pos or end
    else:
        before = quoted(" ".join(text[max(0, end - 60) : end].split()))
        problem = f"{quoted(token, 40)} is not expected at line {token.line}, column {token.column}, in {before}."
    near = text[max(0, end - 200) : end]
    return " ".join(
        [problem, *[advice for form, advice in _ADVICE.items() if re.search(form, near, re.IGNORECASE)][:1]]
    )
