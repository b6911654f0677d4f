"""Writes a state's names and aliases to SQLite: whole, for prompts, and word by word, for searches."""

import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from unicodedata import unidata_version

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from knotary.model.names import value_column
from knotary.pipeline.rules import fingerprint
from knotary.storage.state import table_path
from knotary.storage.store import Store
from knotary.v1.state_pb2 import State
from knotary_graph.snapshot.digest import columns_hash
from knotary_graph.snapshot.index import ROW_BITS, VERSION
from knotary_graph.snapshot.index.names import LONGEST_RANKED, NODE_BITS, ranked
from knotary_graph.snapshot.index.words import run_together, spelled, words_of
from knotary_graph.snapshot.layout import document_entity, naming_of, node_tables

# Words are folded before SQLite sees them, so its plainest tokenizer will do. It holds `hashsize` bytes of them in
# memory, where its default would have it write many small parts and merge them.
_SCHEMA = """
    pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -65536; pragma temp.cache_size = -65536;
    create table names(name text, node integer, primary key (name, node)) without rowid;
    create virtual table words using fts5(text, content = '', detail = none, columnsize = 0, tokenize = ascii);
    insert into words(words, rank) values ('hashsize', 33554432);
    create table source(hash text);
    create temp table found(node integer, name text, more text);
    create temp table aliases(node integer, name text);
"""
# Both are filled several times faster in their own order.
_FILL = """
    insert or ignore into names select name, node from found union all select name, node from aliases order by 1, 2;
    insert into words(rowid, text) select node, coalesce(name, '') || ' ' || more from found order by node;
"""
_PLAIN = "^[A-Za-z0-9]+( [A-Za-z0-9]+)*$"


def write_names(store: Store, state: State, path: Path, earlier: Iterable[Path], sound: Callable[[Path], bool]) -> None:
    """Copies one of the `earlier` files if the same nodes had the same names in it."""
    source = _source(store, state)
    for file in earlier:
        with suppress(OSError, sqlite3.DatabaseError):
            shutil.copyfile(file, path)
            with closing(sqlite3.connect(path)) as db:
                if sound(file) and db.execute("select hash from source").fetchall() == [(source,)]:
                    return
        path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(_SCHEMA)
        db.execute("insert into source values (?)", [source])
        for nodes, names, aliases in _batches(store, state):
            if not aliases and len(names) == 1 and pa.types.is_string(names[0].type):
                # Most names need only lower case, which Arrow gives many times faster than the loop below.
                plain = pc.fill_null(pc.match_substring_regex(names[0], _PLAIN), False)
                _add_plain(db, nodes.filter(plain), names[0].filter(plain))
                nodes, names = nodes.filter(pc.invert(plain)), [names[0].filter(pc.invert(plain))]
            _add_each(db, nodes, names, aliases)
        db.executemany("insert into aliases values (?, ?)", _titles(store, state))
        db.executescript(_FILL)


def _source(store: Store, state: State) -> str:
    """A hash of all that the file is made from."""
    parts = []
    for position, (entity, nodes) in enumerate(node_tables(state).items()):
        naming = naming_of(state, entity)
        titles = ["name", "title"] if entity == document_entity(state) else []
        used = {value_column(name) for name in (*naming.name, *naming.aliases, *titles)}
        if used and nodes.rows:
            properties = [one for one in nodes.properties if value_column(one.name) in used]
            values = columns_hash(store, nodes, properties).hex()
            parts.append([position, list(naming.name), list(naming.aliases), titles, values])
    return fingerprint(VERSION, unidata_version, parts)


def _titles(store: Store, state: State) -> Iterator[tuple[int, str]]:
    """The titles of the documents that go by another name. "Mercury (ship)" is also "Mercury"."""
    if (entity := document_entity(state)) and state.entities[entity].nodes.rows:
        first = list(state.graph_entities).index(entity) << ROW_BITS
        columns = [value_column("name"), value_column("title")]
        names, titles = pq.read_table(table_path(store, state.entities[entity].nodes), columns=columns).columns
        for node, (name, title) in enumerate(zip(names.to_pylist(), titles.to_pylist(), strict=True), first):
            if title and title != name:
                for form in {title, title.partition(" (")[0]}:
                    yield ranked(node, name or ""), " ".join(words_of(form))


def _add_plain(db: sqlite3.Connection, nodes: pa.Array, names: pa.Array) -> None:
    """Hands SQLite all the names as one JSON object, which is quicker than row by row. None has anything to escape."""
    lengths = pc.min_element_wise(pc.binary_length(names).cast(pa.int64()), LONGEST_RANKED)
    ranks = pc.bit_wise_or(pc.shift_left(lengths, NODE_BITS), nodes).cast(pa.string())
    members = pc.binary_join_element_wise('"', pc.ascii_lower(names), '":', ranks, "")
    db.execute("insert into found select value, key, '' from json_each(?)", [f"{{{','.join(members.to_pylist())}}}"])


def _add_each(db: sqlite3.Connection, nodes: pa.Array, names: Sequence[pa.Array], aliases: Sequence[pa.Array]) -> None:
    rows, other_names = [], []
    for node, *cells in zip(*(column.to_pylist() for column in (nodes, *names, *aliases)), strict=True):
        name = spelled(cells[: len(names)])
        rank, more = ranked(node, name), run_together(name)
        for cell in cells[len(names) :]:
            for alias in filter(None, cell if isinstance(cell, list) else [spelled([cell])]):
                other_names.append((rank, folded := " ".join(words_of(alias))))
                more += [folded, *run_together(alias)]
        rows.append((rank, " ".join(words_of(name)) if name else None, " ".join(more)))
    db.executemany("insert into found values (?, ?, ?)", rows)
    db.executemany("insert into aliases values (?, ?)", other_names)


def _batches(store: Store, state: State) -> Iterator[tuple[pa.Array, list[pa.Array], list[pa.Array]]]:
    """The numbers of some nodes, the parts of their names, and their aliases."""
    for position, (entity, nodes) in enumerate(node_tables(state).items()):
        naming, first = naming_of(state, entity), position << ROW_BITS
        names, aliases = (list(map(value_column, properties)) for properties in (naming.name, naming.aliases))
        if not ((names or aliases) and nodes.rows):
            continue
        with pq.ParquetFile(table_path(store, nodes)) as file:
            for batch in file.iter_batches(columns=list({*names, *aliases}), use_threads=False):
                yield pa.arange(first, first + len(batch)), [batch[c] for c in names], [batch[c] for c in aliases]
                first += len(batch)
