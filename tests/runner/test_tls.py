import socket
import ssl

import pytest
import trustme

from harness import Served
from knotary import Client
from knotary.addresses import Address
from knotary.errors import BadSetupError, UnavailableError


def test_every_service_can_speak_tls(tmp_path, monkeypatch):
    authority, project = trustme.CA(), Served(tmp_path / "project")
    issued = authority.issue_cert("127.0.0.1")
    for name, pem in {
        "CA": authority.cert_pem,
        "CERT": issued.cert_chain_pems[0],
        "KEY": issued.private_key_pem,
    }.items():
        pem.write_to_path(tmp_path / name)
        monkeypatch.setenv(f"KNOTARY_TLS_{name}", str(tmp_path / name))
    holders = {name: socket.create_server(("127.0.0.1", 0)) for name in ("GRAPH", "LEDGER", "STAGING", "HTTP")}
    for name, held in holders.items():
        monkeypatch.setenv(f"KNOTARY_{name}_ADDRESS", f"tls://127.0.0.1:{held.getsockname()[1]}")
        held.close()
    project.depots()
    try:
        project.build()
        with project.http(verify=ssl.create_default_context(cafile=tmp_path / "CA")) as http:
            assert http.base_url.scheme == "https"
            assert http.get("/v1/search?text=leeds").json()["hits"][0]["key"] == ["D1"]
        address = project.session.addresses["graph"]
        trustme.CA().cert_pem.write_to_path(tmp_path / "CA")
        for untrusting in (address, address.removeprefix("tls://")):
            with Client(untrusting, project.session.token) as client, pytest.raises(UnavailableError):
                client.schema()
    finally:
        project.stop()


@pytest.mark.parametrize("written", ["0.0.0.0:7410", "graph.example:7410", "127.0.0.1.example:1", "[::]:7410"])
def test_any_address_but_loopback_needs_tls(written):
    assert Address.parse(written).tls
    with pytest.raises(BadSetupError, match="KNOTARY_TLS_CERT"):
        Address.parse(written).listening()
