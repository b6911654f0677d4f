import datetime
from decimal import Decimal

import pytest

from knotary.errors import BadRequestError, NoSnapshotError, NotFoundError
from knotary.runtime.rpc.channel import calling
from knotary.v1.graph_pb2 import (
    EXPORT_FORMAT_GRAPHML,
    EXPORT_FORMAT_NEO4J,
    EXPORT_FORMAT_PARQUET,
    ExportRequest,
    GetSchemaRequest,
)
from knotary.v1.graph_pb2_grpc import GraphServiceStub
from knotary.v1.node_pb2 import GetNodeRequest
from knotary.values.messages import from_value, to_value

TYPES = "{n: integer, x: float, d: 'decimal(18,2)', b: boolean, day: date, at: timestamp, l: list}"
FULL = {
    "n": -7,
    "x": 0.1,
    "d": Decimal("-1234567890123.45"),
    "b": True,
    "day": datetime.date(1969, 12, 31),
    "at": datetime.datetime(2024, 3, 2, 4, 30, 0, 5, datetime.UTC),
}
CELLS = '-7;0.1;-1234567890123.45;yes;1969-12-31;2024-03-01 23:30:00.000005-05:00;["a","é"]'


def get(p, entity, *key, snapshot=0):
    request = GetNodeRequest(entity=entity, key=map(to_value, key), snapshot=snapshot)
    with calling("graph"):
        node = GraphServiceStub(p.session.channel).GetNode(request).node
    return {name: from_value(value) for name, value in node.properties.items()}


def test_every_type_survives_the_engine_in_every_row(p):
    rows = "".join(f"K{n};{CELLS if n % 3 else ';' * 6}\n" for n in range(150_000))
    p.table(f"id;n;x;d;b;day;at;l\n{rows}", f"key: id, types: {TYPES}")
    p.build()
    assert get(p, "T", "K149999") == {"id": "K149999", "l": ["a", "é"], **FULL}
    assert get(p, "T", "K149997") == dict.fromkeys([*FULL, "l"]) | {"id": "K149997"}
    found = p.rows("MATCH (t:T) RETURN DISTINCT cast(substring(t.id, 2, 6) AS INT64) % 3 > 0, t.n, t.d, t.b, t.at, t.l")
    assert found == [(False, *[None] * 5), (True, -7, float(FULL["d"]), True, FULL["at"], ["a", "é"])]
    assert p.one("MATCH (t:T) WHERE t.at = $at RETURN count(*)", at=FULL["at"]) == 100_000


def test_a_node_is_found_by_a_key_of_any_types(p):
    keys = [[name] for name in FULL] + [list(FULL)]
    entities = ", ".join(f"E{n}: {{from: t, key: {key}, types: {TYPES}}}" for n, key in enumerate(keys))
    p.model(f"sources: {{t: t.csv}}\nentities: {{{entities}}}")
    p.write("t.csv", f"n;x;d;b;day;at;l\n{CELLS}\n")
    p.build()
    for number, key in enumerate(keys):
        assert get(p, f"E{number}", *(FULL[part] for part in key))["n"] == -7
        assert get(p, f"E{number}", *(str(FULL[part]) for part in key))["n"] == -7


def test_empty_columns_entities_and_graphs_can_be_read(p, tmp_path):
    p.model(f"""
        sources: {{t: t.csv, none: none.csv}}
        entities:
          T: {{from: t, key: id, name: [s, n], aliases: [l, e, day], types: {TYPES[:-1]}, e: list}}}}
          E: {{from: none, key: id, name: id}}
        relationships: {{R: {{from: T.s, to: E}}}}
    """)
    p.write("t.csv", "id;s;n;x;d;b;day;at;l;e\nK;;;;;;;;;[]\n")
    p.write("none.csv", "id\n")
    p.build()
    graph = p.session.client
    [node] = graph.nodes()["nodes"]
    assert (node["name"], {value for value in node["properties"].values() if value}) == ("K", {"K"})
    assert (
        graph.expand("T", "K", labels=["R"])["edges"] == graph.batch_get([{"entity": "E", "key": "K"}])["nodes"] == []
    )
    for form, count in [(EXPORT_FORMAT_PARQUET, 3), (EXPORT_FORMAT_NEO4J, 4), (EXPORT_FORMAT_GRAPHML, 1)]:
        pieces = GraphServiceStub(p.session.channel).Export(ExportRequest(format=form))
        assert len({piece.file for piece in pieces if piece.file}) == count
    p.order(clear_entire_graph=True)
    assert graph.search("K")["hits"] == graph.ground("K")["entities"] == graph.nodes()["nodes"] == []


def test_odd_names_are_only_names(p):
    p.model("""
        sources: {t: t.csv}
        entities: {Order: {from: t, key: _id}}
        relationships: {FROM: {from: "Order.it's", to: Order}}
    """)
    p.write("t.csv", '_id,it\'s,"a"") `b",rowid,_record,_from\nA,A,1,2,3,4\n')
    assert p.build()["edges"] == {"FROM": 1}
    assert get(p, "Order", "A") == {
        "_id_": "A",
        "it's": "A",
        "a\") 'b": "1",
        "rowid": "2",
        "_record_": "3",
        "_from": "4",
    }


def test_the_schema(depots):
    schema = GraphServiceStub(depots.session.channel).GetSchema(GetSchemaRequest())
    assert (schema.snapshot, schema.digest) == (1, depots.status()["digest"])
    depot, based_at = schema.entities[0], schema.relationships[0]
    assert (depot.name, depot.key, [one.name for one in depot.properties]) == ("Depot", ["id"], ["id", "town"])
    assert (based_at.label, based_at.from_entity, based_at.to_entity, based_at.edges) == ("BASED_AT", "Van", "Depot", 2)


def test_what_is_not_there(depots, p):
    with pytest.raises(NotFoundError, match="D9"):
        get(depots, "Depot", "D9")
    with pytest.raises(NotFoundError, match="Did you mean 'Depot'"):
        get(depots, "Depto", "D1")
    with pytest.raises(NotFoundError, match="no snapshot 5"):
        get(depots, "Depot", "D1", snapshot=5)
    with pytest.raises(BadRequestError):
        get(depots, "Depot", "D1", "D2")
    p.depots()
    with pytest.raises(NoSnapshotError):
        p.rows("RETURN 1")
