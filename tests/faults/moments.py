"""The moments of a build at which a fault can be made to strike. Each is a listener for the director."""

import threading
from pathlib import Path

from knotary.ledger.archive import unseal
from knotary.ledger.records import kind_name, open_batch

STEPS = ("collect", "pin", "import", "extract", "relate", "process", "check", "swap")
ENDS = ("job done", "job failed", "job interrupted")


class InStep:
    """Strikes some time into a step, and at the latest as it ends. `strike` says whether it found its victim."""

    def __init__(self, step, delay, strike):
        self._step, self._delay, self._strike = step, delay, strike
        self._entered, self._left, self._lock = False, threading.Event(), threading.Lock()
        self.struck = False

    def __call__(self, event):
        if event.event == "step" and event.step == self._step and not self._entered:
            self._entered = True
            if self._delay or not self._try():
                threading.Thread(target=self._keep_trying, daemon=True).start()
        elif event.event in ("step", *ENDS) and self._entered:
            self._try(last=True)

    def _keep_trying(self):
        self._left.wait(self._delay)
        while not (self._try() or self._left.wait(0.01)):
            pass

    def _try(self, last=False):
        with self._lock:
            if not (self.struck or self._left.is_set()):
                self.struck = bool(self._strike())
            if last:
                self._left.set()
            return self.struck


class AtWrite:
    """Strikes once, just before one operation of one durable write. What `strike` returns is the call's errno."""

    def __init__(self, point, strike):
        self._point, self._strike, self._first = point, strike, threading.Lock()

    def __call__(self, event):
        return self._strike(event) if self._point in points_of(event) and self._first.acquire(blocking=False) else None

    @property
    def struck(self):
        return self._first.locked()


def points_of(event):
    """The process, the kind of file and the operation. A segment counts for each kind of record that it holds."""
    if event.event == "change":
        return [(event.process, event.what, "change")]
    if event.event != "write":
        return []
    parts = Path(event.path).parts
    area = "/".join(parts[parts.index("knotary-data") + 1 : -1][:2])
    kinds = (
        {kind_name(e.envelope.kind) for e in open_batch(unseal("", bytes.fromhex(event.content)))}
        if event.content
        else [""]
    )
    return [(event.process, f"{area} {kind}".strip(), event.operation) for kind in kinds]


def write_points(rig):
    """Every one that a build passes, found by watching one."""
    points = set()
    with rig.director.listening(lambda event: points.update(points_of(event))):
        rig.build(new_mail=True)
        rig.audit()
    assert {"archive/segments commit", "archive/content", "state/tables"} <= {area for _, area, _ in points}
    return sorted(points)


def disturbed_build(rig, moment, what, **options):
    """Builds until a fresh `moment()` has struck, and audits."""
    for _ in range(10):
        with rig.director.listening(moment()) as listener:
            rig.build(**options)
            rig.audit()
        if listener.struck:
            rig.tally[what] += 1
            return
    raise AssertionError(f"no chance came for one of the {what}")
