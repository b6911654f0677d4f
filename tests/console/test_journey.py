"""One person's way through a new workspace. It is one test, since each part starts where the last one ended."""

import re

import pytest
from playwright.sync_api import expect

from console_harness import MARKUP
from knotary.v1 import build_pb2 as pb
from knotary.v1.record_pb2 import ImportMode


@pytest.mark.cold
def test_from_the_canvas_to_a_proof(visit, served, tmp_path):
    v = visit()
    select_on_the_canvas(v)
    fill_in_cards(v)
    set_in_bulk(v)
    preview_and_run(v, served)
    cancel_a_run(v, served)
    explore_and_trace(v, served, tmp_path)
    compare_and_roll_back(v, served)
    save_a_workflow(v, served)


def select_on_the_canvas(v):
    expect(v.page.get_by_text("There is no graph yet")).to_be_visible()
    assert v.page.url == f"{v.url}/"
    expect(v.button("Build Selected")).to_be_disabled()
    v.node("Ping").click()
    v.node("Van").press("Enter")
    panel = v.page.get_by_role("complementary")
    expect(panel.get_by_role("row", name="seats integer")).to_be_visible()
    expect(panel.get_by_role("row", name="hired hired preserving-merge")).to_be_visible()
    v.button("Build Selected (2)").click()
    expect(v.page.get_by_text("2 entities queued")).to_be_visible()


def fill_in_cards(v):
    van, available = v.region("Van"), v.region("Available")
    expect(v.region("Ping").get_by_role("checkbox", name="Distinct")).to_be_disabled()
    v.button("Remove Ping").click()
    expect(available.get_by_role("checkbox", name="Ping")).not_to_be_checked()
    v.button("Add related", van).click()
    expect(v.page.get_by_text("3 entities queued")).to_be_visible()
    available.get_by_label("Search entities").fill("doc")
    expect(available.get_by_role("checkbox")).to_have_count(1)
    v.button("Select all").click()
    expect(v.page.get_by_text("4 entities queued")).to_be_visible()

    expect(van.locator(".q-field--disabled", has_text="Select configuration")).to_be_visible()
    v.choose(van, "Import mode", "Insert")
    v.choose(van, "Select configuration", "hired", "vans")
    expect(van.get_by_text("2 rel")).to_be_visible()
    v.choose(van, "Relationship scope", "Selected")
    v.choose(van, "Select relationships", "DRIVES")
    expect(van.get_by_text("1 rel")).to_be_visible()


def set_in_bulk(v):
    v.button("Bulk set parameters").click()
    bulk = v.page.get_by_role("dialog")
    bulk.locator(".q-chip", has_text="Driver").locator(".q-chip__icon--remove").click()
    expect(bulk.locator(".q-chip")).to_have_count(3)
    v.choose(bulk.get_by_role("group", name="Staging"), "Clear", "On")
    bulk.get_by_label("Date/Time (UTC)").fill("2020-01-02T03:04")
    v.button("Set", bulk).click()
    expect(v.region("Depot").get_by_role("group", name="Staging").get_by_role("checkbox", name="Clear")).to_be_checked()


def preview_and_run(v, served):
    v.button("Preview").click()
    plan = v.page.get_by_role("dialog")
    plan.locator(".difference", has_text="Depot").get_by_text("3 added").click()
    expect(plan.get_by_text(f"town: {MARKUP[:50]}")).to_be_visible()
    assert served.status()["build"] is None
    v.button("Close", plan).click()

    v.button("Run build").click()
    expect(v.page.get_by_text("The build of 4 entities is queued.")).to_be_visible()
    bulk = {"clear_staging": True, "since": {"seconds": 1577934240}}
    assert {card.entity: card for card in served.jobs()[0].order.cards} == {
        "Van": pb.Card(
            entity="Van",
            mode=ImportMode.IMPORT_MODE_INSERT,
            imports=["hired", "vans"],
            scope=pb.SCOPE_SELECTED,
            relationships=["DRIVES"],
            **bulk,
        ),
        "Depot": pb.Card(entity="Depot", scope=pb.SCOPE_ALL, **bulk),
        "Document": pb.Card(entity="Document", scope=pb.SCOPE_ALL, **bulk),
        "Driver": pb.Card(entity="Driver", scope=pb.SCOPE_ALL),
    }
    v.page.get_by_role("link", name="View job").click()
    job = v.region("Job")
    expect(job.get_by_role("status")).to_have_text("Done")
    expect(job.get_by_role("row", name="vans.csv 5")).to_contain_text("<i>two</i>")
    v.button("BASED_AT · 1 row").click()
    expect(job.get_by_role("row", name="<b>D9</b> from Van 1")).to_be_visible()


