"""Random files, cards, model changes and rollbacks, through the real services, against plain dicts."""

import datetime
import itertools
import os

import duckdb
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

import reference
from knotary.model.workflows import WrittenCard

COLUMNS = {"depots": ["n"], "vans": ["depot", "n"], "extra": ["n", "note"]}
MODEL = """
    sources: {depots: depots.csv, vans: vans.csv, extra: extra.csv}
    entities:
      Depot: {from: depots, key: id, types: {n: TYPE}}
      Van: {key: id, imports: [{from: vans}, {from: extra}], types: {n: TYPE}}
    relationships:
      BASED_AT: {from: Van.depot, to: Depot}
"""
KEYS = st.sampled_from("ABCD")
CELLS = {"depot": KEYS | st.none(), "n": st.sampled_from(["1", "01", "2", None]), "note": st.sampled_from(["x", None])}
FILES = {
    name: st.dictionaries(KEYS, st.fixed_dictionaries({column: CELLS[column] for column in columns}))
    for name, columns in COLUMNS.items()
}
RARELY = st.sampled_from([False, False, False, True])


def cards_of(entity):
    return st.fixed_dictionaries(
        {
            "mode": st.sampled_from(["preserving-merge", "merge", "insert", "update", "delete", "preserving-merge"]),
            "imports": st.permutations(reference.IMPORTS[entity])
            | st.lists(st.sampled_from(reference.IMPORTS[entity]), max_size=1),
            "clear_staging": RARELY,
            "clear_graph": RARELY,
            "process": RARELY.map(lambda off: not off),
            "scope": st.sampled_from(["all", "none", "incoming", "outgoing"]),
            "since": st.sampled_from([None, None, None, 1, 2]),
        }
    )


class Builds(RuleBasedStateMachine):
    def __init__(self, project):
        super().__init__()
        self.project, self.files, self.typed = project, {}, False
        self.worlds, self.times = [reference.World()], [None]

    @initialize(files=st.fixed_dictionaries(FILES))
    def first_build(self, files):
        everything = {
            "mode": "preserving-merge",
            "clear_staging": False,
            "clear_graph": False,
            "process": True,
            "scope": "all",
            "since": None,
        }
        self.build(
            files, {name: everything | {"imports": imports} for name, imports in reference.IMPORTS.items()}, False
        )

    @rule(
        files=st.fixed_dictionaries({}, optional=FILES),
        cards=st.fixed_dictionaries({"Van": cards_of("Van")}, optional={"Depot": cards_of("Depot")})
        | st.fixed_dictionaries({"Depot": cards_of("Depot")}),
        retype=RARELY,
    )
    def build(self, files, cards, retype):
        self.typed ^= retype
        self.project.model(MODEL.replace("TYPE", "integer" if self.typed else "text"))
        self.files |= files
        for name, rows in files.items():
            lines = [
                ["id", *COLUMNS[name]],
                *([key, *(row[c] or "" for c in COLUMNS[name])] for key, row in rows.items()),
            ]
            self.project.write(f"{name}.csv", "".join(",".join(line) + "\n" for line in lines))
        number = len(self.worlds)
        cards = {
            name: card | {"since": card["since"] and max(1, number - card["since"])} for name, card in cards.items()
        }
        written = [
            WrittenCard(entity=name, **card | {"since": self.times[card["since"] or 0]}) for name, card in cards.items()
        ]
        self.agree(
            reference.build(self.worlds[-1], number, cards, self.files, self.typed),
            cards=[c.as_card() for c in written],
            force=True,
        )

    # Hypothesis picks rules evenly, and builds are where the meaning is.
    @precondition(lambda self: len(self.worlds) % 4 == 0)
    @rule(data=st.data())
    def rollback(self, data):
        number = data.draw(st.integers(1, len(self.worlds) - 1))
        self.agree(self.worlds[number], rollback=number)

    @precondition(lambda self: len(self.worlds) % 7 == 0)
    @rule()
    def clear_graph(self):
        self.agree(reference.clear_graph(self.worlds[-1]), clear_entire_graph=True)

    def agree(self, world, **order):
        built = self.project.order(**order)
        self.worlds.append(world)
        self.times.append(built["time"])
        for one in built["imports"]:
            deleted = one["removed"] if one["mode"] == "delete" else 0
            assert one["read"] == deleted + sum(
                one[n] for n in ("added", "updated", "unchanged", "skipped", "rejected")
            )
        state = self.project.state()
        for name, layers in world.entities.items():
            assert self.staged(state.entities[name].staged) == {
                key: (reference.present(row), self.times[layers.changed[key]]) for key, row in layers.staged.items()
            }
            nodes = (node for (node,) in self.project.rows(f"MATCH (x:{name}) RETURN x"))
            assert {node["id"]: reference.present({c: node.get(c) for c in CELLS}) for node in nodes} == {
                key: reference.present(row) for key, row in layers.nodes.items()
            }
        assert self.project.rows("MATCH (v)-[:BASED_AT]->(d) RETURN v.id, d.id") == sorted(world.edges)

    def staged(self, table):
        if not table.rows:
            return {}
        rows = (
            duckdb.read_parquet(f"{self.project.data}/state/tables/{table.sha256}.parquet").to_arrow_table().to_pylist()
        )
        return {
            row["p_id"]: (
                reference.present({column: row.get(f"p_{column}") for column in CELLS}),
                datetime.datetime.isoformat(row["_last_changed"], timespec="microseconds") + "Z",
            )
            for row in rows
        }

    def teardown(self):
        self.project.stop()


def test_staging_and_the_graph_agree_with_plain_dicts(projects):
    numbers = itertools.count()
    examples = int(os.environ.get("KNOTARY_TEST_EXAMPLES", "3"))
    run_state_machine_as_test(
        lambda: Builds(projects(str(next(numbers)))),
        settings=settings(max_examples=examples, stateful_step_count=16, phases=[Phase.generate]),
    )
