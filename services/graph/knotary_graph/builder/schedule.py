"""When a workflow is due."""

import datetime
import zoneinfo

from cronsim import CronSim

_RETRY_SECONDS = (10, 60, 300, 900)


def next_run(cron: str, timezone: str, after: datetime.datetime) -> datetime.datetime:
    """As Debian's cron: a time that the clocks skip runs when they have changed, and one that they repeat runs once."""
    times = (due.astimezone(datetime.UTC) for due in CronSim(cron, after.astimezone(zoneinfo.ZoneInfo(timezone))))
    return next(due for due in times if due > after)


def retry_delay(retries_so_far: int) -> datetime.timedelta:
    return datetime.timedelta(seconds=_RETRY_SECONDS[min(retries_so_far, len(_RETRY_SECONDS) - 1)])
