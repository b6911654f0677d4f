import threading

import pytest

from knotary.errors import BadInputError, CancelledError
from knotary.storage.store import Store
from knotary.tables.workbench import Workbench

ENDLESS = "select count(*) from range(1000000000000000) t(i) where i % 7 = 3"


def test_results_and_the_failure_come_in_the_order_of_the_tasks_and_the_rest_stop(bench):
    later_failed = threading.Event()

    def first(own):
        assert later_failed.wait(60)
        return own.rows(f"from {own.temporary('select 1')}")

    def second(_):
        assert later_failed.wait(60)
        raise BadInputError("second")

    def third(own):
        own.temporary("select 3")
        later_failed.set()
        raise BadInputError("third")

    results = bench.side_by_side([first, second, third, lambda own: own.rows(ENDLESS)])
    assert next(results) == [(1,)]
    with pytest.raises(BadInputError, match="second"):
        next(results)
    assert bench.rows("select 4") == [(4,)]


def test_cancelling_a_bench_stops_its_tasks(tmp_path):
    with Workbench.opened(Store(tmp_path), tmp_path) as bench, pytest.raises(CancelledError):
        threading.Timer(0.2, bench.cancel).start()
        list(bench.side_by_side([lambda own: own.rows(ENDLESS)] * 20))


def test_a_cancel_that_comes_just_before_a_statement_starts_still_stops_it(tmp_path, monkeypatch):
    with Workbench.opened(Store(tmp_path), tmp_path) as bench, pytest.raises(CancelledError):
        monkeypatch.setattr(bench, "check_cancelled", bench.cancel)
        bench.rows(ENDLESS)
