"""Splits Cypher into tokens. Where it could part from Kuzu's own lexer, it splits more finely or refuses."""

import re
from typing import NamedTuple

from knotary.errors import BadQueryError, LimitError

MAX_TOKENS = 50_000

_TOKEN = re.compile(
    r"""
      (?P<space> \s+ | //[^\r\n]* | /\*.*?\*/ )
    | (?P<string> '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" )
    | (?P<quoted> (?:`[^`]*+`)++ )
    | (?P<unclosed> ['"`] | /\* )
    | (?P<number> [0-9]++ (?:\.[0-9]++)?+ (?:[eE][+-]?[0-9]++)?+ (?P<glued>[A-Za-z_])? )
    | (?P<word> \$?[A-Za-z_][A-Za-z0-9_]* )
    | (?P<symbol> . )
    """,
    re.VERBOSE | re.DOTALL,
)
_PARAMETER = re.compile(r"\$(\w+|`[^`]*`)")


class Token(NamedTuple):
    kind: str
    text: str

    @property
    def keyword(self) -> str:
        return self.text.upper() if self.kind == "word" else ""

    @property
    def name(self) -> str:
        return self.text.strip("`").lower() if self.kind in ("word", "quoted") else ""


def parameters_in(cypher: str) -> list[str]:
    starts = (match.start() for match in _TOKEN.finditer(cypher) if match[0].startswith("$"))
    return list(dict.fromkeys(found[1] for start in starts if (found := _PARAMETER.match(cypher, start))))


def tokenize(cypher: str) -> tuple[list[Token], str]:
    """The tokens, and the text to run. That has no comments, since Kuzu ends some of them elsewhere."""
    tokens, text = [], []
    for match in _TOKEN.finditer(cypher):
        if match["unclosed"]:
            raise BadQueryError(f"The {match[0]} at character {match.start() + 1} is never closed.")
        if match["glued"]:
            raise BadQueryError(f"A letter follows the number at character {match.start() + 1}. Put a space between.")
        if match["space"]:
            text.append("\n".join(" " * len(line) for line in match[0].split("\n")))
        else:
            text.append(match[0])
            tokens.append(Token(match.lastgroup or "", match[0]))
            if len(tokens) > MAX_TOKENS:
                raise LimitError(f"A query may have {MAX_TOKENS:,} words and signs. Pass long lists as parameters.")
    return tokens, "".join(text)
