"""The two things that browsers do most differently: the clipboard, and downloads.

Playwright cannot drive a distribution's Firefox, so this speaks WebDriver BiDi to it.
"""

import itertools
import json
import shutil
import subprocess

import pytest
from websockets.sync.client import connect

from harness import eventually

CONTROL = "\ue009"


class Firefox:
    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self.send("session.new", capabilities={})
        self.tab = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": (number := next(self._ids)), "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(120))).get("id") != number:
            pass
        assert reply["type"] == "success", reply
        return reply["result"]

    def evaluate(self, script):
        return self.send("script.evaluate", expression=script, target={"context": self.tab}, awaitPromise=True)[
            "result"
        ]

    def find(self, selector, words=""):
        """Waits for an element with some words in it."""
        return self.evaluate(f"""new Promise((found) => setInterval(() => {{
            const one = [...document.querySelectorAll({selector!r})].find((it) => it.textContent.includes({words!r}));
            if (one) found(one);
        }}, 100))""")

    def click(self, selector, words=""):
        element = {"type": "element", "element": {"sharedId": self.find(selector, words)["sharedId"]}}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", "x": 0, "y": 0, "origin": element}, *presses])

    def paste(self):
        self._perform("key", [{"type": kind, "value": key} for kind in ("keyDown", "keyUp") for key in (CONTROL, "v")])

    def _perform(self, device, actions):
        self.send(
            "input.performActions", context=self.tab, actions=[{"type": device, "id": device, "actions": actions}]
        )


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("there is no firefox on PATH to drive the console with")
    profile = tmp_path / "profile"
    profile.mkdir()
    # Without names to look up, Firefox calls nothing but the console.
    settings = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path), "network.dns.disabled": True}
    (profile / "user.js").write_text("".join(f"user_pref({n!r}, {json.dumps(v)});\n" for n, v in settings.items()))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "WebDriver BiDi listening" in line)
            with connect(f"{address}/session", proxy=None, open_timeout=120) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def test_copy_link_and_download_proof(firefox, firm, tmp_path):
    firefox.send("browsingContext.navigate", context=firefox.tab, url=firm.at_node("Site", "S3"), wait="complete")
    firefox.find(".node", "Oban")
    firefox.click("button", "Copy link")
    firefox.find(".q-notification", "The link is copied.")
    link = firefox.evaluate("location.href")["value"]
    firefox.click("input[aria-label='Search by name or key']")
    firefox.paste()
    assert firefox.evaluate("document.activeElement.value")["value"] == link

    firefox.click("button", "Download proof")
    proof = tmp_path / "Site-S3.proof"
    eventually(lambda: proof.exists() and proof.stat().st_size, 60)
    assert "sites.csv" in firm.cli("verify", proof)
