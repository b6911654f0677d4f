"""Writes a state's names and aliases to SQLite: whole, for prompts, and word by word, for searches."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq

from knotary.model.names import value_column
from knotary.state import table_path
from knotary.store import Store
from knotary.v1.state_pb2 import State
from knotary_graph.index import ROW_BITS
from knotary_graph.index.names import ranked
from knotary_graph.index.words import run_together, spelled, words_of
from knotary_graph.layout import naming_of, node_tables

# Words are folded before SQLite sees them, so its plainest tokenizer will do.
_SCHEMA = """
    pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -65536;
    create table names(name text, node integer, primary key (name, node)) without rowid;
    create virtual table words using fts5(text, content = '', detail = none, columnsize = 0, tokenize = ascii);
    create temp table found(node integer, name text, more text);
    create temp table aliases(node integer, name text);
"""
# Both are filled several times faster in their own order.
_FILL = """
    insert or ignore into names select name, node from found union all select name, node from aliases order by 1, 2;
    insert into words(rowid, text) select node, coalesce(name, '') || ' ' || more from found order by node;
"""

_Row = tuple[int, str | None, str]


def write_names(store: Store, state: State, path: Path) -> None:
    with closing(sqlite3.connect(path)) as db:
        db.executescript(_SCHEMA)
        for rows, aliases in _batches(store, state):
            db.executemany("insert into found values (?, ?, ?)", rows)
            db.executemany("insert into aliases values (?, ?)", aliases)
        db.executescript(_FILL)


def _batches(store: Store, state: State) -> Iterator[tuple[list[_Row], list[tuple[int, str]]]]:
    for place, (entity, nodes) in enumerate(node_tables(state).items()):
        naming, node = naming_of(state, entity), place << ROW_BITS
        columns, split = [value_column(one) for one in (*naming.name, *naming.aliases)], len(naming.name)
        if not (columns and nodes.rows):
            continue
        with pq.ParquetFile(table_path(store, nodes)) as file:
            for batch in file.iter_batches(columns=list(set(columns)), use_threads=False):
                rows: list[_Row] = []
                aliases: list[tuple[int, str]] = []
                for cells in zip(*(batch[column].to_pylist() for column in columns), strict=True):
                    name = spelled(cells[:split])
                    rank, more = ranked(node, name), run_together(name)
                    for cell in cells[split:]:
                        for alias in filter(None, cell if isinstance(cell, list) else [spelled([cell])]):
                            aliases.append((rank, folded := " ".join(words_of(alias))))
                            more += [folded, *run_together(alias)]
                    rows.append((rank, " ".join(words_of(name)) if name else None, " ".join(more)))
                    node += 1
                yield rows, aliases
