"""The NATS server's configuration: synced writes, and one user for each service with only what it needs."""

import json
import os
from pathlib import Path
from typing import Any

from knotary.access.keys import Keys
from knotary.addresses import Address, server_identity, tls_file
from knotary.errors import BadSetupError
from knotary.runtime import nats_names as names
from knotary.settings import Settings, chosen_address, given_keys
from knotary.storage import durable

ROUTES_USER = "routes"
_READ = ["$JS.API.DIRECT.GET.*", "$JS.API.STREAM.MSG.GET.*"]


def may_publish(workspace: str) -> dict[str, list[str]]:
    """The subjects that each service may publish to.

    A stream's own `deny_delete` does not stop deleting or reconfiguring the stream. Leaving those out here does.
    The eraser is no service: only `knotary forget` and a single machine's runner connect as that.
    """
    leases, workers = names.lease_bucket(workspace), f"{names.work_stream(workspace)}.{names.WORK_CONSUMER}"
    queue_calls = ("STREAM.CREATE", "STREAM.INFO", "STREAM.PURGE", "STREAM.DELETE", "STREAM.MSG.GET", "DIRECT.GET")
    return {
        "ledger": [
            names.ledger_subject(workspace, "*"),
            "$JS.API.STREAM.CREATE.*",
            "$JS.API.STREAM.INFO.*",
            "$JS.API.STREAM.NAMES",
            *_READ,
            f"$KV.{leases}.ledger",
        ],
        "staging": _READ,
        "extraction": [
            *_READ,
            names.work_subject(workspace, ">"),
            *(f"$JS.API.STREAM.{call}.{names.work_stream(workspace)}" for call in ("CREATE", "PURGE")),
            *(f"$JS.API.CONSUMER.{call}.{workers}" for call in ("DURABLE.CREATE", "INFO", "MSG.NEXT")),
            f"$JS.ACK.{workers}.>",
            f"$JS.ACK.*.*.{workers}.>",  # Later servers put their domain and a hash of the account first.
        ],
        "graph": [
            names.queue_subject(workspace, ">"),
            *(f"$JS.API.{call}.{names.queue_stream(workspace)}" for call in queue_calls),
            *(f"$JS.API.STREAM.{call}.KV_{leases}" for call in ("CREATE", "MSG.GET")),
            f"$KV.{leases}.builder",
        ],
        names.ERASER: ["$JS.API.STREAM.DELETE.*"],
    }


def write_config(settings: Settings) -> Path:
    """Writes the server's configuration, and returns its path.

    With keys from `knotary secrets`, the server has an account for each workspace among them.
    """
    keys, address = Keys(settings.keys), Address.parse(settings.addresses["nats"])
    if given_keys():
        workspaces = sorted(path.name.partition(".")[0] for path in settings.keys.glob("*.ledger.nats"))
        if not workspaces:
            raise BadSetupError(f"{settings.keys} has no users. NATS needs the folder `nats` of `knotary secrets`.")
        accounts = {f"knotary_{name}": _account(name, keys, f"{name}.") for name in workspaces}
    else:
        keys.make_secret(f"{names.ERASER}.nats")
        accounts = {f"knotary_{settings.workspace}": _account(settings.workspace, keys, "")}
    config: dict[str, Any] = {
        "listen": str(address.listening()),
        # Without a size it takes three quarters of the space that is free as it starts: on a full disk, none for good.
        "jetstream": {"store_dir": str(settings.data / "stream"), "sync_interval": "always", "max_file_store": 2**50},
        "accounts": accounts,
    }
    if address.tls:
        config["tls"] = _tls(address)
    if routes := os.environ.get("KNOTARY_NATS_ROUTES"):
        config |= _cluster(Address.parse_all(routes), keys.nats_password(ROUTES_USER))
    path = (settings.data / "run" if given_keys() else settings.keys) / "nats.conf"
    durable.write(path, json.dumps(config, indent=2, ensure_ascii=False).encode(), replace=True)
    return path


def _account(workspace: str, keys: Keys, prefix: str) -> dict[str, object]:
    users = [
        {
            "user": names.nats_user(workspace, service),
            "password": keys.nats_password(prefix + service),
            "permissions": {"publish": {"allow": subjects}, "subscribe": {"allow": [f"{names.inbox_of(service)}.>"]}},
        }
        for service, subjects in may_publish(workspace).items()
    ]
    return {"jetstream": "enabled", "users": users}


def _tls(address: Address) -> dict[str, object]:
    chain, key = server_identity(address)
    return {"cert_file": str(chain), "key_file": str(key), "timeout": 10}


def _cluster(routes: list[Address], password: str) -> dict[str, object]:
    """The configuration that joins this server to the others.

    Routes have TLS even on loopback, and a password too: an authority may have signed for others as well.
    """
    own = Address.parse(chosen_address("route") or "unset:0")
    if str(own) not in map(str, routes):
        raise BadSetupError("KNOTARY_ROUTE_ADDRESS must be this server's own among KNOTARY_NATS_ROUTES.")
    authority = tls_file("CA")
    cluster = {
        "name": "knotary",
        "listen": str(Address(own.host, own.port, tls=True).listening()),
        "advertise": str(own),
        "no_advertise": True,
        "tls": _tls(own) | ({"ca_file": str(authority)} if authority else {}),
        "authorization": {"user": ROUTES_USER, "password": password, "timeout": 10},
        "routes": [f"nats-route://{ROUTES_USER}:{password}@{route}" for route in routes if str(route) != str(own)],
    }
    return {"server_name": str(own).translate(str.maketrans(".:[]", "----")), "cluster": cluster}
