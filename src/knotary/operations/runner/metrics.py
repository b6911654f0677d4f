"""Under `knotary up`, one page has the metrics of every service, and says which had to be restarted."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, suppress
from http.client import HTTPConnection, HTTPException

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.parser import text_string_to_metric_families

from knotary.access.keys import Keys
from knotary.operations.runner.stack import Stack
from knotary.runtime.metrics.page import offering

_SCRAPE_SECONDS = 3


def offering_all(
    address: str, stack: Stack, answering: Mapping[str, bool], restarts: Mapping[str, int]
) -> AbstractContextManager[None]:
    def gather(authorization: str) -> Iterable[Metric]:
        up = GaugeMetricFamily("knotary_service_up", "1 if it answered the last probe.", labels=["service"])
        again = CounterMetricFamily("knotary_restarts", "After it ended or hung.", labels=["service"])
        for service, answered in answering.items():
            up.add_metric([service], answered)
            again.add_metric([service], restarts[service])
        merged: dict[str, Metric] = {}
        with ThreadPoolExecutor() as scrapers:
            for page in scrapers.map(lambda one: _scrape(one, authorization), stack.metrics.values()):
                for metric in text_string_to_metric_families(page):
                    if (first := merged.setdefault(metric.name, metric)) is not metric:
                        first.samples += metric.samples
        return [up, again, *merged.values()]

    return offering(address, Keys(stack.settings.keys), gather)


def _scrape(address: str, authorization: str) -> str:
    """A service's page of metrics, or nothing if it is down."""
    with suppress(OSError, HTTPException), closing(HTTPConnection(address, timeout=_SCRAPE_SECONDS)) as connection:
        connection.request("GET", "/metrics", headers={"authorization": authorization})
        if (reply := connection.getresponse()).status == 200:
            return reply.read().decode()
    return ""
