"""A project that `knotary up` serves, and the console in a browser."""

import re
import signal

from playwright.sync_api import expect

from harness import Project
from knotary.access.keys import ADMIN, Keys, Role
from knotary.cli.session import Session
from knotary.operations.runner.folder import Folder
from knotary.v1.build_pb2 import ListJobsRequest
from knotary.v1.build_pb2_grpc import BuildServiceStub

PATIENCE_MS = 60_000
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)> {{7*7}} `${alert(3)}` \"'"

MODEL = """
# The depots of a made-up firm.
name: depots
sources:
  depots: depots.csv
  vans: vans.csv
  hired: hired.csv   # from the agency
  drivers: drivers.csv
  pings: {push: true}
  notes: notes/*.txt
entities:
  Depot: {from: depots, key: id, name: town, types: {lat: float, lon: float}, location: {lat: lat, lon: lon}}
  Van: {key: id, types: {seats: integer}, max_rejects: 1, imports: [{from: vans}, {from: hired}]}
  Driver: {from: drivers, key: id, name: name}
  Ping: {from: pings, key: id}
relationships:
  BASED_AT: {from: Van.depot, to: Depot}
  DRIVES: {from: Driver.van, to: Van}
extraction: {documents: [notes], dictionaries: [Depot]}
"""


class Up(Project):
    """Its services are those of the command, as a user would run it."""

    def write_sources(self):
        self.model(MODEL)
        quoted = MARKUP.replace('"', '""')
        self.write("depots.csv", f'id,town,lat,lon\nD1,Leeds,53.8,-1.55\nD2,Derby,52.92,-1.47\nD3,"{quoted}",51.5,0\n')
        self.write("vans.csv", "id,depot,seats\nV1,D1,2\nV2,D2,3\nV3,<b>D9</b>,2\nV4,D1,<i>two</i>\n")
        self.write("hired.csv", "id,depot,seats\nV5,D3,9\n")
        self.write("drivers.csv", "id,name,van\nR1,Ada Quill,V1\n")
        self.write("notes/roof.txt", "😀 The <u>roof</u> at Leeds leaks.\n")

    def up(self, env=None):
        self._command = self.start("up", env=env, warm=True)
        self._exit.callback(self._end)
        self.link = next(found[0] for line in self._command.stderr if (found := re.search(r"http\S+#token=\S+", line)))
        self.url, _, self.link_token = self.link.partition("/#token=")
        self.keys = Keys(self.data / "keys")
        self._session = Session(Folder(self.folder).announced("serving"), self.keys.token(ADMIN), lasting=True)

    def link_for(self, name, role, view=""):
        return f"{self.url}/#token={self.keys.issue(name, Role(role), view)}"

    def edit(self, name, old, new):
        content = (self.folder / name).read_text()
        assert old in content
        self.write(name, content.replace(old, new))

    def jobs(self):
        return BuildServiceStub(self.session.channel).ListJobs(ListJobsRequest()).jobs

    def _end(self):
        self._command.send_signal(signal.SIGTERM)
        self._command.communicate(timeout=60)


class Visit:
    """One browser profile. It notes everything that no page should do."""

    def __init__(self, browser, url, width=1440, **options):
        self.url, self.faults, self.requested = url, [], []
        self.context = browser.new_context(
            base_url=url,
            viewport={"width": width, "height": 900 if width > 1280 else 768},
            permissions=["clipboard-read", "clipboard-write"],
            **options,
        )
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.new_page()
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("dialog", self.asked)
        self.page.on("websocket", lambda socket: self.requested.append(socket.url.replace("ws", "http", 1)))
        self.context.on("request", lambda request: self.requested.append(request.url))

    def asked(self, dialog):
        if dialog.type != "beforeunload":
            self.faults.append(f"a script ran: {dialog.message}")
        dialog.accept()

    def end(self):
        self.context.close()
        assert self.faults == [], self.faults
        assert [url for url in self.requested if not url.removeprefix("blob:").startswith(f"{self.url}/")] == []
        assert [url for url in self.requested if "knotary_" in url] == []

    def go(self, section):
        self.page.get_by_role("navigation").get_by_role("link", name=section).click()
        expect(self.page.get_by_role("heading", level=1)).to_have_text(section)

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def text(self, words):
        return self.page.get_by_text(words)

    @property
    def panel(self):
        return self.page.get_by_role("complementary")

    @property
    def dialog(self):
        return self.page.get_by_role("dialog").last

    def node(self, name):
        return self.page.locator(".drawing").get_by_role("button", name=re.compile(f"^{re.escape(name)}, "))

    def choose(self, within, label, *options):
        field = within.locator(".q-select", has_text=label)
        expect(field).not_to_have_class(re.compile("q-field--disabled"))
        field.locator(".q-select__dropdown-icon").click()
        for option in options:
            self.page.get_by_role("option", name=option, exact=True).click()
            expect(field).to_contain_text(option)
        if "q-select--multiple" in field.get_attribute("class"):
            self.page.keyboard.press("Escape")
        expect(self.page.get_by_role("listbox")).to_have_count(0)
