"""Checks of what services need in order to start: the model, the settings and the programs."""

import datetime
import subprocess
import sys
from pathlib import Path

from knotary.addresses import Address, server_identity, tls_file, trusted_roots
from knotary.errors import BadSetupError
from knotary.model.load import parse_model, read_model_file
from knotary.operations.doctor.findings import Concern
from knotary.operations.runner.nats_binary import installed_nats_server
from knotary.runtime.hangs import hang_seconds
from knotary.settings import DEFAULT_PORTS, Settings, chosen_address, chosen_engine
from knotary.tables.memory import build_bytes

_RENEW_DAYS = 21
_TRIAL_SECONDS = 60


def check_model(project: Path) -> str:
    model = parse_model(read_model_file(project)).file
    return f"The workspace is {model.name}. Sources: {len(model.sources)}; entities: {len(model.entities)}."


def check_settings(settings: Settings) -> str:
    addresses = [chosen for name in (*DEFAULT_PORTS, "builder", "metrics") if (chosen := chosen_address(name))]
    secured = any(address.tls for written in addresses for address in Address.parse_all(written))
    if secured and not tls_file("CERT"):
        raise Concern("An address needs TLS, and no service can listen there without KNOTARY_TLS_CERT.")
    trusted_roots()
    for root in settings.roots:
        if not root.is_dir():
            raise BadSetupError(f"KNOTARY_ROOTS names {root}, which is not a folder.")
    engine = chosen_engine()
    return (
        f"Engine: {engine}; memory for a build: {build_bytes() // 2**20:,} MiB; builds kept: {settings.kept_builds};"
        f" replicas: {settings.replicas}; a hang is {hang_seconds()} s."
    )


def check_certificate() -> str:
    from cryptography.x509 import load_pem_x509_certificates

    chain, _ = server_identity(Address("localhost", 0, tls=True))
    ends = min(one.not_valid_after_utc for one in load_pem_x509_certificates(chain.read_bytes()))
    if (left := ends - datetime.datetime.now(datetime.UTC)).days < _RENEW_DAYS:
        advice = "Renew it, and restart the services."
        if left.days < 0:
            raise BadSetupError(f"{chain} expired on {ends:%Y-%m-%d}. {advice}")
        raise Concern(f"{chain} expires on {ends:%Y-%m-%d}. {advice}")
    return f"It is good until {ends:%Y-%m-%d}."


def check_engine() -> str:
    command = [sys.executable, "-P", "-m", "knotary.runtime.launch", "knotary_graph.cypher.trial_query"]
    try:
        trial = subprocess.run(command, capture_output=True, text=True, timeout=_TRIAL_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise BadSetupError(f"A trial query did not end within {_TRIAL_SECONDS} s.") from None
    if trial.returncode:
        last_words = trial.stderr.strip().rpartition("\n")[2] or f"It ended with status {trial.returncode}."
        raise BadSetupError(f"A trial query failed. {last_words}")
    return trial.stdout.strip()


def check_nats_server() -> str:
    if not (found := installed_nats_server()):
        raise Concern("There is none yet. The first command that needs it will fetch it.")
    return str(found)
