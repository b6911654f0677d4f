"""The NATS server's configuration: synced writes, and one user for each service with only what it needs."""

import json
from pathlib import Path

from knotary import durable
from knotary.keys import Keys
from knotary.nats_names import (
    WORK_CONSUMER,
    inbox_of,
    ledger_subject,
    nats_user,
    queue_stream,
    queue_subject,
    work_stream,
    work_subject,
)
from knotary.rpc.wire import require_loopback
from knotary.settings import Settings

_READ = ["$JS.API.DIRECT.GET.*"]


def may_publish(workspace: str) -> dict[str, list[str]]:
    """A stream's own `deny_delete` does not stop deleting or reconfiguring the stream. Leaving those out here does."""
    workers = f"{work_stream(workspace)}.{WORK_CONSUMER}"
    return {
        "ledger": [
            ledger_subject(workspace, "*"),
            "$JS.API.STREAM.CREATE.*",
            "$JS.API.STREAM.INFO.*",
            "$JS.API.STREAM.LIST",
            *_READ,
        ],
        "staging": _READ,
        "extraction": [
            *_READ,
            work_subject(workspace, ">"),
            *(f"$JS.API.STREAM.{call}.{work_stream(workspace)}" for call in ("CREATE", "PURGE")),
            *(f"$JS.API.CONSUMER.{call}.{workers}" for call in ("DURABLE.CREATE", "INFO", "MSG.NEXT")),
            f"$JS.ACK.{workers}.>",
        ],
        "graph": [
            queue_subject(workspace, ">"),
            *(f"$JS.API.{call}.{queue_stream(workspace)}" for call in ("STREAM.CREATE", "STREAM.PURGE", "DIRECT.GET")),
        ],
    }


def write_config(settings: Settings) -> Path:
    require_loopback(settings.addresses["nats"])
    keys, workspace = Keys(settings.keys), settings.workspace
    users = [
        {
            "user": nats_user(workspace, service),
            "password": keys.nats_password(service),
            "permissions": {"publish": {"allow": subjects}, "subscribe": {"allow": [f"{inbox_of(service)}.>"]}},
        }
        for service, subjects in may_publish(workspace).items()
    ]
    config = {
        "listen": settings.addresses["nats"],
        "jetstream": {"store_dir": str(settings.data / "stream"), "sync_interval": "always"},
        "accounts": {f"knotary_{workspace}": {"jetstream": "enabled", "users": users}},
    }
    path = settings.keys / "nats.conf"
    durable.write(path, json.dumps(config, indent=2, ensure_ascii=False).encode(), replace=True)
    return path
