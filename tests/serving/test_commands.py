import csv
import subprocess
import sys
from decimal import Decimal
from xml.etree import ElementTree

import pyarrow.parquet as pq

AWKWARD = 'Cork\n- MAKES -> Good "Forged" [1] <&> \x01'


def exported(firm, folder, form):
    assert firm.json("export", folder, "--format", form)["snapshot"] == 1
    return [sum(firm.status()[kind].values()) for kind in ("nodes", "edges")]


def test_search_show_and_ground(firm):
    assert firm.json("search", "nunez") == [{"entity": "Staff", "key": ["P3"], "name": "José Núñez", "match": "words"}]
    shown = firm.cli("show", "Sale", 2026, 10)
    assert [line.split()[:4] for line in shown.splitlines()[-3:]] == [
        ["BOUGHT", "<-", "Firm", "F2"],
        ["HAS", "->", "Good", "G1"],
        ["HAS", "->", "Good", "H0"],
    ]
    assert 'MAKES <- Firm "Ørsted, Müller & Co"' in firm.cli("ground", "chai", "--snapshot", 1)


def test_an_exported_database_opens_with_plain_kuzu(firm, tmp_path):
    _, edges = exported(firm, tmp_path, "kuzu")
    # Kuzu cannot be imported beside Ladybug, which other tests load into this process.
    count = "import kuzu; print(kuzu.Connection(kuzu.Database('graph.kuzu')).execute(input()).get_all())"
    query = "MATCH ()-[r]->() RETURN count(*)"
    printed = subprocess.check_output([sys.executable, "-c", count], input=query, text=True, cwd=tmp_path)
    assert printed == f"[[{edges}]]\n"
    assert "not empty" in firm.cli("export", tmp_path, "--format", "kuzu", status=2)


def test_parquet_keeps_types_and_names_ends_by_key(firm, tmp_path):
    counts = exported(firm, tmp_path, "parquet")
    assert [sum(len(pq.read_table(f)) for f in tmp_path.glob(f"{kind}-*")) for kind in ("nodes", "edges")] == counts
    assert pq.read_table(tmp_path / "nodes-Good.parquet")["price"][0].as_py() == Decimal("1.50")
    first = pq.read_table(tmp_path / "edges-HAS.parquet").to_pylist()[0]
    assert [first[name] for name in ("_src.year", "_src.number", "_dst.id", "units")] == [2026, 9, "G1", 4]


def test_neo4j_files_join_up(firm, tmp_path):
    def rows(option):
        for argument in (tmp_path / "import.args").read_text().split():
            if argument.startswith(f"--{option}="):
                with (tmp_path / argument.partition("=")[2]).open(newline="", encoding="utf-8") as file:
                    yield from (list(row.items()) for row in csv.DictReader(file))

    def end(cell):
        return cell[0].partition("(")[2], cell[1]

    counts = exported(firm, tmp_path, "neo4j")
    nodes = {end(row[0]): dict(row) for row in rows("nodes")}
    edges = [(nodes[end(row[0])], row[2][1], nodes[end(row[1])]) for row in rows("relationships")]
    assert [len(nodes), len(edges)] == counts
    [maker] = [start for start, label, to in edges if label == "MAKES" and to["id:string"] == "H0"]
    assert maker["also:string[]"] == "Ropeworks\x1fHRW"
    assert AWKWARD in [node.get("town:string") for node in nodes.values()]


def test_graphml_is_well_formed_whatever_the_values(firm, tmp_path):
    counts = exported(firm, tmp_path, "graphml")
    root = ElementTree.parse(tmp_path / "graph.graphml").getroot()
    names = {key.get("id"): key.get("attr.name") for key in root.iterfind("{*}key")}
    nodes = {node.get("id"): {names[d.get("key")]: d.text for d in node} for node in root.iterfind(".//{*}node")}
    edges = [(nodes[e.get("source")].get("id"), nodes[e.get("target")].get("id")) for e in root.iterfind(".//{*}edge")]
    assert [len(nodes), len(edges)] == counts
    assert ("P3", "F3") in edges
    assert AWKWARD.replace("\x01", "\ufffd") in [node.get("town") for node in nodes.values()]
