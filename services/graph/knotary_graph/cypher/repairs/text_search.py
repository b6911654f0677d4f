"""Nothing CONTAINS empty text, and nothing matches a regular expression that the engine cannot read."""

import re2

from knotary.errors import BadQueryError, quoted
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.syntax.tree import Expression

OPS = frozenset({"contains", "regexp_full_match", "regexp_matches"})
_QUIET = re2.Options()
_QUIET.log_errors = False


def repair(test: Expression) -> Expression:
    if len(test.args) != 2:
        return test
    text, sought = test.args
    if test.op == "contains":
        if sought.op == "TEXT" and sought.value:
            return test
        return form("$test OR $text STARTS WITH $sought", test=test, text=text, sought=sought)
    if sought.op == "TEXT":
        try:
            re2.compile(sought.value, _QUIET)
        except re2.error:
            raise BadQueryError(
                f"{quoted(sought.value)} is not a regular expression of RE2, which has no lookaround or backreferences."
            ) from None
    return test
