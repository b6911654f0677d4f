"""The text index by itself, against a naive BM25; and how texts are cut, and dates read."""

import math
import random
from datetime import date
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from knotary.v1.state_pb2 import Naming, State
from knotary_graph.server.ground.periods import period_in
from knotary_graph.server.ground.wording import Wording
from knotary_graph.snapshot.checksums import Checksums, checksum_of
from knotary_graph.snapshot.text import write_text as writing
from knotary_graph.snapshot.text.cutting import WHOLE_CHARACTERS, Kind, cut
from knotary_graph.snapshot.text.passages import Passages, Wanted, Within

WORDS = [f"w{number}" for number in range(12)]
EVERYWHERE = Within(lambda _: True)


@pytest.fixture
def index(tmp_path, monkeypatch):
    """Makes an index of some texts, by id. It may grow from any that was made before."""
    made = []
    monkeypatch.setattr(writing, "table_path", lambda *_: tmp_path / "documents.parquet")
    monkeypatch.setattr("knotary_graph.snapshot.text.write_places.write_places", lambda *_: None)

    def make(texts):
        ids, none = sorted(texts), pa.nulls(len(texts), pa.string())
        columns = {"id": ids, "text": [texts[one] for one in ids], "name": none, "title": none, "format": none}
        columns["date"] = pa.nulls(len(ids), pa.timestamp("us"))
        pq.write_table(pa.table({f"p_{name}": one for name, one in columns.items()}), tmp_path / "documents.parquet")
        state = State(graph_entities=["D"], naming={"D": Naming(extracted="Document")})
        state.entities["D"].nodes.rows = len(ids)
        made.append(tmp_path / str(len(made)))
        writing.write_text(None, state, made[-1], made[-2::-1], lambda _: True)
        empty = dict.fromkeys(("date", "superseded"), lambda _: None)
        return Passages(made[-1], SimpleNamespace(properties=empty)), made[-1]

    return make


def naive_scores(texts, query):
    distinct = [text.split() for text in set(texts)]
    average = sum(map(len, distinct)) / len(distinct)

    def score(words, term):
        having, count = sum(term in one for one in distinct), words.count(term)
        rarity = math.log(1 + (len(distinct) - having + 0.5) / (having + 0.5))
        return rarity * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * len(words) / average))

    return sorted((sum(score(words, term) for term in query) for words in distinct), reverse=True)


def test_ranking_is_bm25_whatever_the_batches(index):
    rng = random.Random(1)
    texts = {f"{rng.random()}": " ".join(rng.choices(WORDS, k=rng.randint(3, 5))) for _ in range(600)}
    whole, _ = index(texts)
    for count in range(50, 601, 50):
        grown, folder = index(dict(list(texts.items())[:count]))
    assert len(list(folder.glob("*.idx"))) > 1
    for _ in range(30):
        query = rng.sample(WORDS, 4)
        wanted = Wanted({(word,): 1 for word in query})
        best = grown.best(wanted, EVERYWHERE, 15)
        assert list(best) == list(whole.best(wanted, EVERYWHERE, 15))
        for rows in (set(range(0, 600, 3)), set(range(0, 600, 50))):
            ranked = grown.best(wanted, Within(rows.__contains__), 600)
            assert list(grown.best(wanted, EVERYWHERE.among(rows), 5)) == list(ranked)[:5]
        assert list(best.values()) == pytest.approx(naive_scores(texts.values(), query)[:15], rel=1e-4)


def test_nothing_stays_of_a_document_that_has_gone(index):
    _, before = index({"a": "plain words", "b": "zqxjkv"})
    after, folder = index({"a": "plain words", "c": "more words"})
    assert {file.stem for file in before.glob("*.term")}.isdisjoint(file.stem for file in folder.iterdir())
    assert (after.frequency("zqxjkv"), after.frequency("word")) == (0, 2)


def test_a_damaged_index_is_removed(index, tmp_path):
    _, folder = index({"a": "plain words"})
    Checksums(tmp_path / "marks").mark(folder, folder, checksum_of(folder))
    assert Checksums(tmp_path / "marks").is_sound(folder)
    [postings] = folder.glob("*.idx")
    postings.write_bytes(postings.read_bytes()[::-1])
    assert not Checksums(tmp_path / "marks").is_sound(folder)
    assert not folder.exists()


def test_passages_hold_every_word_once():
    rng = random.Random(2)
    parts = ["one two. ", "\n", "\n\n", "\n> said ", "\n-- \n", "\nTo: a\nSubject: b\n", "x" * 300, "\nThanks,\n", "é "]
    for _ in range(200):
        text = "".join(rng.choices(parts, k=rng.randrange(60)))
        quotes = [text[start:end] for start, end, _ in cut(text, is_mail=True)]
        assert "".join("".join(quotes).split()) == "".join(text.split())
        assert max(map(len, quotes)) <= WHOLE_CHARACTERS


def test_a_mail_is_told_from_what_it_repeats():
    text = "Hi Bo,\n\nYes.\n\nRegards,\nAnn\n\n-----Original Message-----\nFrom: Bo\nSubject: Tea\n\nTea at four?"
    kinds = {text[start:end]: kind for start, end, kind in cut(text, is_mail=True)}
    assert [kinds[one] for one in ("Hi Bo,\n\nYes.", "Regards,\nAnn", "Tea at four?")] == [
        Kind.OWN,
        Kind.FOOTER,
        Kind.QUOTED,
    ]


@pytest.mark.parametrize(
    ("prompt", "inside", "outside"),
    [
        ("in 2024", "2024-01-01 2024-12-31", "2023-12-31 2025-01-01"),
        ("the Dec. 2024 order", "2024-12-31", "2024-11-30 2025-01-01"),
        ("on May 3rd, 2026", "2026-05-03", "2026-05-04 2025-05-03"),
        ("from 2026-02-27 to 2026-03-01", "2026-02-27 2026-03-01", "2026-02-26 2026-03-02"),
        ("between November and February 2025", "2024-11-01 2025-02-28", "2024-10-31 2025-03-01"),
        ("Q4 2025", "2025-10-01 2025-12-31", "2025-09-30"),
        ("in May", "1999-05-01 2026-05-31", "2026-06-01"),
        ("in 2021 or 2023", "2021-06-01 2023-06-01", "2022-06-01"),
        ("after March 2025 and before June 2025", "2025-04-01 2025-05-31", "2025-03-31 2025-06-01"),
        ("since 2024", "2024-01-01 2099-01-01", "2023-12-31"),
    ],
)
def test_periods(prompt, inside, outside):
    period, days = period_in(Wording(prompt)), f"{inside} {outside}".split()
    assert [day for day in days if period.has(date.fromisoformat(day))] == inside.split()


@pytest.mark.parametrize("prompt", ["May I march on?", "We need 2000 bolts", "on 31 February 2025", "INV-2024-13"])
def test_other_words_are_no_period(prompt):
    assert period_in(Wording(prompt)) is None
