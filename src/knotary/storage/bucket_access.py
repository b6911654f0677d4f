"""How a bucket is reached, for the store and for sources alike: by the usual AWS_ variables."""

import os
import re
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from knotary.addresses import is_loopback
from knotary.errors import BadSetupError

if TYPE_CHECKING:
    from obstore.store import ClientConfig, RetryConfig

RETRIES: "RetryConfig" = {
    "max_retries": 6,
    "retry_timeout": timedelta(seconds=20),
    "backoff": {"init_backoff": timedelta(seconds=0.1), "max_backoff": timedelta(seconds=2), "base": 2},
}


def cause_of(error: Exception) -> str:
    """Why a call to the bucket failed.

    It leaves out the body of the server's answer, which can repeat the request's credentials.
    """
    text = str(error).partition("\n\nDebug source")[0]
    code = re.search(r"<Code>(\w+)</Code>", text)
    return " ".join([*text.partition("<")[0].split(), *(code.groups() if code else ())])[:400]


def has_credentials() -> bool:
    """Whether the environment has a key or names a role.

    Given neither, obstore would take whatever role the machine has, from the cloud's metadata address.
    """
    pairs = (("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"))
    return any(all(map(os.environ.get, pair)) for pair in pairs)


def client_options() -> "ClientConfig":
    endpoints = [urlsplit(url) for name, url in os.environ.items() if url and name.startswith("AWS_ENDPOINT")]
    if any(one.username or (one.scheme != "https" and not is_loopback(one.hostname or "")) for one in endpoints):
        raise BadSetupError("AWS_ENDPOINT_URL must be https://HOST:PORT. Only on loopback may it be http.")
    # The whole of a large file may take long; a pause may not.
    options: ClientConfig = {
        "allow_http": any(one.scheme == "http" for one in endpoints),
        "timeout": timedelta(hours=1),
        "read_timeout": timedelta(seconds=30),
    }
    if authority := os.environ.get("AWS_CA_BUNDLE"):
        options["root_certificate"] = Path(authority).read_bytes()
    return options
