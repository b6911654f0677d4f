"""The console over TLS. Forgetting is tried here too, since it rewrites the history of its project."""

import json
import socket
import ssl

import httpx2
import pytest
import trustme
from playwright.sync_api import expect

from console_harness import Up


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    issued, project = authority.issue_cert("127.0.0.1"), Up(folder / "project")
    with socket.create_server(("127.0.0.1", 0)) as held:
        env = {"KNOTARY_CONSOLE_ADDRESS": f"tls://127.0.0.1:{held.getsockname()[1]}"}
    for name, pem in {
        "CA": authority.cert_pem,
        "CERT": issued.cert_chain_pems[0],
        "KEY": issued.private_key_pem,
    }.items():
        pem.write_to_path(folder / name)
        env[f"KNOTARY_TLS_{name}"] = str(folder / name)
    try:
        project.write_sources()
        project.up(env)
        project.build()
        yield project
    finally:
        project.stop()


def test_pages_and_their_socket_speak_tls(open_link, secured):
    trusting = ssl.create_default_context(cafile=secured.folder.parent / "CA")
    assert httpx2.get(secured.url, verify=trusting, trust_env=False, timeout=60).status_code == 200
    with pytest.raises(httpx2.TransportError):
        httpx2.get(secured.url.replace("https", "http"), trust_env=False, timeout=60)
    v = open_link(secured.link, ignore_https_errors=True)  # The browser does not know the test's authority.
    v.go("Exploration")
    v.button("Copy link").click()
    expect(v.text("The link is copied.")).to_be_visible()
    assert v.page.evaluate("navigator.clipboard.readText()").startswith("https://127.0.0.1:")
    assert any(url.startswith("https://") and "websocket" in url for url in v.requested)


def test_an_admin_previews_and_forgets_a_node(open_link, secured):
    v = open_link(secured.link_for("officer", "admin"), ignore_https_errors=True)
    v.go("Exploration")
    v.region("Results").get_by_role("button", name="Ada Quill").click()
    v.panel.get_by_role("link", name="Forget").click()
    v.button("Preview").click()
    result = v.region("Result")
    expect(result.get_by_role("row", name="drivers.csv 2")).to_contain_text("Ada Quill")
    assert secured.status()["nodes"]["Driver"] == 1

    result.get_by_label("Reason").fill("request 114")
    v.button("Forget", result).click()
    v.button("Forget", v.dialog).click()
    expect(result).to_contain_text("Content was erased from 1 record.")
    expect(result).not_to_contain_text("Ada")
    with v.page.expect_download() as download:
        v.button("Download receipt").click()
    assert json.loads(download.value.path().read_text())["records"][0]["path"] == "drivers.csv"
    assert secured.status()["nodes"]["Driver"] == 0
    v.go("Queue")
    expect(v.region("Job")).to_contain_text("Content was erased from 1 record.")
