"""Which checks are made, and in what order."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from knotary.access.keys import ADMIN
from knotary.addresses import Address, listens_only_there, tls_file
from knotary.errors import BadSetupError
from knotary.operations.doctor import running, setup, storage
from knotary.operations.doctor.findings import Concern, Finding, examine
from knotary.operations.runner.folder import Folder, checked_workspace
from knotary.runtime.rpc.channel import open_channel
from knotary.settings import FRONTS, SERVICES, Settings, given_keys


def examine_project(project: Path, token: str | None) -> Iterator[Finding]:
    folder, settings = Folder(project), replace(Settings.from_environment(), project=project)
    yield (model := examine("model", partial(setup.check_model, project)))
    named = model.status == "ok" and checked_workspace(project)
    settings = replace(settings, workspace=folder.last_workspace() or named or settings.workspace)
    yield examine("settings", partial(setup.check_settings, settings))
    if (chain := tls_file("CERT")) and (chain.exists() or not given_keys()):
        yield examine("certificate", setup.check_certificate)
    yield examine("engine", setup.check_engine)
    yield examine("nats-server", setup.check_nats_server)
    yield examine("disk", partial(storage.check_disk, settings))
    yield examine("keys", partial(storage.check_secrecy, settings))
    yield examine("archive", partial(storage.check_archive, settings))
    if folder.last_workspace() and (addresses := folder.announced("serving")):
        with suppress(BadSetupError):  # A machine of a deployment has no admin's token.
            token = token or folder.keys.token(ADMIN)
        yield from _examine_services(addresses, token)
    else:
        yield Finding("services", "ok", "No graph service runs here. Commands start what they need.")


def examine_server(address: str, token: str) -> Iterator[Finding]:
    with open_channel(address, token) as graph:
        yield (admitted := examine("token", partial(running.check_token, graph)))
        if admitted.status == "failed":
            return
        yield examine("snapshot", partial(running.check_snapshot, graph))
        yield examine("cypher", partial(running.check_query, graph))
        yield examine("jobs", partial(running.check_jobs, graph))

        def check_ledger() -> str:
            ledger = running.status_of(graph).endpoints["ledger"]
            if listens_only_there(address, ledger):
                raise Concern(f"It listens only on {Address.parse_all(address)[0].host} itself, so it was not asked.")
            return running.check_ledger(ledger, token)

        yield examine("records", check_ledger)


def _examine_services(addresses: Mapping[str, str], token: str | None) -> Iterator[Finding]:
    silent = set()
    for service in ("nats", *SERVICES, *FRONTS):
        if address := addresses.get(FRONTS.get(service, service)):
            yield (finding := examine(service, partial(running.check_answer, service, address)))
            silent |= {service} if finding.status == "failed" else set()
    if token and not silent & {"nats", "ledger", "graph"}:
        yield from examine_server(addresses["graph"], token)
