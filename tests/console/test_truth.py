"""What the console says is so, and what it advises can be done in it."""

import json
import re

import pytest
from playwright.sync_api import expect

from console_firm import MODEL
from harness import eventually
from knotary_console.advice import reworded


def test_a_misspelt_file_or_column_is_marked_and_a_new_relationship_is_not_built(open_link, firm):
    wrong = MODEL.replace("buoys.csv", "bouys.csv").replace("name: town", "name: twon")
    wrong = wrong.replace("{from: sales, key: id", "{from: sales, key: idd")
    firm.write("knotary.yaml", wrong.replace("  SERVES:", "  NEAR: {from: Harbour, to: Site}\n  SERVES:"))
    v = open_link(firm.at("/model/edit"))
    mistakes = ["Line 9.*Did you mean 'buoys.csv'", "Line 13.*Did you mean 'town'", "Line 14.*key column 'idd'"]
    expect(v.page.locator(".mistake")).to_have_text(list(map(re.compile, mistakes)))
    expect(v.page.locator(".mistaken")).to_have_count(3)
    expect(v.text("None in the text")).to_have_count(0)

    firm.write("knotary.yaml", MODEL.replace("  SERVES:", "  NEAR: {from: Harbour, to: Site}\n  SERVES:"))
    firm.build("Buoy")
    v.go("Model")
    v.node("Harbour").press("Enter")
    expect(v.panel.get_by_role("row", name="NEAR")).to_contain_text("not built")
    expect(v.panel.get_by_role("row", name="SHIPS_FROM")).to_contain_text("3")


def test_a_paused_workflow_that_fails_promises_no_retry_and_calls_the_webhook(open_link, firm):
    firm.write("sites.csv", "id,town,lat,lon\nS1,Secret,north,0\n")
    v = open_link(firm.at("/workflows"))
    leap = v.region("leap")
    expect(leap).to_contain_text("Builds Site (clears staging).")
    v.button("Pause", leap).click()
    expect(leap).to_contain_text("Paused")
    v.button("Run now", leap).click()
    expect(leap).to_contain_text("Failed")
    expect(leap).not_to_contain_text("again")
    [call] = eventually(lambda: firm.hook.calls)
    assert (call["workflow"], call["job"], call["reason"]) == ("leap", firm.jobs()[0].id, "ERROR_REASON_BAD_INPUT")
    assert "north" not in json.dumps(call)


def test_a_preview_shows_every_change_and_a_stopped_build_can_be_forced(open_link, firm):
    before = firm.status()["build"]
    firm.write_products("new")
    firm.write("sales.csv", "id,customer\nO000,C1\n")
    v = open_link(firm.at("/build", entity=["Product", "Sale"]))
    v.button("Preview").click()
    expect(v.dialog.get_by_role("status")).to_have_text("Would stop")
    expect(v.dialog.locator(".step.failed")).to_contain_text("Check")
    expect(v.dialog.get_by_role("alert")).to_contain_text("If it is meant, choose Build anyway")

    product, sales = (v.dialog.locator(".difference", has_text=re.compile(f"^{name}")) for name in ("Product", "Sale"))
    product.get_by_text("1 changed").click()
    expect(product).to_contain_text("h: old → new")
    expect(product).to_contain_text(re.compile(r"flood\. old → .*flood\. new"))
    sales.get_by_text("599 removed").click()
    v.button("Show more of the other 594", sales).click()
    expect(v.button("Show more of the other 544", sales)).to_be_visible()
    assert sales.get_by_role("cell", name=re.compile(r"^O\d")).all_inner_texts() == [f"O{n:03}" for n in range(1, 56)]

    v.button("Build anyway").click()
    v.button("Build", v.dialog).click()
    expect(v.region("Job").get_by_role("status")).to_have_text("Done")
    expect(v.button("INCLUDES · 1 row")).to_be_visible()  # Its one unmatched line lacks both ends.
    assert firm.status()["nodes"]["Sale"] == 1

    v.go("Snapshots")
    v.button("Compare").click()
    sales = v.page.locator(".difference", has_text=re.compile("^Sale"))
    sales.get_by_text("599 removed").click()
    v.button("Show more of the other 549", sales).click()
    expect(sales.get_by_role("cell", name="O100")).to_be_visible()
    v.page.get_by_label("From").fill("2020-01-01")
    expect(v.page.locator(".difference")).to_have_count(0)

    served = firm.order(rollback=before)["snapshot"]
    expect(v.page.locator(".snapshot", has_text="Served")).to_contain_text(f"Snapshot {served}")


