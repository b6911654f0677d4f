"""Project folders with real services."""

import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from knotary.addresses import shown_address
from knotary.cli.follow import run_build
from knotary.cli.reading import run_query
from knotary.cli.running import shared_services
from knotary.cli.summary import summary_json
from knotary.errors import KnotaryError
from knotary.storage.state import load_state
from knotary.storage.store import Store
from knotary.v1.build_pb2 import BuildOrder, Card
from warm_start import COLD_VARIABLE, Forked

KNOTARY = Path(sys.executable).with_name("knotary")
SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

DEPOTS = """
sources: {depots: depots.csv, vans: vans.csv, drivers: drivers.csv}
entities:
  Depot: {from: depots, key: id, name: town}
  Van: {from: vans, key: id}
  Driver: {from: drivers, key: id}
relationships:
  BASED_AT: {from: Van.depot, to: Depot}
  DRIVES: {from: Driver.van, to: Van}
"""


def public_data(name):
    if not (SHARED_DATA / name).exists():
        stop = pytest.fail if os.environ.get("PUBLIC_DATA_REQUIRED") else pytest.skip
        stop(f"the public data set {name} is not in {SHARED_DATA}")
    return SHARED_DATA / name


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Project:
    """`cli` runs the command. The other calls go over gRPC, to services that start on first use."""

    def __init__(self, folder):
        self.folder, self.data = folder, folder / "knotary-data"
        folder.mkdir(parents=True, exist_ok=True)
        self._exit, self._session, self.stack = ExitStack(), None, None

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def model(self, text):
        self.write("knotary.yaml", textwrap.dedent(text).lstrip("\n"))

    def table(self, content, entity="key: id", source=""):
        """One entity, T, read from t.csv."""
        self.model(f"sources:\n  t: {{path: t.csv, {source}}}\nentities:\n  T: {{from: t, {entity}}}\n")
        self.write("t.csv", content)

    def depots(self):
        self.model(DEPOTS)
        self.write("depots.csv", "id,town\nD1,Leeds\nD2,Derby\n")
        self.write("vans.csv", "id,depot\nV1,D1\nV2,D2\n")
        self.write("drivers.csv", "id,van\nR1,V1\n")

    @property
    def session(self):
        if self._session is None:
            self.stack, self._session = self._exit.enter_context(shared_services(self.folder, None))
        return self._session

    def stop(self):
        self._exit.close()
        self._session = None

    def build(self, *entities, force=False, related=False, **card):
        cards = [Card(entity=name, **card) for name in entities]
        return self.order(cards=cards, every=Card(**card), force=force, related=related)

    def order(self, **order):
        return summary_json(run_build(self.session, BuildOrder(**order)))

    def failure(self, *entities, **card):
        with pytest.raises(KnotaryError) as raised:
            self.build(*entities, **card)
        assert "internal error" not in str(raised.value)
        return str(raised.value)

    def status(self):
        return summary_json(self.session.status().summary)

    def rows(self, cypher, **parameters):
        return sorted(map(tuple, run_query(self.session, cypher, parameters)[1]), key=repr)

    def one(self, cypher, **parameters):
        [(value,)] = self.rows(cypher, **parameters)
        return value

    def state(self):
        return load_state(Store(self.data), self.session.ledger().head().commit)

    def records(self):
        return list(self.session.ledger().read())

    def start(self, *args, env=None, warm=False):
        return (Forked if warm else subprocess.Popen)(
            [KNOTARY, *map(str, args)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def cli(self, *args, status=0, env=None):
        """Returns standard output, or standard error if the command should fail."""
        with self.start(*args, env=env, warm=True) as command:
            out, err = command.communicate(timeout=120)
        assert command.returncode == status, err
        assert "Traceback" not in err
        return err if status else out

    def json(self, *args, env=None):
        return json.loads(self.cli(*args, "--json", env=env))

    def processes(self):
        """Those that were started for this folder."""
        assert os.environ[COLD_VARIABLE], "a test that looks at processes must be marked `cold`"
        # The system shows a forked service with the environment of the process that it was forked from.
        children = self.stack.children.values() if self.stack else ()
        forked = {child.process.pid for child in children if child.process.poll() is None}
        return [
            one
            for one in psutil.process_iter(["environ"])
            if one.pid in forked or (one.info["environ"] or {}).get("KNOTARY_PROJECT") == str(self.folder)
        ]


class Served(Project):
    """A project whose services include the gateway."""

    @property
    def session(self):
        if self._session is None:
            self.stack, self._session = self._exit.enter_context(shared_services(self.folder, None, ["gateway"]))
        return self._session

    @property
    def url(self):
        return shown_address("http", self.session.addresses["http"])

    def http(self, token=None, **options):
        """An HTTP client for the gateway, with the admin's token unless another, or "" for none, is given."""
        import httpx2

        token = self.session.token if token is None else token
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return httpx2.Client(base_url=self.url, headers=headers, trust_env=False, **{"timeout": 60} | options)
