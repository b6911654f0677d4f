"""Opens the store that the settings name: the data folder, or a bucket."""

from functools import cache
from pathlib import Path

from knotary.settings import Settings
from knotary.storage.store import Store


def open_store(settings: Settings) -> Store:
    if not settings.store_url:
        return Store(settings.data)
    return _bucket(settings.store_url, settings.workspace, settings.data / "cache" / "store")


@cache
def _bucket(url: str, workspace: str, copies: Path) -> Store:
    from knotary.storage.bucket_store import BucketStore  # obstore is slow to import.

    return BucketStore(url, workspace, copies)
