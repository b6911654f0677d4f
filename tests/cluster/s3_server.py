"""A real S3 server on loopback, with TLS: Ceph's gateway, over one monitor and one disk in memory."""

import hashlib
import itertools
import json
import os
import secrets
import shutil
import socket
import subprocess
import uuid
from contextlib import ExitStack, contextmanager

import psutil
import pytest
import trustme

from harness import eventually

PROGRAMS = ("ceph", "ceph-mon", "ceph-osd", "monmaptool", "radosgw", "radosgw-admin", "curl")
_ports = itertools.count(10_000 + os.getpid() % 100 * 200)

_CONFIG = """
[global]
fsid = {fsid}
mon host = v2:127.0.0.1:{monitor}
public addr = 127.0.0.1
cluster addr = 127.0.0.1
ms bind msgr1 = false
auth cluster required = none
auth service required = none
auth client required = none
ms mon client mode = crc
run dir = {folder}
admin socket =
crash dir = {folder}
log file = {folder}/$name.log
mon cluster log file = {folder}/cluster.log
mon data = {folder}/mon
mon data avail crit = 0
paxos propose interval = 0.01
paxos min wait = 0.01
osd data = {folder}/osd
osd objectstore = memstore
memstore device bytes = 4000000000
osd pool default size = 1
osd pool default pg num = 1
osd pool default pg autoscale mode = off
osd crush chooseleaf type = 0
osd op num shards = 1
osd heartbeat grace = 600
rgw data = {folder}
rgw frontends = beast tcp_nodelay=1 ssl_endpoint=127.0.0.1:{port} ssl_certificate={folder}/server.pem
rgw thread pool size = 16
rgw override bucket index max shards = 1
rgw gc max objs = 1
rgw lc max objs = 1
rgw enable gc threads = false
rgw enable lc threads = false
rgw enable quota threads = false
rgw dynamic resharding = false
rgw run sync thread = false
"""
_VERSIONING = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"
_LOCK = """<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled><Rule><DefaultRetention>
<Mode>COMPLIANCE</Mode><Days>1</Days></DefaultRetention></Rule></ObjectLockConfiguration>"""


def free_port():
    """Below those that the kernel hands out, so that it stays free while its process is down."""
    return next(port for port in _ports if not listens(port))


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class S3Server:
    def __init__(self, folder):
        self.folder, self.port, self._users = folder, free_port(), {}

    def credentials(self, user):
        """The environment of a client. The user is made on first use."""
        if user not in self._users:
            key, secret = secrets.token_hex(10), secrets.token_hex(20)
            made = [f"--uid={user}", f"--display-name={user}", f"--access-key={key}", f"--secret={secret}"]
            self.run("radosgw-admin", "user", "create", *made)
            self._users[user] = {
                "AWS_ACCESS_KEY_ID": key,
                "AWS_SECRET_ACCESS_KEY": secret,
                "AWS_ENDPOINT_URL": f"https://127.0.0.1:{self.port}",
                "AWS_REGION": "us-east-1",
                "AWS_CA_BUNDLE": str(self.folder / "ca.pem"),
            }
        return self._users[user]

    def make_bucket(self, name, policy=None, locked=False, versioned=False):
        """It belongs to the user `owner`. A locked one keeps every version of every object for a day."""
        self._put(name, "", *["x-amz-bucket-object-lock-enabled: true"] * locked)
        if locked:
            self._put(f"{name}?object-lock=", _LOCK)
        if versioned:
            self._put(f"{name}?versioning=", _VERSIONING)
        if policy:
            self._put(f"{name}?policy=", json.dumps(policy))

    def run(self, program, *arguments):
        command = [program, "--conf", self.folder / "ceph.conf", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == 0, done.stderr

    def _put(self, path, body, *headers):
        owner = self.credentials("owner")
        command = ["curl", "--silent", "--show-error", "--fail-with-body", "--noproxy", "*", "--request", "PUT"]
        command += ["--cacert", owner["AWS_CA_BUNDLE"], "--aws-sigv4", "aws:amz:us-east-1:s3", "--data-binary", body]
        command += ["--user", f"{owner['AWS_ACCESS_KEY_ID']}:{owner['AWS_SECRET_ACCESS_KEY']}"]
        command += ["--header", f"x-amz-content-sha256: {hashlib.sha256(body.encode()).hexdigest()}"]
        command += [part for header in headers for part in ("--header", header)]
        done = subprocess.run([*command, f"{owner['AWS_ENDPOINT_URL']}/{path}"], capture_output=True, check=False)
        assert done.returncode == 0, (done.stdout, done.stderr)


@contextmanager
def running_s3(folder):
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        pytest.skip(f"the S3 server needs {missing[0]}: apt-get install ceph-mon ceph-osd radosgw curl")
    server, fsid, monitor, authority = S3Server(folder), str(uuid.uuid4()), free_port(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "ceph.conf").write_text(_CONFIG.format(folder=folder, fsid=fsid, monitor=monitor, port=server.port))
    (folder / "osd").mkdir()
    with ExitStack() as running:

        def start(program, *arguments):
            command = [program, "--conf", folder / "ceph.conf", "--foreground", *arguments]
            process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            running.callback(process.wait)
            running.callback(process.kill)
            return process

        map_file = folder / "monmap"
        server.run("monmaptool", "--create", "--addv", "a", f"[v2:127.0.0.1:{monitor}]", "--fsid", fsid, map_file)
        server.run("ceph-mon", "--id", "a", "--mkfs", "--monmap", map_file)
        start("ceph-mon", "--id", "a")
        disk = str(uuid.uuid4())
        server.run("ceph", "osd", "new", disk)
        server.run("ceph-osd", "--id", "0", "--mkfs", "--osd-uuid", disk)
        start("ceph-osd", "--id", "0")
        server.gateway = start("radosgw")
        eventually(lambda: listens(server.port), 240)
        yield server
