import datetime

import grpc
import pytest

from harness import DEPOTS, Project
from knotary.access.keys import Keys, Role
from knotary.cli.running import sign_in_link
from knotary.errors import BadModelError, BadRequestError, BadTokenError, StaleParentError
from knotary.model.load import parse_model
from knotary.runtime.rpc.channel import calling, open_channel
from knotary.v1 import model_pb2 as pb
from knotary.v1.build_pb2 import Card, SaveWorkflowRequest, Scope
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.record_pb2 import ImportMode
from knotary_graph.builder.workflow_text import with_workflow

CARDS = [
    Card(entity="Van", mode=ImportMode.IMPORT_MODE_MERGE, imports=["vans"], distinct=True, clear_staging=True),
    Card(entity="Depot", no_import=True, no_process=True, scope=Scope.SCOPE_NONE),
    Card(
        entity="Driver",
        scope=Scope.SCOPE_SELECTED,
        relationships=["DRIVES"],
        clear_graph=True,
        since=datetime.datetime(2026, 4, 3, 14, 5, tzinfo=datetime.UTC),
    ),
]
WORKFLOW = SaveWorkflowRequest(name="no", cron="*/5 * 29 2 *", timezone="Europe/Berlin", retries=2, cards=CARDS)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("model"))
    project.depots()
    assert project.session
    yield project
    project.stop()


@pytest.fixture
def path(running):
    (running.folder / "knotary.yaml").unlink()
    running.model(DEPOTS)
    return running.folder / "knotary.yaml"


@pytest.fixture
def builds(running, path):
    return BuildServiceStub(running.session.channel)


def test_the_description_says_what_a_card_would_cover(builds):
    van = builds.DescribeModel(pb.DescribeModelRequest()).entities[1]
    assert (van.name, van.key, van.related) == ("Van", ["id"], ["Depot", "Driver"])
    assert (van.relationships, van.incoming, van.outgoing) == (["BASED_AT", "DRIVES"], ["DRIVES"], ["BASED_AT"])


def test_a_reader_is_not_shown_the_text_of_a_mistake(running, builds, path):
    path.write_text(DEPOTS + "hunter2: x\n")
    token = Keys(running.data / "keys").issue("looker", Role.READER)
    reader = BuildServiceStub(open_channel(running.session.addresses["graph"], token))
    for stub, shown in ((builds, True), (reader, False)):
        with pytest.raises(grpc.RpcError) as raised:
            stub.DescribeModel(pb.DescribeModelRequest())
        assert ("hunter2" in raised.value.details()) == shown


def test_only_an_admin_may_point_a_password_at_a_new_host(running, builds, path):
    def save(stub, host):
        source = f"erp: {{url: 'postgresql://u:${{KNOTARY_SOURCE_PASSWORD}}@{host}/erp', table: t}}, "
        text = DEPOTS.replace("{depots:", "{" + source + "depots:")
        with calling("graph"):
            stub.SaveModel(pb.SaveModelRequest(text=text, replaces_sha256=stub.GetModel(pb.GetModelRequest()).sha256))

    token = Keys(running.data / "keys").issue("editor", Role.BUILDER)
    builder = BuildServiceStub(open_channel(running.session.addresses["graph"], token))
    save(builds, "ours.example")
    save(builder, "ours.example")
    with pytest.raises(BadModelError, match="only an admin"):
        save(builder, "theirs.example")
    assert "ours.example" in path.read_text()


def test_mistakes_come_with_their_lines(builds):
    def mistakes(text):
        return [(one.line, one.message) for one in builds.ValidateModel(pb.ValidateModelRequest(text=text)).mistakes]

    assert mistakes(DEPOTS) == []
    assert [line for line, _ in mistakes(DEPOTS.replace("from: vans", "from: van").replace("to: Van", "to: V"))] == [
        5,
        9,
    ]
    assert mistakes(DEPOTS + "name: other\n") == [(10, "`name` must stay 'default' while that workspace is running.")]


