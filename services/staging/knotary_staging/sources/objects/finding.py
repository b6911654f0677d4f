"""Which objects a source's path names, and whether the model may read them."""

import fnmatch
import glob
import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from knotary.errors import LimitError
from knotary.model.urls import without_credentials
from knotary.settings import Settings
from knotary_staging.sources.objects.prefixes import is_under, origin_of
from knotary_staging.sources.objects.web import FetchError, Web
from knotary_staging.sources.variables import filled_url

MAX_LISTED = 1_000_000
Method = Literal["GET", "HEAD"]


class Object(NamedTuple):
    # What the ledger calls it: its address, without a user, a password or a query.
    name: str
    web: Web
    # The URL for a request, which may hold a credential.
    url_for: Callable[[Method], str]
    # A hash of where it is, with the query and the server that the name leaves out.
    place: str
    # Its version, if a listing gave one.
    version: str = ""


def find_objects(settings: Settings, path: str, check_cancelled: Callable[[], None]) -> list[Object]:
    """The objects at an address or under a glob, by name. One address is taken on trust until it is fetched."""
    address = path if path.startswith("s3://") else filled_url(path)
    if address.startswith("http://") and not origin_of(address):
        raise FetchError("anyone on the way could change what comes by http://. Use https://.")
    if not is_under(address, settings.prefixes):
        raise FetchError("it is outside the project. The operator can allow a prefix in KNOTARY_ROOTS.")
    if not path.startswith("s3://"):
        return [Object(without_credentials(path), Web(settings.prefixes), lambda _: address, _hashed(address))]
    bucket, _, pattern = path.removeprefix("s3://").partition("/")
    if not pattern or pattern.endswith("/"):
        raise FetchError(f"it is a folder: write {path.rstrip('/') + '/*'!r}.")
    with _reporting():
        found = _Bucket(settings, bucket).matching(pattern, check_cancelled)
    # As with the data folder, a model may not read the ledger's own files.
    return [one for one in found if not is_under(one.name, [settings.store_url])]


def matches(key: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a key matches a glob, both split at slashes. As in a folder, a wildcard passes over hidden names."""
    if not (key and pattern):
        return not (key or pattern)
    is_hidden = key[0].startswith((".", "~$"))
    if pattern[0] == "**":
        return matches(key, pattern[1:] or ["*"]) or (not is_hidden and matches(key[1:], pattern))
    is_match = key[0] == pattern[0] or fnmatch.fnmatchcase(key[0], pattern[0])
    return is_match and (not is_hidden or key[0][0] == pattern[0][:1]) and matches(key[1:], pattern[1:])


class _Bucket:
    """obstore lists a bucket and signs the requests for its objects."""

    def __init__(self, settings: Settings, name: str) -> None:
        from obstore.store import S3Store  # Slow to import.

        from knotary.storage.bucket_access import RETRIES, client_options, has_credentials

        store = partial(S3Store, name, client_options=client_options(), retry_config=RETRIES)
        self._name, self._is_public = name, not has_credentials()
        self._web = Web(settings.prefixes, os.environ.get("AWS_CA_BUNDLE"))
        # Without a key, even one that is never sent, obstore would ask the cloud's metadata address for one.
        unsigned = {"access_key_id": "none", "secret_access_key": "none", "skip_signature": True}
        self._store = store(**unsigned) if self._is_public else store()  # type: ignore[arg-type]

    def matching(self, pattern: str, check_cancelled: Callable[[], None]) -> list[Object]:
        if pattern == glob.escape(pattern):
            return [self._object(pattern, "")]
        parts, found, listed = pattern.split("/"), list[Any](), 0
        folder = "/".join(takewhile(lambda part: part == glob.escape(part), parts))
        for page in self._store.list(folder or None):
            check_cancelled()
            if (listed := listed + len(page)) > MAX_LISTED:
                raise LimitError(f"s3://{self._name}/{folder} has over {MAX_LISTED:,} objects. Name a smaller folder.")
            found += page
        # Consoles stand for a folder by an empty object, whose closing slash obstore leaves out.
        folders = {one["path"][:at] for one in found for at, mark in enumerate(one["path"]) if mark == "/"}
        return [
            self._object(one["path"], (one["e_tag"] or "").strip('"'))
            for one in sorted(found, key=lambda one: one["path"].encode())
            if matches(one["path"].split("/"), parts) and (one["size"] or one["path"] not in folders)
        ]

    def _object(self, key: str, version: str) -> Object:
        name = f"s3://{self._name}/{key}"
        place = _hashed(f"{self._store.config.get('endpoint')} {name}")
        return Object(name, self._web, partial(self._url, key), place, version)

    def _url(self, key: str, method: Method) -> str:
        from obstore import sign

        with _reporting():
            url = sign(self._store, method, key, timedelta(minutes=15))
        return url.partition("?")[0] if self._is_public else url


def _hashed(address: str) -> str:
    """Leaves out the user and the password, which could be guessed from a hash."""
    return hashlib.sha256(f"{without_credentials(address)}?{address.partition('?')[2]}".encode()).hexdigest()


@contextmanager
def _reporting() -> Iterator[None]:
    from obstore.exceptions import BaseError

    from knotary.storage.bucket_access import cause_of

    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        raise FetchError(cause_of(error)) from None
