"""The secrets of a cluster, in one folder for each service, which holds only what that service needs.

Nothing is ever written over. So it can be run again, to add a workspace or to replace a file that was deleted.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from knotary.access.keys import ADMIN, OWN_TOKENS, Keys, identity_of
from knotary.errors import BadRequestError
from knotary.ledger.checkpoints import as_pem
from knotary.operations.deployment.certificates import Authority, hosts_on
from knotary.operations.runner.nats_config import ROUTES_USER, may_publish
from knotary.runtime.nats_names import ERASER
from knotary.storage import durable

# The services, and the names that deploy/ gives them.
HOSTS = {
    "nats": [f"nats-{number}.nats.knotary" for number in range(3)],
    **{service: [service] for service in ("ledger", "staging", "extraction", "builder", "gateway", "console")},
    "server": ["graph"],
    "extraction-worker": ["extraction-worker"],
}
_LOOPBACK = ["localhost", "127.0.0.1"]
# They make no call, so they get no token.
_TOKENLESS = ("ledger", "extraction-worker")


def make_secrets(folder: Path, workspace: str, more_hosts: Mapping[str, Sequence[str]]) -> Path:
    """Writes the secrets that a workspace still lacks, and returns its own folder."""
    if folder.is_dir() and any(folder.iterdir()) and not (folder / "authorities").is_dir():
        raise BadRequestError(f"{folder} holds other files. Name a new or empty folder.")
    own, nats = folder / "workspaces" / workspace, Keys(folder / "nats")
    places = {service: folder / "nats" if service == "nats" else own / service for service in HOSTS}
    for service, hosts in more_hosts.items():
        if (path := places[service] / "tls.pem").exists() and (lacking := set(hosts) - hosts_on(path)):
            raise BadRequestError(f"{path} is not for {min(lacking)}. Delete it, and give all its hosts again.")

    durable.make_folder(folder / "authorities")
    durable.write(folder / ".gitignore", b"*\n")
    # An authority for each workspace, so that no service of one can pass for that of another.
    shared, authority = (Authority(folder / "authorities", name) for name in ("nats", f"workspace-{workspace}"))
    for service, place in places.items():
        hosts = [*HOSTS[service], *_LOOPBACK, *more_hosts.get(service, ())]
        (shared if service == "nats" else authority).issue(place, hosts, also_client=service == "nats")
    durable.write(folder / "nats" / "ca.pem", shared.pem)
    nats.make_secret(f"{ROUTES_USER}.nats")

    for service in [*(one for one in HOSTS if one != "nats"), ADMIN, ERASER]:
        identity, on_nats = identity_of(service), identity_of(service) in may_publish(workspace)
        durable.write(own / service / "ca.pem", authority.pem + (shared.pem if on_nats else b""))
        if on_nats:
            durable.write(own / service / f"{identity}.nats", nats.make_secret(f"{workspace}.{identity}.nats").encode())
        if identity in OWN_TOKENS and service not in _TOKENLESS:
            Keys(own / service, grants=own / "grants").make_token(identity, OWN_TOKENS[identity])
    durable.write(own / "ledger" / "ledger.key", as_pem(Ed25519PrivateKey.generate()))
    return own