def test_a_large_csv_is_tried_by_its_start_and_what_is_not_opened_is_named(running, builds):
    running.write("large.csv", "id,remark\n" + '1,"two\nlines, é"\n' * 300_000)
    running.write("large.json", "[" + '{"id": 1},' * 500_000 + "{}]")
    text = """sources: {csv: large.csv, json: large.json, pings: {push: true}}
entities:
  A: {from: csv, key: id, name: remarks}
  B: {from: json, key: id, name: nothing}
  C: {from: pings, key: id}
"""
    reply = builds.ValidateModel(pb.ValidateModelRequest(text=text, with_sources=True))
    assert [(one.line, one.message) for one in reply.source_mistakes] == [
        (3, "A has no property 'remarks'. Did you mean 'remark'?")
    ]
    assert (list(reply.mistakes), reply.untried_sources) == ([], ["json", "pings"])


def test_saving_keeps_the_mode_the_line_ends_and_a_link(builds, path, tmp_path):
    target = tmp_path / "kept.yaml"
    target.write_bytes(DEPOTS.replace("\n", "\r\n").encode())
    target.chmod(0o640)
    path.unlink()
    path.symlink_to(target)
    got = builds.GetModel(pb.GetModelRequest())
    assert got.text == DEPOTS
    saved = builds.SaveModel(pb.SaveModelRequest(text=DEPOTS + "# é\n", replaces_sha256=got.sha256))
    assert target.read_bytes() == (DEPOTS + "# é\n").replace("\n", "\r\n").encode()
    assert (target.stat().st_mode & 0o777, path.is_symlink(), list(tmp_path.iterdir())) == (0o640, True, [target])
    assert saved.sha256 == builds.GetModel(pb.GetModelRequest()).sha256


def test_what_is_refused_changes_nothing(builds, path):
    got = builds.GetModel(pb.GetModelRequest())
    with pytest.raises(BadModelError, match="line 1"), calling("graph"):
        builds.SaveModel(pb.SaveModelRequest(text="sources: 3", replaces_sha256=got.sha256))
    with pytest.raises(BadRequestError, match="Lorry"), calling("graph"):
        builds.SaveWorkflow(SaveWorkflowRequest(name="n", cron="0 2 * * *", cards=[Card(entity="Lorry")]))
    assert path.read_text() == got.text

    builds.SaveWorkflow(WORKFLOW)
    theirs = path.read_text()
    with pytest.raises(BadRequestError, match="already"), calling("graph"):
        builds.SaveWorkflow(WORKFLOW)
    with pytest.raises(StaleParentError), calling("graph"):
        builds.SaveModel(pb.SaveModelRequest(text=got.text, replaces_sha256=got.sha256))
    assert path.read_text() == theirs != got.text


@pytest.mark.parametrize(
    "text",
    [
        DEPOTS + "# The end, with no line feed",
        DEPOTS + "...\n",
        DEPOTS + "workflows:  # none yet\n",
        DEPOTS + "workflows: {}  # none yet\n",
        DEPOTS + "workflows: {old: {cron: '0 1 * * *'}}\n",
        "workflows:\n    # 😀 Early\n    old:\n        cron: 0 1 * * *\n" + DEPOTS,
        "{"
        + DEPOTS.replace("}\n", "},\n")
        .replace("entities:", "entities: {")
        .replace("relationships:", "}, relationships: {")
        + "}}",
    ],
    ids=["no section", "document end", "empty", "empty braces", "braces", "block", "all in braces"],
)
def test_a_workflow_is_only_inserted(text):
    changed = with_workflow(text, WORKFLOW)
    remaining = iter(changed)
    assert all(character in remaining for character in text)
    workflows = parse_model(changed.encode()).file.workflows
    assert workflows.keys() - {"no"} == parse_model(text.encode()).file.workflows.keys()
    assert (workflows["no"].cron, workflows["no"].timezone, workflows["no"].retries) == (
        WORKFLOW.cron,
        "Europe/Berlin",
        2,
    )
    assert [card.as_card() for card in workflows["no"].cards] == CARDS


def test_the_sign_in_link_is_a_builders_and_ends_with_the_services(running):
    keys = Keys(running.data / "keys")
    with sign_in_link(running.stack.settings) as link:
        token = link.partition("#token=")[2]
        assert keys.caller(token).role is Role.BUILDER
    with pytest.raises(BadTokenError):
        keys.caller(token)