def test_a_link_keeps_its_snapshot_and_its_places(open_link, firm):
    def places(visit):
        expect(visit.text("places nearest to B519")).to_be_visible()
        return sorted(visit.page.locator(".node:visible title").all_text_contents())

    first = firm.status()["snapshot"]
    v = open_link(firm.at_node("Buoy", "B519", q="B0"))
    v.page.get_by_role("tab", name="Map").click()
    seen = places(v)
    v.node("B518").press("Enter")
    expect(v.panel.get_by_role("heading", level=2)).to_have_text("B518")
    v.button("Copy link").click()
    expect(v.text("The link is copied.")).to_be_visible()
    link = v.page.evaluate("navigator.clipboard.readText()")

    newer = firm.build("Depot")["snapshot"]
    warning = f"This is snapshot {first}. The newer snapshot {newer} is being served."
    expect(v.text(warning)).to_be_visible()
    v.page.goto(link)
    assert places(v) == seen
    expect(v.text(warning)).to_be_visible()

    v.page.evaluate("() => { navigator.clipboard.writeText = () => Promise.reject(new Error('refused')) }")
    v.button("Copy link").click()
    expect(v.dialog.get_by_role("textbox")).to_have_value(link)
    expect(v.text("The link is copied.")).to_have_count(0)
    v.button("Close").click()
    v.button("Show this in the newest").click()
    expect(v.text(f"Snapshot {newer} ·")).to_be_visible()


def test_the_map_and_the_graph_show_what_is_ticked_and_picked(open_link, firm):
    gone = json.dumps(["Site", "S9"])
    v = open_link(firm.at("/explore", tab="Map", hide="Buoy", node=gone, around=gone, open=json.dumps(["Site", "S1"])))
    expect(v.text("3 places.")).to_be_visible()
    expect(v.page.locator(".land path").first).to_be_attached()
    on_land = """([lon, lat]) => [...document.querySelectorAll(".land path")]
        .some((land) => land.isPointInFill(new DOMPoint(lon, lat)))"""
    assert [v.page.evaluate(on_land, point) for point in ([-1.55, 53.8], [1.5, 55])] == [True, False]
    for town in ("Hull", "Kingston"):
        v.page.locator(".node:visible", has_text=town).locator(".mark").click()
        expect(v.panel.get_by_role("heading", level=2)).to_have_text(town)
        expect(v.page.locator(".node[aria-pressed=true]:visible .tag")).to_have_text(town)

    v.page.get_by_role("tab", name="Graph").click()
    expect(v.node("Hull")).to_be_visible()
    v.page.get_by_role("checkbox", name="Site").click()
    expect(v.node("Hull")).to_have_count(0)


def test_namesakes_have_a_next_page_and_a_lost_token_leads_to_signing_in(open_link, firm):
    v = open_link(firm.at("/explore", "reader", q="ann lee"))
    results = v.region("Results").locator(".choice")
    expect(results).to_have_count(30)
    v.button("More results").click()
    expect(results).to_have_count(35)

    firm.keys.revoke(v.page.locator(".account .strong").inner_text())
    results.last.click()
    expect(v.panel).to_contain_text("Your token no longer works.")
    expect(v.text("Bearer")).to_have_count(0)
    v.button("Sign in with another token", v.panel).click()
    v.dialog.get_by_label("Token").fill(firm.link_token)
    v.page.keyboard.press("Enter")
    expect(v.panel.get_by_role("heading", level=2)).to_have_text("Ann Lee")


@pytest.mark.parametrize(
    ("message", "path"),
    [
        ("To start from the current files alone, build Van with --clear-staging.", "/build?entity=Van"),
        ("Van: 2 nodes have no staged row. A merge or --clear-graph removes such nodes.", "/build"),
        ("The rows are equal: set `distinct: true` on the import, or build with --distinct.", "/build"),
        ("Van: 1 bad row was set aside. See `knotary rejects`.", "/rejects"),
        ("`knotary rollback 3` brings it back.", "/snapshots"),
        ("/knotary.v1.BuildService/GetModel needs the role builder.", None),
    ],
)
def test_advice_for_the_command_line_becomes_the_consoles_own(message, path):
    words, pages = reworded(message)
    assert not re.search("--|knotary", words)
    assert list(pages.values()) == ([path] if path else [])
