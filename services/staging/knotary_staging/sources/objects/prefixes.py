"""Whether an address lies under one of the operator's prefixes."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from knotary.addresses import is_loopback

_PORTS = {"http": 80, "https": 443}


def is_under(address: str, prefixes: Iterable[str]) -> bool:
    """Compares whole folders, so that `/exports` does not cover `/exports-private`."""
    parts = _parts(address)
    # Servers differ in what they take for a step upwards, so nothing that one of them might is allowed.
    if not parts or re.search(r"(^|[/\\])\.\.\s*([/\\;]|$)", unquote(unquote("/".join(parts)))):
        return False
    return any(allowed and parts[: len(allowed)] == allowed for allowed in (_parts(p.rstrip("/")) for p in prefixes))


def origin_of(address: str) -> str:
    """The scheme, host and port of a web address, or nothing if it is not one that may be fetched."""
    try:
        url = urlsplit(address)
        host, port = url.hostname or "", url.port or _PORTS.get(url.scheme)
    except ValueError:
        return ""
    is_private = url.scheme == "https" or (url.scheme == "http" and is_loopback(host))
    return f"{url.scheme}://{host}:{port}" if host and is_private else ""


def _parts(address: str) -> list[str]:
    if address.startswith("s3://"):
        bucket, *key = address.removeprefix("s3://").split("/")
        return [f"s3://{bucket}", *key]
    origin = origin_of(address)
    return [origin, *map(unquote, urlsplit(address).path.split("/")[1:])] if origin else []
