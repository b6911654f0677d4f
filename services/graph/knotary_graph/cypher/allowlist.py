"""Lets through only Cypher that reads the graph. A read-only Kuzu still reads and overwrites files."""

from collections.abc import Collection, Sequence

from knotary.errors import BadQueryError, LimitError, listed
from knotary_graph.cypher.cypher_tokens import Token, parameters_in, tokenize
from knotary_graph.cypher.wrong_answers import refuse_wrong_answers

MAX_QUERY_CHARACTERS = 2**20
MAX_NESTING = 64

_FIRST_CLAUSES = ("MATCH", "OPTIONAL", "UNWIND", "WITH", "RETURN")
# Once a statement has begun with one of those, Kuzu's grammar admits no other clauses but these.
_OTHER_CLAUSES = {"CALL", "LOAD", "CREATE", "MERGE", "SET", "DELETE", "DETACH", "REMOVE"}
_ALLOWED = "A query may only read the graph, with MATCH, OPTIONAL MATCH, UNWIND, WITH, RETURN and UNION."
_NOTHING = Token("symbol", "")


def allowed(cypher: str, parameters: Collection[str] = ()) -> str:
    """The text to run, or an error that says why not."""
    if len(cypher) > MAX_QUERY_CHARACTERS:
        raise LimitError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters. Pass long lists as parameters.")
    if "\0" in cypher:
        raise BadQueryError("The query holds a NUL character.")
    tokens, text = tokenize(cypher)
    if tokens and tokens[-1].text == ";":
        tokens.pop()
    if not tokens:
        raise BadQueryError("The query is empty.")
    if any(token.text == ";" for token in tokens):
        raise BadQueryError("Send one statement at a time.")
    if tokens[0].keyword not in _FIRST_CLAUSES:
        raise BadQueryError(f"{tokens[0].text[:40]} is not allowed. {_ALLOWED}")
    for before, token, after in zip([_NOTHING, *tokens], tokens, [*tokens[1:], _NOTHING], strict=False):
        if token.keyword in _OTHER_CLAUSES and not _is_name(before, after):
            raise BadQueryError(f"{token.keyword} is not allowed. {_ALLOWED} If it is a name, put it in `backticks`.")
    _check_nesting(tokens)
    refuse_wrong_answers(tokens)
    # Kuzu would drop the whole condition that holds one.
    if missing := [f"${name[:40]}" for name in parameters_in(text) if name not in parameters]:
        raise BadQueryError(f"The query has no value for {listed(missing)}. Give each as a parameter.")
    return text


def _is_name(before: Token, after: Token) -> bool:
    """No clause can start after these, or end with its first word."""
    return before.text in (".", ":") or after.text in ("", ":", ",", ")", "]", "}")


def _check_nesting(tokens: Sequence[Token]) -> None:
    """Deep nesting keeps Kuzu's parser busy where no timeout reaches it."""
    brackets = cases = 0
    for token in tokens:
        brackets = max(0, brackets + (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}")))
        cases = max(0, cases + (token.keyword == "CASE") - (token.keyword == "END"))
        if brackets + cases > MAX_NESTING:
            raise LimitError(f"A query may nest {MAX_NESTING} levels deep.")
