"""Tells the parser what a word or a sign is, where one token of lookahead cannot.

Any keyword may be a name, and `(`, `[`, `:` and `|` each have several uses. What the parser can accept next settles
most of that, and a look to the closing bracket settles the rest.
"""

from collections.abc import Container, Iterable, Iterator

from lark import Token

from knotary.errors import LimitError

MAX_TOKENS = 50_000
MAX_NESTING = 64

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_EDGE_STARTS = [("MINUS", "_SQUARE"), ("MINUS", "ARROW"), ("MINUS", "MINUS", "_OPEN")]
_EDGE_STARTS += [("LESS", "MINUS", "_SQUARE"), ("LESS", "MINUS", "MINUS"), ("LESS", "MINUS", "ARROW")]
# Words that begin an expression only before this sign, and are names elsewhere.
_BEFORE_A_SIGN = {
    **dict.fromkeys([("ALL", "("), ("ANY", "("), ("NONE", "("), ("SINGLE", "(")], "QUANTIFIER"),
    **dict.fromkeys([("EXISTS", "{"), ("COUNT", "{")], "SUBQUERY"),
}
_AFTER_ITEMS = ("_ORDER", "_SKIP", "_LIMIT", "_UNION", "_SEMICOLON")
_NOTHING = Token("NOTHING", "")


class Tokens:
    def __init__(self, lexed: Iterable[Token], keywords: Container[str]) -> None:
        self.all: list[Token] = []
        self._keywords = keywords
        self._closed_at: dict[int, int] = {}
        opened: list[int] = []
        cases = 0
        for at, token in enumerate(lexed):
            self.all.append(token)
            if token in _OPENING:
                opened.append(at)
            elif token in _CLOSING and opened:
                self._closed_at[opened.pop()] = at
            cases = max(0, cases + (token.upper() == "CASE") - (token.upper() == "END"))
            # Deep nesting keeps the engine's own parser busy where no timeout reaches it.
            if len(opened) + cases > MAX_NESTING:
                raise LimitError(f"A query may nest {MAX_NESTING} levels deep.")
            if at >= MAX_TOKENS:
                raise LimitError(f"A query may have {MAX_TOKENS:,} words and signs. Pass long lists as parameters.")

    def __getitem__(self, at: int) -> Token:
        return self.all[at] if 0 <= at < len(self.all) else _NOTHING

    def settled(self, at: int, acceptable: Container[str]) -> Token:
        """The token at that place, with its kind decided."""
        token, following = self[at], self[at + 1]
        if token.type == "NAME":
            token.type = self._word(token.upper(), following.value, acceptable)
        elif token.type == "_OPEN" and "_PATTERN" in acceptable and self._starts_pattern(at):
            token.type = "_PATTERN"
        elif token.type == "_OPEN" and "_LAMBDA" in acceptable and self._after_closing(at, 1) == ("ARROW",):
            token.type = "_LAMBDA"
        elif token.type == "_SQUARE":
            token.type = self._square(at, acceptable)
        elif token.type == "PIPE" and following.upper() in ("{", "WHERE"):
            token.type = "_BAR"
        return token

    def returned_spans(self) -> Iterator[tuple[int, int]]:
        """Where each item of the first RETURN stands in the text. The kinds must be settled."""
        first = next(at for at, token in enumerate(self.all) if token.type == "_RETURN") + 1
        first += self[first].type == "_DISTINCT"
        for at in self._outermost(first, len(self.all) + 1):
            if at == len(self.all) or self[at].type in ("_COMMA", *_AFTER_ITEMS):
                yield self[first].start_pos or 0, self[at - 1].end_pos or 0
                if self[at].type != "_COMMA":
                    return
                first = at + 1

    def _word(self, word: str, following: str, acceptable: Container[str]) -> str:
        kind = _BEFORE_A_SIGN.get((word, following), f"_{word}" if word in self._keywords else "NAME")
        if word in ("CAST", "SHORTESTPATH", "ALLSHORTESTPATHS") and following != "(":
            return "NAME"
        return kind if kind in acceptable else "NAME"

    def _square(self, at: int, acceptable: Container[str]) -> str:
        inside = [self[place] for place in self._outermost(at + 1, self._closed_at.get(at, at))]
        if "_INDEX" in acceptable:
            for token in inside:
                token.type = "_DOTS" if token == ":" else token.type
            return "_INDEX"
        bars = [token for token in inside if token == "|"]
        if "_COMPREHENSION" not in acceptable or not (bars or any(token.upper() == "WHERE" for token in inside)):
            return "_SQUARE"
        gathering = self._starts_pattern(at + 1) or (self[at + 2] == "=" and self._starts_pattern(at + 3))
        if not gathering and self[at + 2].upper() != "IN":
            return "_SQUARE"
        if bars:
            bars[-1].type = "_BAR"
        return "_GATHERING" if gathering else "_COMPREHENSION"

    def _starts_pattern(self, at: int) -> bool:
        named = self[at + 1].type in ("NAME", "QUOTED")
        return (
            self[at] == "("
            and self[at + 1 + named] in (")", ":", "{")
            and any(self._after_closing(at, len(start)) == start for start in _EDGE_STARTS)
        )

    def _after_closing(self, at: int, count: int) -> tuple[str, ...]:
        closed = self._closed_at.get(at, len(self.all))
        return tuple(token.type for token in self.all[closed + 1 : closed + 1 + count])

    def _outermost(self, at: int, end: int) -> Iterator[int]:
        """The places up to `end`, skipping what is in brackets."""
        while at < end:
            yield at
            at = self._closed_at.get(at, at) + 1
