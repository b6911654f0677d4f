"""Finds nodes by their folded names."""

import json
import queue
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from knotary.errors import DamagedError
from knotary_graph.snapshot.index import ROW_BITS

NODE_BITS, LONGEST_RANKED = 48, 2**14
_NODE_MASK = 2**NODE_BITS - 1
_AMONG = f"(({{}} & {_NODE_MASK}) >> {ROW_BITS}) in (select value from json_each(:entities))"


def ranked(node: int, name: str) -> int:
    """A node's number in SQLite. Shorter names come first, so the best hits need no sorting."""
    return min(len(name), LONGEST_RANKED) << NODE_BITS | node


class Names:
    """Looks up nodes in the SQLite file of names. It is safe from many threads."""

    def __init__(self, path: Path) -> None:
        self._uri = f"{path.as_uri()}?mode=ro&immutable=1"
        self._idle: queue.SimpleQueue[sqlite3.Connection] = queue.SimpleQueue()
        self._idle.put(self._connect())
        self._rows("select 1 from names limit 1", {})

    def close(self) -> None:
        with suppress(queue.Empty):
            while True:
                self._idle.get_nowait().close()

    def named(self, name: str, entities: Collection[int], limit: int) -> list[int]:
        """The nodes that have this name or alias."""
        query = f"select node from names where name = :text and {_AMONG.format('node')} order by node limit :limit"
        return self._nodes(query, name, entities, limit)

    def shared(self, entity: int, limit: int, offset: int) -> list[tuple[str, int]]:
        """A page of the names that several nodes of an entity have, each with their number."""
        query = f"""select name, count(*) from names where name <> '' and {_AMONG.format("node")}
            group by name having count(*) > 1 order by name limit :limit offset :offset"""
        return self._rows(query, {"entities": json.dumps([entity]), "limit": limit, "offset": offset})

    def with_words(self, words: Sequence[str], entities: Collection[int], limit: int, *, prefixes: bool) -> list[int]:
        query = f"select rowid from words(:text) where {_AMONG.format('rowid')} order by rowid limit :limit"
        # A folded word holds no quote, and within quotes nothing is an operator.
        return self._nodes(query, " ".join(f'"{word}"{"*" * prefixes}' for word in words), entities, limit)

    def starting(self, phrases: Iterable[str]) -> dict[str, bool]:
        """The phrases that are the first words of some name, and whether each is a whole one."""
        # Only a space sorts before the exclamation mark.
        query = """select value, value = (select name from names where name >= value limit 1) from json_each(:phrases)
            where exists (select 1 from names where name >= value and name < value || '!')"""
        return dict(self._rows(query, {"phrases": json.dumps(list(phrases), ensure_ascii=False)}))

    def continuing(self, phrase: str, entities: Collection[int]) -> list[tuple[int, str]]:
        """The first few hundred nodes whose names go on after a phrase, each with the rest of its name."""
        query = f"""select node, name from (select * from names where name > :text and name < :text || '!' limit 500)
            where {_AMONG.format("node")}"""
        rows = self._rows(query, {"text": phrase, "entities": json.dumps(list(entities))})
        return [(rank & _NODE_MASK, name[len(phrase) + 1 :]) for rank, name in rows]

    def _nodes(self, query: str, text: str, entities: Collection[int], limit: int) -> list[int]:
        rows = self._rows(query, {"text": text, "entities": json.dumps(list(entities)), "limit": limit})
        return [rank & _NODE_MASK for (rank,) in rows]

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._uri, uri=True, check_same_thread=False)

    def _take(self) -> sqlite3.Connection:
        with suppress(queue.Empty):
            return self._idle.get_nowait()
        with suppress(sqlite3.OperationalError):
            return self._connect()
        return self._idle.get()  # The cache was deleted, and those that are open still have the file.

    def _rows(self, query: str, parameters: dict[str, object]) -> list[Any]:
        db = self._take()
        try:
            return db.execute(query, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise DamagedError(f"The index of names cannot be read: {error}. Delete knotary-data/cache.") from error
        finally:
            self._idle.put(db)
