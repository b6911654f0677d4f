"""Citations, edges, documents, earlier nights, decisions and views."""

import datetime
import json

from playwright.sync_api import expect


def test_a_citation_opens_a_passage_for_a_reader_and_a_row_for_an_admin(open_link, firm):
    v = open_link(firm.at_node("Product", "P1", role="reader"))
    price = v.panel.locator("dd", has_text="1249.50").get_by_role("button")
    v.panel.get_by_role("button", name="Recall · mail/recall.eml, line 9").click()
    expect(v.dialog.locator(".cited")).to_have_text(["9", "Every Seawolf made in March is leaking at the seal."])
    expect(v.dialog.locator("mark")).to_have_text("Seawolf")
    v.button("Close").click()
    price.click()
    expect(v.dialog).to_contain_text("only an admin can open its lines")
    expect(v.dialog).not_to_contain_text("dear")

    v.button("Sign in with another token").click()
    v.dialog.get_by_label("Token").fill(firm.session.token)
    v.page.keyboard.press("Enter")
    expect(v.text("Role: admin")).to_be_visible()
    price.click()
    expect(v.dialog.locator("mark")).to_have_text("1.249,50")
    v.button("Close").click()

    v.button("INCLUDES from O000 to Seawolf").press("Enter")
    expect(v.panel.get_by_role("heading", level=2)).to_have_text("INCLUDES")
    v.panel.locator("dd", has_text="7").get_by_role("button", name="lines.csv, line 2").last.click()
    expect(v.dialog.locator(".cited").last).to_have_text("O000,P1,7")
    expect(v.dialog.locator("mark")).to_have_text("7")


def test_text_search_leads_to_a_reader_whose_mentions_lead_to_nodes(open_link, firm):
    v = open_link(firm.at("/explore", "reader", tab="Text", words="leaks", before="2026-05-04"))
    expect(v.text("No passage has those words")).to_be_visible()
    v.page.get_by_label("Before").fill("2026-05-05")
    v.button("Search text").click()
    expect(v.page.locator(".passage mark")).to_have_text("leaking")
    v.page.get_by_role("button", name="Recall · Gesa Morgen").click()
    expect(v.dialog.locator(".prose")).to_contain_text("Hello, Every Seawolf made in March is leaking at the seal.")
    v.dialog.get_by_role("button", name="Seawolf").click()
    expect(v.panel.get_by_role("heading", level=2)).to_have_text("Seawolf")


def test_six_hundred_orders_do_not_hide_the_one_site(open_link, firm):
    v = open_link(firm.at_node("Customer", "C1"))
    relationships = v.page.get_by_role("group", name="Relationships").get_by_role("button")
    expect(relationships).to_have_text(["PLACED to Sale600", "TRADES_AT to Site1"])
    expect(v.node("Hull")).to_be_visible()
    expect(v.text("26 nodes, 25 edges.")).to_be_visible()
    relationships.first.click()
    expect(v.text("51 nodes, 50 edges.")).to_be_visible()


def test_any_night_opens_by_number_or_date_with_its_rejects(open_link, firm):
    served = firm.build("Depot")["snapshot"]
    v = open_link(firm.at("/snapshots", "reader"))
    v.page.get_by_label("From").fill("1")
    v.page.get_by_label("To", exact=True).fill(str(datetime.datetime.now(datetime.UTC).date()))
    v.button("Compare").click()
    expect(v.text(f"From snapshot 1 to snapshot {served}")).to_be_visible()
    v.page.get_by_label("Snapshot or date").fill("2999-01-01")
    v.button("Open").click()
    expect(v.text(f"Snapshot {served} ·")).to_be_visible()

    v.page.goto(firm.at("/rejects", build=1))
    expect(v.text("Build 1 · 1 rejected row")).to_be_visible()
    expect(v.page.get_by_role("row", name="products.csv 3")).to_contain_text("dear")
    v.button("INCLUDES · 2 values").click()
    expect(v.page.get_by_role("row", name="P9 to Product 1")).to_be_visible()


def test_a_steward_corrects_splits_merges_and_undoes(open_link, firm):
    def decide(action, reason):
        v.dialog.get_by_label("Reason").fill(reason)
        v.button(action, v.dialog).click()
        expect(v.page.get_by_role("dialog")).to_have_count(0)

    v = open_link(firm.at_node("Customer", "C1", role="steward"))
    expect(v.panel).to_contain_text("by vat")
    v.button("Correct").click()
    v.choose(v.dialog, "Property", "name")
    expect(v.dialog.get_by_label("Value")).to_have_value("Brine Works")
    v.dialog.get_by_label("Value").fill("Brine & Sons")
    decide("Correct", "renamed in May")
    v.button("Split").click()
    expect(v.dialog.get_by_role("radio", name="W1")).to_be_checked()
    decide("Split", "two firms")

    v.go("Decisions")
    v.button("Merge", v.region("Namesakes").get_by_role("listitem").filter(has_text="N00")).click()
    v.dialog.get_by_role("radio", name="N01").click()
    decide("Merge", "one person")
    decisions = v.region("Decisions that stand").get_by_role("listitem")
    expect(decisions).to_contain_text(["name is Brine & Sons", "Split Customer W1", "Merge Customer N00 into N01"])
    firm.build("Customer")
    customers = dict(firm.rows("MATCH (c:Customer) RETURN c.id, c.name"))
    assert (customers["C1"], customers["W1"], "N00" in customers) == ("Brine & Sons", "Brine Ltd", False)

    for left in (2, 1, 0):
        v.button("Undo", decisions.first).click()
        v.button("Undo", v.dialog).click()
        expect(decisions).to_have_count(left)
        expect(v.page.get_by_role("dialog")).to_have_count(0)
    firm.build("Customer")
    assert firm.one("MATCH (c:Customer {id: 'C1'}) RETURN c.name") == "Brine Works"


def test_a_view_can_be_looked_through_and_its_reader_gets_no_more(open_link, firm):
    v = open_link(firm.at_node("Product", "P1"))
    expect(v.panel).to_contain_text("1249.50")
    v.page.locator(".q-select", has_text="View as").click()
    v.page.get_by_role("option", name="floor").click()
    expect(v.text("1 node · 0 edges · as the view floor has it")).to_be_visible()
    expect(v.panel).to_contain_text("Seawolf")
    expect(v.panel.locator("dt", has_text="about")).to_be_visible()
    expect(v.panel).not_to_contain_text("1249")

    v.page.goto(firm.at("/", "reader", "floor"))
    expect(v.text("View: floor")).to_be_visible()
    expect(v.page.get_by_role("navigation").get_by_role("link")).to_contain_text(["Exploration", "Snapshots"])
    expect(v.page.get_by_role("navigation").get_by_role("link")).to_have_count(2)
    v.page.goto(f"/explore?node={json.dumps(['Site', 'S1'])}")
    expect(v.panel.get_by_role("alert")).not_to_contain_text("Hull")
    v.go("Snapshots")
    expect(v.region("History")).to_contain_text("1 node")
    expect(v.page.get_by_role("alert")).to_have_count(0)
