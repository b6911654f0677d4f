"""A PostgreSQL server of the tests' own, from the distribution's packages."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import trustme

PASSWORD = "s3:cr@t/#?%41 x"


@contextmanager
def postgresql_server():
    """Yields its port, and its folder, which has its socket and `ca.pem`. The user is `reader`."""
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder, socket.socket() as holder:
        if user:
            shutil.chown(folder, user)

        def run(program, *args):
            command = [Path(initdb).with_name(program), "--pgdata", "data", *args]
            # Python's own `user=` would fork, which gRPC's threads do not survive.
            as_user = ["setpriv", "--reuid", user] if user else []
            subprocess.run([*as_user, *command], cwd=folder, check=True, capture_output=True)

        Path(folder, "password").write_text(PASSWORD)
        run(
            "initdb",
            "--username=reader",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        )
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        holder.close()
        authority, identity = trustme.CA(), Path(folder, "server.pem")
        authority.cert_pem.write_to_path(Path(folder, "ca.pem"))
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(identity)
        identity.chmod(0o600)
        if user:
            shutil.chown(identity, user)
        settings = f"-p {port} -h 127.0.0.1 -k {folder} -F -c timezone=Asia/Tokyo -c datestyle=German"
        settings += f" -c ssl=on -c ssl_cert_file={identity} -c ssl_key_file={identity}"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", settings)
        try:
            yield port, Path(folder)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