def cancel_a_run(v, served):
    before = served.status()
    [extraction] = (one for one in served.processes() if "knotary_extraction" in one.cmdline())
    v.go("Build")
    extraction.suspend()  # The job then stays in that step.
    try:
        v.button("Run build").click()
        v.page.get_by_role("link", name="View job").click()
        expect(v.page.locator(".step.running")).to_contain_text("Extract")
        expect(v.page.locator(".step.done")).to_have_count(3)
        v.button("Cancel").click()
        expect(v.page.get_by_text("It was cancelled, and changed nothing.")).to_be_visible()
    finally:
        extraction.resume()
    expect(v.region("Jobs").get_by_role("button").first).to_contain_text("Cancelled")
    assert served.status() == before


def explore_and_trace(v, served, tmp_path):
    v.go("Exploration")
    v.page.get_by_label("Search by name or key").fill("lee")
    expect(v.region("Results").get_by_role("button")).to_have_count(1)
    v.region("Results").get_by_role("button", name="Leeds").click()
    panel = v.page.get_by_role("complementary")
    expect(panel.locator("dd", has_text="Leeds")).to_contain_text("depots.csv, line 2")
    expect(panel.locator("blockquote")).to_contain_text("The <u>roof</u> at Leeds leaks.")
    expect(panel.locator("mark")).to_have_text("Leeds")
    with v.page.expect_download() as download:
        v.button("Download proof").click()
    download.value.save_as(tmp_path / "leeds.proof")
    assert "depots.csv" in served.cli("verify", tmp_path / "leeds.proof")

    expect(v.node("Ada Quill")).to_have_count(0)
    v.node("V1").click()
    expect(v.node("Ada Quill")).to_be_visible()
    v.page.get_by_role("checkbox", name="Driver").click()
    expect(v.node("Ada Quill")).to_have_count(0)


def compare_and_roll_back(v, served):
    first = served.status()["digest"]
    v.go("Build")
    v.button("Clear entire graph").click()
    expect(v.page.get_by_text("Clear the entire graph?")).to_be_visible()
    assert not served.jobs()[0].order.clear_entire_graph
    v.button("Clear graph").click()
    v.page.get_by_role("link", name="View job").click()
    expect(v.region("Job").get_by_role("status")).to_have_text("Done")

    v.go("Snapshots")
    expect(v.region("Growth").locator("svg")).to_contain_text("#2")
    with v.page.expect_download() as download:
        v.button("Download checkpoint").click()
    assert download.value.path().read_text() == served.session.ledger().checkpoint().note
    v.button("Compare").click()
    expect(v.page.locator(".difference", has_text="Van")).to_contain_text("4 removed")
    v.button("Roll back").click()
    v.button("Roll back", v.page.get_by_role("dialog")).click()
    expect(v.region("Job").get_by_role("status")).to_have_text("Done")
    assert (served.status()["build"], served.status()["digest"]) == (3, first)


def save_a_workflow(v, served):
    v.go("Workflows")
    v.button("Save current cards as workflow").click()
    v.page.get_by_label("Name").fill("nightly")
    v.page.get_by_label("Schedule").fill("at night")
    v.button("Save").click()
    expect(v.page.get_by_role("dialog").get_by_text("is not a schedule")).to_be_visible()
    v.page.get_by_label("Schedule").fill("0 2 29 2 *")
    v.button("Save").click()
    nightly = v.region("nightly")
    expect(nightly).to_contain_text(re.compile(r"-02-29 02:00:00 UTC"))
    assert "# from the agency" in (served.folder / "knotary.yaml").read_text()
    v.button("Pause", nightly).click()
    expect(nightly).to_contain_text("Paused")

    served.write("drivers.csv", "id,name,van\nR1,Ada Quill,V1\nR1,Twice,V2\n")
    v.button("Run now", nightly).click()
    expect(nightly).to_contain_text("Failed")
    nightly.get_by_role("link").click()
    expect(v.region("Job").get_by_role("alert")).to_contain_text("drivers.csv")
    assert list(served.jobs()[0].order.cards[0].imports) == ["hired", "vans"]
