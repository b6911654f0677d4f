"""A workbook's rows, a snapshot that is no longer kept, and taking records back. Forgetting waits 15 s for a server."""

import json
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from console_harness import Up
from format_samples import workbook
from knotary.ledger.client import LedgerClient
from knotary.runtime.process import Process
from knotary.settings import Settings
from knotary.v1.ledger_pb2 import RecordHeader
from knotary.v1.record_pb2 import RecordKind

pytestmark = pytest.mark.long

MODEL = """
sources: {parts: parts.xlsx, pings: {push: true}}
entities:
  Part: {from: parts, key: id, name: name}
  Ping: {from: pings, key: id, types: {n: integer}}
"""


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    p = Up(tmp_path_factory.mktemp("stores"))
    p.model(MODEL)
    p.up({"KNOTARY_KEEP_BUILDS": "1", "KNOTARY_KEEP_WAYPOINTS": "0"})
    try:
        for cost in (10, 11, 12):
            p.write("parts.xlsx", workbook(["id", "name", "price", "cost"], ["P1", "Seawolf Pump", 12, cost]))
            p.build()
        yield p
    finally:
        p.stop()


def test_a_workbooks_values_stand_under_their_headers(open_link, stores):
    v = open_link(stores.link_for("auditor", "admin"))
    v.go("Queue")
    v.page.goto(f"/explore?{urlencode({'node': json.dumps(['Part', 'P1'])})}")
    v.panel.locator("dt:text-is('cost') + dd button.origin").click()
    expect(v.dialog.locator("mark")).to_have_text("12")
    assert v.dialog.locator(".header-line").last.text_content() == "id │ name         │ price │ cost"
    assert v.dialog.locator(".cited span").first.text_content() == "P1 │ Seawolf Pump │ 12    │ "


def test_the_page_says_why_a_snapshot_that_is_not_kept_takes_a_while(open_link, stores):
    v = open_link(stores.link_for("historian", "reader"))
    v.go("Snapshots")
    expect(v.text("Not kept").last).to_be_visible()
    v.page.get_by_role("link", name="Explore", exact=True).last.click()
    expect(v.text("That snapshot is no longer kept")).to_be_visible()
    expect(v.text("Snapshot 1 ·")).to_be_visible()


def test_a_batch_that_stops_a_build_is_retracted_from_its_job(open_link, stores):
    header = RecordHeader(kind=RecordKind.RECORD_KIND_BATCH, source="pings", path="b.csv")
    record = stores.session.ledger().append(header, b"id,n\nX,many\n").index
    assert f"knotary retract {record}" in stores.failure()
    v = open_link(stores.link)
    v.go("Queue")
    v.button(f"Retract record {record}").click()
    v.button("Retract", v.dialog).click()
    expect(v.text(f"Record {record} is retracted.")).to_be_visible()
    assert stores.build()["nodes"] == {"Part": 1, "Ping": 0}


def test_a_receipt_stays_the_same_once_the_last_copy_has_confirmed(open_link, stores):
    settings = Settings(stores.folder, "default", stores.session.addresses)
    as_server = LedgerClient(Process("graph", settings).channel("ledger"))
    as_server.confirm_erasure("away", 0)
    record = max(one.index for one in stores.records() if one.path == "parts.xlsx")
    v = open_link(stores.link_for("officer", "admin"))
    v.go("Forget")
    v.page.get_by_label("Or a whole record").fill(str(record))
    v.button("Preview").click()
    result = v.region("Result")
    result.get_by_label("Reason").fill("misfiled")
    expect(result.get_by_role("cell")).to_have_text(["parts.xlsx", str(record), "All", "", "", ""])
    v.button("Forget", result).click()
    v.button("Forget", v.dialog).click()
    expect(result).to_contain_text("The graph server away has not emptied its cache, and may still answer")

    head = as_server.head()
    as_server.confirm_erasure("away", head.erasure)
    v.button("Try to finish").click()
    expect(result.locator(".good")).to_contain_text(f"record {head.erasure}, and build {head.commit.build} followed")
    expect(v.button("Try to finish")).to_have_count(0)
    assert stores.one("MATCH (p:Part) RETURN p.cost") == "11"
