"""The console loses nothing that was typed or chosen, and does nothing twice."""

from playwright.sync_api import expect

from console_firm import MODEL
from harness import eventually

SAVED, UNSAVED = "Saved. The next build uses it.", "Not saved."


def type_at_end(v, words):
    v.page.locator(".cm-content").click()
    v.page.keyboard.press("Control+End")
    v.page.keyboard.insert_text(words)


def test_save_sends_what_is_on_the_screen_and_only_once(open_link, firm):
    v, path = open_link(firm.at("/model/edit")), firm.folder / "knotary.yaml"
    type_at_end(v, "# one")
    v.page.evaluate("() => { socket.io.engine.transport.ws.send = () => {} }")
    type_at_end(v, " two")
    v.page.keyboard.press("Control+s")
    v.page.evaluate("new Promise((back) => socket.once('connect', back).io.engine.transport.ws.close())")
    expect(v.text(UNSAVED)).to_be_visible()
    type_at_end(v, " three")
    v.page.keyboard.press("Control+s")
    v.page.keyboard.press("Control+s")
    expect(v.text(SAVED)).to_be_visible()
    assert path.read_text() == MODEL + "# one two three"
    expect(v.text("None in the text")).to_be_visible()
    expect(v.text("Someone else")).to_have_count(0)

    path.write_text(MODEL + "# theirs")
    type_at_end(v, " four")
    v.button("Save").click()
    expect(v.region("The other change").locator(".inserted")).to_have_text("+# theirs")
    assert path.read_text() == MODEL + "# theirs"
    v.button("Save mine over theirs").click()
    expect(v.text(SAVED)).to_be_visible()
    assert path.read_text() == MODEL + "# one two three four"


def test_a_draft_outlasts_a_restart(open_link, firm):
    v, address = open_link(firm.at("/model/edit")), firm.url
    expect(v.text(SAVED)).to_be_visible()
    firm.stop()
    type_at_end(v, "# typed while it was down")
    firm.up()
    assert firm.url == address
    expect(v.text("Your unsaved draft is back.")).to_be_visible()
    v.faults.clear()  # Whichever requests the stop cut off have failed. From here on, none may.
    v.button("Save").click()
    expect(v.text(SAVED)).to_be_visible()
    assert (firm.folder / "knotary.yaml").read_text() == MODEL + "# typed while it was down"


def test_an_old_link_keeps_a_good_token_and_signing_out_ends_every_tab(open_link, firm):
    v = open_link(firm.at("/model/edit"))
    type_at_end(v, "# unsaved")
    v.page.remove_listener("dialog", v.asked)  # If it asks whether to leave the page, the answer is no.
    other = v.context.new_page()
    other.goto("/workflows#token=of-an-earlier-run")
    expect(other.get_by_text("You are still signed in as builder")).to_be_visible()
    other.get_by_role("button", name="Sign out").click()
    expect(v.page.get_by_role("heading", name="Sign in")).to_be_visible()
    v.page.keyboard.press("Control+s")
    assert (firm.folder / "knotary.yaml").read_text() == MODEL


def test_cards_stay_and_a_double_click_acts_once(open_link, firm):
    v, before = open_link(firm.at("/build", entity="Site")), len(firm.jobs())
    v.choose(v.region("Site"), "Import mode", "Merge")
    v.go("Model")
    v.page.get_by_label("Find an entity").fill("harb")
    v.page.keyboard.press("Enter")
    v.button("Build Selected (1)").click()
    expect(v.text("2 entities queued")).to_be_visible()
    expect(v.region("Site")).to_contain_text("Merge")

    v.button("Preview").dblclick(delay=40)
    expect(v.dialog.get_by_role("status")).to_have_text("Done")
    v.button("Close").click()
    v.button("Run build").dblclick(delay=40)
    expect(v.text("is queued.")).to_be_visible()
    v.button("Save as workflow").click()
    v.page.get_by_label("Name").fill("twice")
    v.page.get_by_label("Schedule").fill("0 2 29 2 *")
    v.button("Save").dblclick()
    expect(v.region("twice")).to_contain_text("Builds Site (merge), Harbour.")
    eventually(lambda: firm.jobs()[0].summary.build)
    assert [job.order.plan for job in firm.jobs()[: len(firm.jobs()) - before]] == [False, True]


def test_a_search_result_adds_to_the_graph_and_back_takes_it_away(open_link, firm):
    v = open_link(firm.at_node("Site", "S3", q="seawolf"))
    expect(v.node("Oban")).to_be_visible()
    v.region("Results").get_by_role("button", name="Seawolf").click()
    expect(v.node("Seawolf")).to_be_visible()
    expect(v.node("Oban")).to_be_visible()
    v.page.go_back()
    expect(v.panel.get_by_role("heading", level=2)).to_have_text("Oban")
    expect(v.node("Oban")).to_be_visible()
    expect(v.node("Seawolf")).to_have_count(0)
