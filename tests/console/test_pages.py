"""The console of a workspace that is built."""

import re
from urllib.parse import urlencode

import httpx2
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from console_harness import MARKUP


@pytest.fixture(scope="module")
def built(served):
    model = served.folder / "knotary.yaml"
    model.write_text(model.read_text() + "workflows: {leap: {cron: '0 2 29 2 *'}}\n")
    served.build()
    served.build("Depot")


def test_values_stay_text_and_a_link_brings_the_view_back(visit, built, served):
    v = visit()
    v.node("Depot").click()
    v.button("Browse all").click()
    expect(v.page.get_by_role("dialog").get_by_role("cell", name=MARKUP)).to_be_visible()

    v.page.goto("/explore?q=script")
    v.region("Results").get_by_role("button", name=MARKUP).click()
    expect(v.panel.get_by_role("heading", level=2)).to_have_text(MARKUP)
    expect(v.page.locator(".node title").first).to_have_text(f"{MARKUP} · Depot")
    v.page.get_by_role("tab", name="Map").click()
    v.node("Derby").click()
    expect(v.page.get_by_role("complementary").get_by_role("heading")).to_have_text("Derby")
    leeds, derby = (v.node(town).bounding_box() for town in ("Leeds", "Derby"))
    assert leeds["y"] < derby["y"]

    v.page.get_by_role("tab", name="Ground").click()
    v.page.get_by_role("textbox", name="Prompt").fill("What is wrong at leeds?")
    v.button("Ground prompt").click()
    expect(v.page.locator(".middle mark")).to_have_text("Leeds")

    v.page.get_by_role("tab", name="Cypher").click()
    query = v.page.get_by_role("textbox", name="Cypher query")
    query.fill("CREATE (:Depot {id: 'D4'})")
    v.button("Run query").click()
    expect(v.page.locator(".middle .notice.bad")).to_contain_text("CREATE")
    query.fill("MATCH (d:Depot {id: 'D3'}) RETURN d.town AS `<b>town</b>`")
    query.press("Control+Enter")
    expect(v.page.get_by_role("cell", name=MARKUP)).to_be_visible()
    v.button("Copy link").click()
    expect(v.page.get_by_text("The link is copied.")).to_be_visible()
    link = v.page.evaluate("navigator.clipboard.readText()")
    assert served.link_token not in link and "wrong" not in link

    other = visit(link)
    other.page.get_by_label("Token").fill(served.keys.issue("colleague", "reader"))
    other.page.keyboard.press("Enter")
    expect(other.page.get_by_role("columnheader", name="<b>town</b>")).to_be_visible()
    expect(other.page.get_by_role("complementary").get_by_role("heading")).to_have_text("Derby")
    other.page.get_by_role("tab", name="Graph").click()
    expect(other.node("V5")).to_be_visible()

    other.page.goto(f"/explore?{urlencode({'open': MARKUP})}")
    expect(other.page.get_by_text("This link is damaged")).to_be_visible()


def test_a_reader_sees_no_control_that_writes(visit, built, served):
    v = visit(served.link_for("looker", "reader"))
    writing = re.compile("Build|Edit|Save|Run|Pause|Roll back|Cancel|Clear entire")
    seen = {"/": "BASED_AT · 3", "/queue": "Totals", "/snapshots": "Snapshot 1", "/workflows": "Next run"}
    refused = {"/build": "This token cannot build", "/model/edit": "This needs the role builder"}
    for path, words in (seen | refused).items():
        if path != "/":
            v.page.goto(path)
        expect(v.page.get_by_text(words).first).to_be_visible()
        expect(v.page.locator("a, button:not(.choice)").filter(has_text=writing)).to_have_count(0)
    served.keys.revoke("looker")
    v.page.reload()
    expect(v.page.get_by_text("It may have been revoked.")).to_be_visible()


def test_the_model_is_saved_only_if_valid_and_unchanged(visit, built, served):
    path = served.folder / "knotary.yaml"
    before = path.read_text()
    v = visit()
    v.page.get_by_role("link", name="Edit YAML").click()
    v.page.locator(".cm-line", has_text="from: Driver.van").click()
    v.page.keyboard.press("End")
    v.page.keyboard.press("ArrowLeft")
    v.page.keyboard.type("s")
    expect(v.page.locator(".mistake")).to_contain_text(re.compile("Line 17.*Did you mean 'Van'"))
    expect(v.page.locator(".mistaken")).to_contain_text("to: Vans")
    expect(v.button("Save")).to_be_disabled()

    v.page.keyboard.press("Backspace")
    v.page.keyboard.press("End")
    v.page.keyboard.insert_text("  # één")
    v.button("Save").click()
    expect(v.page.get_by_text("Saved. The next build uses it.")).to_be_visible()
    assert path.read_text() == before.replace("to: Van}", "to: Van}  # één")

    path.write_text(before)
    v.page.locator(".cm-line", has_text="made-up").click()
    v.page.keyboard.type("!")
    v.button("Save").click()
    expect(v.page.get_by_text("Someone else has changed knotary.yaml").first).to_be_visible()
    assert path.read_text() == before


def test_other_sites_are_refused(served):
    assert served.json("status")["endpoints"]["console"] == served.url
    with httpx2.Client(base_url=served.url, trust_env=False, timeout=60) as http:
        own = http.get("/", headers={"origin": served.url})
        assert (own.status_code, own.cookies) == (200, {})
        assert "default-src 'self'" in own.headers["content-security-policy"]
        assert http.get(f"/%23token={served.link_token}").status_code == 404  # The fixture then reads the log.
        for foreign in ({"host": "other.example"}, {"origin": "http://other.example"}, {"origin": "null"}):
            assert http.get("/", headers=foreign).status_code == 403
    socket = served.url.replace("http", "ws") + "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
    with connect(socket, origin=served.url, proxy=None) as opened:
        assert "sid" in opened.recv()
    with pytest.raises(InvalidStatus, match="403"):
        connect(socket, origin="http://other.example", proxy=None)
