"""One service's metrics, derived from its calls and its log events. No label takes its values from users."""

import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.metrics import disable_created_metrics

from knotary.access.keys import Keys
from knotary.runtime import logs
from knotary.runtime.metrics.page import offering
from knotary.runtime.rpc import server
from knotary.settings import Settings

_CALL_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_STEP_BUCKETS = (0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600)
_GAUGES = {
    "snapshot": "The number of the snapshot that is served.",
    "snapshot_age_seconds": "Since the build of the snapshot that is served.",
    "jobs_waiting": "Jobs in the queue, less the one that runs.",
    "job_running_seconds": "Since the running job started; 0 if none runs.",
    "last_job_failed": "1 if the last job that ended failed.",
    "ledger_damaged": "1 if a record is lost from both copies, so that the ledger takes nothing.",
    "disk_free_bytes": "On the disk of the data folder.",
    "disk_size_bytes": "Of the disk of the data folder.",
}


def measuring(address: str, service: str, settings: Settings, keys: Keys) -> AbstractContextManager[None]:
    measures = _Measures(service, settings)
    logs.observers.append(measures.note_event)
    server.observers.append(measures.note_call)
    return offering(address, keys, lambda _authorization: measures.collect())


class _Measures:
    def __init__(self, service: str, settings: Settings) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._service, self._data, self._registry = service, settings.data, CollectorRegistry()
        ProcessCollector(registry=self._registry)
        ours: dict[str, Any] = {"namespace": "knotary", "registry": self._registry}
        self._calls = Counter("calls", "gRPC calls that ended.", ["method", "code"], **ours)
        self._call_seconds = Histogram(
            "call_seconds", "The time of gRPC calls, less those that follow.", ["method"], buckets=_CALL_BUCKETS, **ours
        )
        self._appended = Counter("appended_records", "Records that the ledger acknowledged.", **ours)
        self._jobs = Counter("jobs", "Jobs that ended.", ["outcome"], **ours)
        self._steps = Histogram("step_seconds", "The time of a job's steps.", ["step"], buckets=_STEP_BUCKETS, **ours)
        self._rejected = Counter("rejected_rows", "Rows and documents that builds set aside.", **ours)
        self._mended = Counter("repairs", "Damaged files, streams and indexes that were made again.", **ours)
        self._complaints = Counter("log_lines", "Warnings and errors in the log.", ["level"], **ours)
        Gauge("serving", "1 once the service has started.", **ours).set_function(lambda: self._serving)
        for level in ("warning", "error"):  # A series that starts at 1 shows no increase.
            self._complaints.labels(level)
        self._serving, self._built_at, self._job_started = False, 0.0, 0.0
        # A gauge is offered only once it has a value: a service with no snapshot has no age of 0.
        self._gauges: dict[str, float] = {}

    def note_call(self, method: str, code: str, seconds: float | None) -> None:
        name = method.removeprefix("/").removeprefix("knotary.v1.")
        self._calls.labels(name, code).inc()
        if seconds is not None:
            self._call_seconds.labels(name).observe(seconds)

    def note_event(self, event: Mapping[str, Any]) -> None:
        if event["level"] in ("warning", "error"):
            self._complaints.labels(event["level"]).inc()
        if "mended" in event:
            self._mended.inc()
        if "waiting" in event:
            self._gauges["jobs_waiting"] = event["waiting"]
        match event["event"]:
            case "serving":
                self._serving = True
            case "appended":
                self._appended.inc(event["records"])
            case "the ledger is whole" | "the ledger is damaged" as state:
                self._gauges["ledger_damaged"] = state.endswith("damaged")
            case "swapped":
                self._gauges["snapshot"], self._built_at = event["snapshot"], event.get("built_at", time.time())
            case "job started":
                self._job_started = time.monotonic()
            case "job done" | "job failed" | "job cancelled" as end:
                self._jobs.labels(end.removeprefix("job ")).inc()
                self._job_started = 0
                if "reopens" not in event:  # A read of an old snapshot must not hide that the last build failed.
                    self._gauges["last_job_failed"] = end == "job failed"
                self._rejected.inc(event.get("rejected", 0))
                for step, seconds in event["steps"].items():
                    self._steps.labels(step).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        disk = shutil.disk_usage(self._data)
        gauges = self._gauges | {"disk_free_bytes": disk.free, "disk_size_bytes": disk.total}
        if built_at := self._built_at:
            gauges["snapshot_age_seconds"] = max(0, time.time() - built_at)
        if "jobs_waiting" in gauges:
            gauges["job_running_seconds"] = (started := self._job_started) and time.monotonic() - started
        ours = (GaugeMetricFamily(f"knotary_{name}", _GAUGES[name], value) for name, value in gauges.items())
        for metric in (*self._registry.collect(), *ours):
            metric.samples = [one._replace(labels={"service": self._service, **one.labels}) for one in metric.samples]
            yield metric
