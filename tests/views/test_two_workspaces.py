"""Two workspaces that differ only in what a view hides must give its reader the same replies, to every call."""

import asyncio
import difflib
import importlib
import io
import json
import os
import re
from functools import cache
from pathlib import Path

import grpc
import httpx2
import mcp
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass
from mcp.client.streamable_http import streamable_http_client

from harness import Served
from knotary import Client
from knotary.access.keys import Keys, Role
from knotary.settings import SERVICES
from knotary.storage.state import tables_in
from views.two_firms import NAMES, SALARY, SECRET, SHOPS, Firm

SEED = int(os.environ.get("KNOTARY_TEST_SEED", "1"))
CALLS = {
    f"/{service.full_name}/{method.name}": method
    for proto in sorted((Path(__file__).parents[2] / "proto/knotary/v1").glob("*.proto"))
    for service in importlib.import_module(f"knotary.v1.{proto.stem}_pb2").DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
POSITIONS = {"record", "line", "_record"}
TIME = re.compile(r"20\d\d-\d\d-\d\d[T ][\d:.]+(?:Z|\+00(?::00)?)?")
# Those of documents are data, and must agree.
DOCUMENTS_TIME = re.compile(r"2026-03-\d\d[T ]09:00")
channel_to = cache(grpc.insecure_channel)


def node(entity, key):
    return {"entity": entity, "key": [{"text": key}]}


SHOWN = [
    *(node("Employee", f"E{n}") for n in range(4)),
    *(node("Shop", key) for key in ("S0", "S1", "S8")),
    *(node("Customer", key) for key in ("B0", "B1", "C1")),
    *(node("Person", key) for key in ("ines@harbour.example", "i.varga@home.example", "name:paul winter")),
    *(node("Organisation", "harbour.example"), node("Document", "m1@harbour.example"), node("Topic", "P1")),
]
NOT_SHOWN = [
    *(node("Shop", key) for key in ("S9", "X1", "X2")),
    *(node("Employee", "X0"), node("Case", "X0"), node("Cas", "X0"), node("Sale", "T0")),
    *(node("Person", "pw@pilots.example"), node("Document", "m40@harbour.example")),
]
WORDS = [*NAMES, *SHOPS, "Ines Varga", "Paul Winter", "OPG", "Oban", "pallet", "rota", SECRET, "X1", "Buyer 1 Ltd"]
CYPHER = [
    *(
        f"MATCH (n:{name}) RETURN n ORDER BY n.id"
        for name in ("Employee", "Shop", "Customer", "Person", "Document", "Case")
    ),
    "MATCH (n:Visit) RETURN n ORDER BY n._key",
    "MATCH (a)-[r]->(b) RETURN label(a), label(r), label(b), count(*) ORDER BY label(a), label(r), label(b)",
    "MATCH (c)-[r:BOUGHT_AT]->(s) RETURN c.id, r, s.id ORDER BY r.id",
    *("MATCH (e:Employee) RETURN e.salary", "MATCH (e:Employee) RETURN e.salar", "MATCH ()-[r:AUDITS]->() RETURN r"),
    "MATCH ()-[r:BOUGHT_AT]->() RETURN r.margin",
]
EDGES = [
    ("Customer", "B1", "BOUGHT_AT", "S1"),
    ("Customer", "B0", "BOUGHT_AT", "S0"),
    ("Shop", "S1", "SUPPLIED_BY", "D0"),
    ("Employee", "E0", "AUDITS", "S0"),
    ("Document", "m1@harbour.example", "MENTIONS", "E0"),
]
# What a view's reader asks. A call that is not here must refuse that reader.
REQUESTS = {
    "GetCaller": [{}],
    "GetSchema": [{"samples": True, "snapshot": n} for n in range(5)],
    "GetNode": [one | {"snapshot": n} for one in SHOWN + NOT_SHOWN for n in (0, 1)],
    "BatchGetNodes": [{"nodes": [*SHOWN, *NOT_SHOWN[:4]]}],
    "ListNodes": [{}, {"limit": 3}, {"entities": ["Case"]}, {"added_after": {"seconds": 1}, "snapshot": 2}],
    "Search": [{"text": text, "limit": limit} for text in WORDS for limit in (0, 1)],
    "ResolveNames": [{"names": WORDS}],
    "Expand": [one | more for one in SHOWN + NOT_SHOWN for more in ({"depth": 2}, {"limit": 1}, {"labels": ["AUDIT"]})],
    "ListEdges": [{"nodes": SHOWN}],
    "FindPaths": [{"from_node": SHOWN[0], "to_node": one, "limit": 5} for one in SHOWN + NOT_SHOWN],
    "Ground": [{"prompt": f"What about {text} and the pallet?"} for text in WORDS],
    "Query": [{"cypher": cypher} for cypher in CYPHER],
    "ListSnapshots": [{}],
    "Diff": [{"from_snapshot": 1, "to_snapshot": 2}, {"from_snapshot": 2}],
    "Trace": [
        *SHOWN,
        *NOT_SHOWN,
        SHOWN[0] | {"proof": True},
        *(node(entity, key) | {"relationship": name, "to_key": [{"text": to}]} for entity, key, name, to in EDGES),
    ],
    "GetSource": [{"document": f"m{n}@harbour.example", "start": 0, "end": 4} for n in (1, 40)] + [{"record": 3}],
    "WatchSwaps": [{}],
    "Export": [{"format": f"EXPORT_FORMAT_{form}"} for form in ("PARQUET", "NEO4J", "GRAPHML", "LADYBUG")],
    "Near": [{"lat": 50, "lon": 1}, {"lat": 51, "lon": 1, "entities": ["Depot"], "limit": 1}],
    "SearchText": [{"text": text} for text in WORDS] + [{"text": "pallet", "sender": "Ines", "limit": 1}],
    "ReadDocument": [{"key": f"m{n}@harbour.example"} for n in (1, 40)],
    "ListNamesakes": [{"entity": name} for name in ("Employee", "Shop", "Person", "Case")],
    "GetCitation": [{"record": 0}, {"record": 1}, {"record": 10**6}],
}


@pytest.fixture(scope="module")
def firms(tmp_path_factory):
    """The firm with secrets, and the one without."""
    projects = [Served(tmp_path_factory.mktemp(name)) for name in ("rich", "bare")]
    try:
        for project, hiding in zip(projects, (True, False), strict=True):
            firm = Firm(project, SEED, hiding=hiding)
            project.built = [firm.build_night(night) for night in (1, 2, 3)]
            project.token = Keys(project.data / "keys").issue("north-desk", Role.READER, "north")
        yield projects
    finally:
        for project in projects:
            project.stop()


def without_positions(reply):
    """A reply, less its ledger positions and the times of its builds. Nothing else is taken out."""
    if isinstance(reply, dict) and reply.keys() == {"names", "values"}:  # A map, such as a node in Cypher.
        return without_positions(dict(zip(reply["names"], reply["values"], strict=True)))
    if isinstance(reply, dict):
        return {name: without_positions(part) for name, part in reply.items() if name not in POSITIONS}
    if isinstance(reply, list):
        return list(map(without_positions, reply))
    if isinstance(reply, str):
        text = TIME.sub(lambda time: time[0] if DOCUMENTS_TIME.match(time[0]) else "TIME", reply)
        return re.sub(r"record \d+|\[\d+\]", "[N]", text)
    return reply


def differences(*replies):
    """The lines in which two replies differ."""
    texts = (json.dumps(without_positions(one), indent=0, sort_keys=True).splitlines() for one in replies)
    return "\n".join(difflib.unified_diff(*texts, lineterm=""))


def exported(replies):
    files = {}
    for reply in replies[1:]:
        files[reply.file] = files.get(reply.file, b"") + reply.content
    for name, content in files.items():
        assert SECRET.encode() not in content
        if name.endswith(".parquet"):
            files[name] = json.loads(json.dumps(pq.read_table(io.BytesIO(content)).to_pylist(), default=str))
        elif name.endswith(".csv"):
            files[name] = pyarrow.csv.read_csv(io.BytesIO(content)).to_pylist()
            files[name] = [
                {column.split(":")[0] or column: str(cell) for column, cell in row.items()} for row in files[name]
            ]
        elif name.endswith(".graphml"):
            records = "|".join(re.findall(r'<key id="([^"]+)"[^>]*"_record"', content.decode()))
            files[name] = re.sub(rf'<data key="(?:{records})">\d+', "", content.decode())
        else:  # The bytes of a database vary. The queries compare what it holds.
            files[name] = None
    return files


def ask(address, token, path, fields):
    """A call's replies, or its error."""
    method = CALLS[path]
    request, reply = GetMessageClass(method.input_type)(**fields), GetMessageClass(method.output_type)
    call = channel_to(address).stream_stream(path, type(request).SerializeToString, reply.FromString)
    replies = call(iter([request]), metadata=[("authorization", f"Bearer {token}")], timeout=60)
    try:
        found = [next(replies)] if method.name == "WatchSwaps" else list(replies)
    except grpc.RpcError as error:
        return {"code": error.code().name, "error": error.details()}
    finally:
        replies.cancel()
    if method.name == "Export":
        return exported(found)
    for join in (join for one in found if method.name == "Trace" for join in one.joins):
        join.origin.ClearField("latest")  # It is only ever the origin's own position, until its file is issued again.
    return [MessageToDict(one, preserving_proto_field_name=True) for one in found]


@pytest.mark.parametrize("path", [path for path, method in CALLS.items() if method.name in REQUESTS])
def test_a_call_gives_the_same_replies_whatever_is_hidden(firms, path):
    answered = 0
    for fields in REQUESTS[CALLS[path].name]:
        rich, bare = (ask(firm.session.addresses["graph"], firm.token, path, fields) for firm in firms)
        assert not (differing := differences(rich, bare)), f"{fields}\n{differing}"
        assert str(SALARY) not in str(without_positions(rich))
        assert SECRET in str(fields) or SECRET not in str(rich)
        assert "error" not in rich or rich["code"] in ("NOT_FOUND", "INVALID_ARGUMENT", "PERMISSION_DENIED"), rich
        answered += "error" not in rich
    assert answered or CALLS[path].name == "GetCitation"


def test_every_other_call_refuses_a_view_at_every_service(firms):
    rich, _ = firms
    assert REQUESTS.keys() <= {method.name for method in CALLS.values()}
    for path in (path for path, method in CALLS.items() if method.name not in REQUESTS):
        answers = [ask(rich.session.addresses[service], rich.token, path, {}) for service in SERVICES]
        assert {answer["code"] for answer in answers} - {"UNIMPLEMENTED"} == {"PERMISSION_DENIED"}, path


def test_a_view_has_the_digest_of_a_workspace_that_never_had_the_rest(firms):
    rich, bare = firms
    with Client(rich.session.addresses["graph"], rich.token) as reader:
        digests = [one["digest"] for one in reversed(reader.snapshots()["snapshots"])]
    assert digests == [built["digest"] for built in bare.built]
    assert not set(digests) & {built["digest"] for built in rich.built}


def test_a_record_is_cited_only_if_the_view_has_a_value_of_it(firms):
    rich, _ = firms
    path = "/knotary.v1.GraphService/GetCitation"
    answers = [ask(rich.session.addresses["graph"], rich.token, path, {"record": one.index}) for one in rich.records()]
    sources = {
        answer[0]["citation"]["source"]
        for answer in answers
        if "error" not in answer and "source" in answer[0]["citation"]
    }
    assert sources == {"staff", "shops", "depots", "billing", "crm", "sales", "visits", "topics", "open"}
    assert {re.sub(r"\d+", "N", one["error"]) for one in answers if "error" in one} == {"There is no record N."}


def test_earlier_values_are_those_that_the_view_had(firms):
    rich, _ = firms
    with Client(rich.session.addresses["graph"], rich.token) as reader:
        assert not [one for one in reader.trace("Shop", "S8")["properties"] if one["earlier"]]
        [job] = [one for one in reader.trace("Employee", "E1")["properties"] if one["name"] == "job"]
        assert (job["current"]["value"], len(job["earlier"])) == ("buyer", 1)
        gone = reader.trace("Shop", "S9")
        assert (gone["snapshot"], gone["gone_in"]) == (1, 2)


def test_the_files_of_a_view_hold_nothing_else(firms):
    rich, _ = firms
    tables = [
        pq.read_table(rich.data / f"state/tables/{one.sha256}.parquet")
        for one in tables_in(rich.state().views["north"])
    ]
    held = str([(table.column_names, table.to_pylist()) for table in tables])
    assert "Omar Reed" in held
    assert [word for word in (SECRET, str(SALARY) + ",", "salary", "pilots") if word in held] == []


def test_the_gateway_gives_the_same_replies_too(firms):
    routes = [
        *(f"/v1/graph/context?q={text}&hops=2" for text in WORDS),
        f"/v1/graph/edges?entities={','.join(WORDS)}",
        *("/v1/graph/delta?since=2000-01-01T00:00:00Z", "/healthz", "/v1/schema", "/v1/nodes", "/v1/snapshots"),
        *("/v1/decisions", "/v1/views", "/v1/schema?view=south", "/v1/node?entity=Shop&key=X1"),
    ]

    async def tools(firm):
        headers = {"authorization": f"Bearer {firm.token}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
            mcp.Client(streamable_http_client(f"{firm.url}/mcp", http_client=http)) as client,
        ):
            asked = [("schema", {}), ("ground", {"prompt": "Omar Reed"}), ("query", {"cypher": CYPHER[1]})]
            return [(await client.call_tool(*one)).structured_content for one in asked]

    def replies(firm):
        with firm.http(firm.token) as http:
            return without_positions([*(http.get(route).json() for route in routes), *asyncio.run(tools(firm))])

    rich, bare = map(replies, firms)
    assert not (differing := differences(rich, bare)), differing
    assert all(rich[-3:])
    with firms[0].http() as admin:
        assert without_positions(admin.get("/v1/nodes?view=north").json()) == rich[routes.index("/v1/nodes")]
        assert SECRET in admin.get("/v1/nodes").text
