"""Recall at 5 of `ground` on questions that need several passages, beside that of plain BM25.

Each passage is a Markdown file, named by its number, with its title as a heading. The model only lists the files.
A set is NAME-passages.jsonl, with a title and a text on each line, and NAME-questions.jsonl, with a question and the
numbers of the passages that it needs.
"""

import json
import os
import re
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import tantivy

from benchmarks.measure import Bench, client, knotary, services
from knotary import Client

SETS = Path(os.environ.get("KNOTARY_BENCH_MULTIHOP") or Path(__file__).parents[2] / "shared/data/multihop")
TARGETS = {"2wiki": 0.95, "hotpotqa": 0.92, "musique": 0.65}
FIRST, BUDGET = 5, 12_000


def run(bench: Bench) -> None:
    if not SETS.is_dir():
        print(f"Skipping retrieval: there is no {SETS}. KNOTARY_BENCH_MULTIHOP names the folder.", file=sys.stderr)
        return
    for name, target in TARGETS.items():
        texts = [f"# {title}\n\n{text}\n" for title, text in _lines(f"{name}-passages.jsonl")]
        project = bench.folder / name
        (project / "docs").mkdir(parents=True)
        (project / "knotary.yaml").write_text("sources: {docs: 'docs/*.md'}\nextraction: {documents: [docs]}\n")
        for number, text in enumerate(texts):
            (project / f"docs/{number}.md").write_text(text, encoding="utf-8")
        with services(project) as addresses, client(project, addresses) as graph:
            knotary(project, "build")
            ours, plain = (_recall(name, find) for find in (partial(_grounded, graph), _plain_bm25(texts)))
        cells = f"{ours:.3f} | plain BM25, {plain:.3f} | {ours / plain:.3g} | recall of {target} or more"
        print(f"| Recall at {FIRST} of `Ground` on {name} | {cells} | |", flush=True)


def _lines(name: str) -> list[tuple]:
    with (SETS / name).open(encoding="utf-8") as file:
        return [tuple(json.loads(line).values()) for line in file]


def _recall(name: str, find: Callable[[str], list[int]]) -> float:
    questions = _lines(f"{name}-questions.jsonl")
    return statistics.mean(len({*find(question)[:FIRST]} & {*needs}) / len(needs) for question, needs in questions)


def _grounded(graph: Client, question: str) -> list[int]:
    passages = graph.ground(question, budget=BUDGET)["passages"]
    return list(dict.fromkeys(int(Path(one["document"]["name"]).stem) for one in passages))


def _plain_bm25(texts: list[str]) -> Callable[[str], list[int]]:
    """Ranks whole texts by all the stemmed words of a question."""
    schema = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="en_stem").add_integer_field("number", True)
    index = tantivy.Index(schema.build())
    with index.writer(num_threads=1) as writer:
        for number, text in enumerate(texts):
            writer.add_document(tantivy.Document(text=text, number=number))
    index.reload()
    searcher = index.searcher()

    def find(question: str) -> list[int]:
        query = index.parse_query(" ".join(re.findall(r"\w+", question.lower())), ["text"])
        return [searcher.doc(address)["number"][0] for _, address in searcher.search(query, FIRST).hits]

    return find
