"""Compiles the grammar. That takes a quarter of a second in each new worker, so the result is kept as bytecode is."""

import os
import sys
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path

import lark

from knotary_graph.cypher.syntax.clause_rules import ClauseRules

GRAMMAR = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")


def compiled_parser() -> lark.Lark:
    compiled = partial(lark.Lark, GRAMMAR, start="query", parser="lalr", lexer="basic", transformer=ClauseRules())
    folder = Path(__file__).with_name("__pycache__")
    kept = folder / f"grammar-{zlib.crc32(GRAMMAR.encode()):x}.{sys.implementation.cache_tag}.lark-{lark.__version__}"
    with suppress(OSError):
        folder.mkdir(exist_ok=True)
        if kept.exists():
            return compiled(cache=str(kept))
        if os.access(folder, os.W_OK):
            draft = kept.with_name(f"{kept.name}.{os.getpid()}")  # Lark writes in place, and workers start at once.
            parser = compiled(cache=str(draft))
            draft.replace(kept)
            return parser
    return compiled()
