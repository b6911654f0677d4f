"""A MariaDB server of the tests' own, from the distribution's packages."""

import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pymysql
import pytest
import trustme

from harness import eventually


@contextmanager
def mariadb_server():
    """Yields its port, and its folder, which has `socket` and `ca.pem`. The user `root` has no password."""
    if not (server := shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")):
        pytest.skip("MariaDB is not installed: apt-get install mariadb-server-core")
    with tempfile.TemporaryDirectory() as name, socket.socket() as holder:
        folder, authority = Path(name), trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        holder.close()
        # The script that makes the system's tables needs the whole server's package, which would start a service.
        tables = next(Path("/usr/share").glob("m*/m*_system_tables.sql"))
        common = [server, "--no-defaults", "--user=root", f"--datadir={folder}", "--innodb-log-file-size=4M"]
        script = "create database mysql;\nuse mysql;\nset @auth_root_socket = null;\n"
        script += tables.read_text() + tables.with_stem(f"{tables.stem}_data").read_text()
        subprocess.run([*common, "--bootstrap"], input=script, text=True, check=True, capture_output=True)
        options = [
            f"--port={port}",
            "--bind-address=127.0.0.1",
            f"--socket={folder}/socket",
            "--default-time-zone=+09:00",
        ]
        options += [f"--ssl-cert={folder}/server.pem", f"--ssl-key={folder}/server.pem"]
        with subprocess.Popen([*common, *options], stderr=subprocess.DEVNULL) as process:
            try:
                eventually((folder / "socket").exists)
                pymysql.connect(unix_socket=f"{folder}/socket", user="root").close()
                yield port, folder
            finally:
                process.kill()
