"""A relate step that reuses the last build's work gives the tables that one without it gives, over random nights."""

import json
import os
import random

import pytest

import in_process
from knotary.v1.state_pb2 import State
from knotary_staging.relating import relate, route_edges

HISTORIES = int(os.environ.get("KNOTARY_TEST_HISTORIES", "2"))
MODEL = """
sources: {sales: sales.csv, parts: parts.csv, lines: lines.json}
entities:
  Sale: {from: sales, key: id, mode: merge, types: {part: integer}}
  Part: {from: parts, key: id, mode: merge, types: {id: integer}}
  Line: {from: lines, mode: merge, types: {part: integer, other: integer}, KEY}
relationships:
  HAS: {through: Line, from: {entity: Sale, via: sale}, to: {entity: Part, via: part}, properties: [amount]}
  WITH: {through: Line, from: {entity: Part, via: other}, to: {entity: Part, via: part}}
  LIKE: {from: Sale.v, to: Part.v}
  FEATURES: {from: Sale.part, to: Part}
"""


class Shop:
    def __init__(self, path, seed):
        self.random = random.Random(seed)
        self.folder = in_process.Folder(path, MODEL.replace("KEY", "" if seed % 2 else "key: id"))
        self.sales, self.parts = {f"S{n}": 0 for n in range(10, 30, 2)}, dict.fromkeys(range(0, 20, 2), 0)
        self.lines = {n: self.line() for n in range(30)}

    def line(self, sale=None):
        part, other = self.random.choices(list(self.parts), k=2)
        sale = sale or self.random.choice(list(self.sales))
        return {"sale": sale, "part": part, "other": other, "amount": self.random.choice(["1", "2", None])}

    def edit(self, kind):
        pick, fresh = self.random.choice, max(self.lines) + 1
        if kind == "append":
            self.sales[sale := f"T{fresh}"] = 0
            self.lines |= {fresh: self.line(sale), fresh + 1: self.line(sale)}
        elif kind == "twin":
            self.lines |= {fresh: (line := self.line()), fresh + 1: dict(line)}
        elif kind == "stray":
            self.lines[fresh] = self.line("S15") | {"part": pick([3, 4, None])}
        elif kind == "new nodes":
            self.sales["S15"] = self.parts[3] = 0
        elif kind == "values":
            self.sales[pick(list(self.sales))] = self.parts[pick(list(self.parts))] = fresh
        elif kind == "line":
            self.lines[pick(list(self.lines))] = self.line()
        elif kind == "amount":
            self.lines[pick(list(self.lines))]["amount"] = pick([None, str(self.random.random())])
        elif kind == "last line gone":
            del self.lines[fresh - 1]
        else:
            nodes = pick([self.sales, self.parts])
            del nodes[pick(list(nodes))]

    def build(self, **card):
        for name, rows in (("sales", self.sales), ("parts", self.parts)):
            self.folder.write(
                f"{name}.csv", "id,v,part\n" + "".join(f"{key},{v},{v // 40}\n" for key, v in rows.items())
            )
        # All on one line, so that two links may give the very same edge.
        self.folder.write("lines.json", json.dumps([{"id": str(key), **line} for key, line in self.lines.items()]))
        self.folder.build(**card)

    def edges(self):
        return sum(line["sale"] in self.sales and line["part"] in self.parts for line in self.lines.values())


def contents(bench, related):
    def rows(*tables):
        return [row for table in tables if table.rows for row in bench.rows(f"from {bench.scan(table)}")]

    edges = [
        (rows(one.edges, one.unmatched.values), one.unmatched.from_rows, one.unmatched.to_rows, one.inputs)
        for one in related.edges
    ]
    return edges, {name: rows(*one.tables) for name, one in related.superseded.items() if one.tables}


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_reusing_the_last_build_changes_no_table(tmp_path, monkeypatch, seed):
    amended, amend = [], route_edges.amend_edges
    monkeypatch.setattr(route_edges, "amend_edges", lambda *given: amended.append(amend(*given)) or amended[-1])

    def both_ways(step, state):
        with monkeypatch.context() as plain:
            plain.setattr(relate, "only_imported", lambda *_: False)
            plain.setattr(route_edges, "_follows", lambda *_: False)
            whole = relate.relate(step, State.FromString(state.SerializeToString()))
        had = {name: one.nodes.rows for name, one in state.entities.items()}
        related = relate.relate(step, state)
        assert contents(step.bench, related) == contents(step.bench, whole)
        for name, one in related.entities.items():
            assert not one.HasField("most_removed") or one.most_removed >= had[name] - one.nodes.rows
        return related

    shop = Shop(tmp_path, seed)
    shop.build()
    monkeypatch.setattr(in_process, "relate", both_ways)
    runs = [["append"], ["twin", "last line gone"], ["stray", "new nodes"], ["values"], ["line"], ["node gone"]]
    runs += [["amount", "amount"]]
    kinds = [kind for run in shop.random.sample(runs, len(runs)) for kind in run]
    for kind in kinds:
        for one in [kind, *shop.random.sample(kinds, seed % 3)]:
            shop.edit(one)
        if seed and shop.random.random() < 0.1:
            shop.build(no_process=True)
        shop.build()
        assert shop.folder.state.edges[0].edges.rows == shop.edges()
    assert sum(table is not None for table in amended) >= len(kinds) // 3
