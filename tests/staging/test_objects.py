"""Buckets and HTTPS, against servers on loopback."""

import glob
import gzip
import hashlib
import os
import sqlite3
import ssl
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
import trustme

from knotary.errors import BadInputError, BadRequestError
from knotary.settings import Settings
from knotary_staging.init.draft import draft_model
from knotary_staging.sources.objects.fetching import fetch_objects
from knotary_staging.sources.objects.finding import matches
from knotary_staging.sources.objects.prefixes import is_under


def etag(content):
    return f'"{hashlib.md5(content).hexdigest()}"'


class Handler(BaseHTTPRequestHandler):
    """Serves `files`, lists them as S3 does, and answers a path in `headers` with those headers too."""

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        path, query = unquote(url.path), parse_qs(url.query)
        server.asked.append((self.command, path, url.query, self.headers["Authorization"]))
        content = (
            self.listing(path.rstrip("/"), query.get("prefix", [""])[0])
            if "list-type" in query
            else server.files.get(path)
        )
        headers = {"ETag": etag(content or b""), "Content-Length": len(content or b"")} | server.headers.get(path, {})
        self.send_response(302 if "Location" in headers else 404 if content is None else 200)
        for name, text in headers.items():
            if text is not None:
                self.send_header(name, text)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content or b"")

    def listing(self, bucket, prefix):
        entries = (
            f"<Contents><Key>{path.removeprefix(f'{bucket}/')}</Key><Size>{len(content)}</Size><ETag>{etag(content)}</ETag>"
            "<LastModified>2026-04-03T00:00:00Z</LastModified></Contents>"
            for path, content in self.server.files.items()
            if path.startswith(f"{bucket}/{prefix}")
        )
        return f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode()

    def log_message(self, *_):
        pass


@contextmanager
def serving(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.files, server.headers, server.asked = {}, {}, []
        server.url = f"https://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def downloads(server):
    found = [path for method, path, query, _ in server.asked if method == "GET" and "list-type" not in query]
    server.asked.clear()
    return found


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def web(authority, tmp_path, monkeypatch):
    """A server whose /open is allowed, and which is also the bucket `exports`."""
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    with serving(authority) as server:
        settings = {
            "KNOTARY_ROOTS": f"{server.url}/open:s3://exports/daily",
            "SSL_CERT_FILE": str(tmp_path / "ca.pem"),
            "AWS_CA_BUNDLE": str(tmp_path / "ca.pem"),
            "AWS_ENDPOINT_URL": server.url,
            "AWS_METADATA_ENDPOINT": server.url,
            "AWS_ACCESS_KEY_ID": "hunter2-id",
            "AWS_SECRET_ACCESS_KEY": "hunter2",
            "KNOTARY_SOURCE_TOKEN": "hunter2",
        }
        for name, text in settings.items():
            monkeypatch.setenv(name, text)
        yield server


@pytest.fixture
def fetch(bench, tmp_path):
    """Fetches as builds do, and gives what was downloaded."""
    held, step = {}, SimpleNamespace(bench=bench, report=lambda *_: None)

    def changed(path):
        files = fetch_objects(step, Settings(tmp_path, "default", {}), "s", path, held)
        contents = {name: file.read_bytes() for name, file in files.items() if file}
        held.update({name: hashlib.sha256(content).digest() for name, content in contents.items()})
        return contents

    return changed


def test_from_init_to_graph_fetching_only_what_changed_and_keeping_no_secret(p, web):
    web.files |= {f"/exports/daily/orders-{n}.csv": f"id,customer_id\nO{n},C1\n".encode() for n in (1, 2)}
    web.files["/open/customers"] = b'[{"id": "C1", "name": "Kestrel Marine"}]'
    web.headers["/open/customers"] = {"Content-Type": "application/json"}
    p.cli("init", "s3://exports/daily/", web.url + "/open/customers?token=${KNOTARY_SOURCE_TOKEN}")
    assert "s3://exports/daily/orders-*.csv" in (p.folder / "knotary.yaml").read_text()
    assert [path.name for path in p.folder.iterdir()] == ["knotary.yaml"]
    assert sum(p.build()["edges"].values()) == 2
    assert ("GET", "/open/customers", "token=hunter2", None) in web.asked
    downloads(web)
    web.files["/exports/daily/orders-2.csv"] += b"O3,C1\n"
    summary = p.build()
    assert (summary["nodes"], downloads(web)) == ({"Customer": 1, "Order": 3}, ["/exports/daily/orders-2.csv"])
    assert (p.build()["digest"], downloads(web)) == (summary["digest"], [])
    assert {f"{web.url}/open/customers", "s3://exports/daily/orders-1.csv"} < {one.path for one in p.records()}
    assert not any(b"hunter2" in one.SerializeToString() for one in p.records())
    p.stop()
    assert [path for path in p.folder.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == []


def test_init_writes_no_glob_that_takes_in_more_than_it_was_given(bench, web, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    web.files |= {f"/exports/daily/t-{n}.csv": f"id\nA{n}\n".encode() for n in (10, 11, 20)}
    web.files["/exports/daily/notes.md"] = b"# Notes"
    draft = draft_model(
        bench, Settings(tmp_path, "default", {}), ["s3://exports/daily/t-1*", "s3://exports/daily/notes.md"]
    )
    assert [one["from"] for one in draft["entities"]] == [f"s3://exports/daily/t-{n}.csv" for n in (10, 11)]
    assert draft["documents"] == ["s3://exports/daily/notes.md"]


def test_init_does_not_name_the_copy_of_a_database(bench, web, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("create table t as select 1 as id")
        web.files["/exports/daily/erp.db"] = db.serialize()
    with pytest.raises(BadRequestError, match=r"s3://exports/daily/erp\.db is a database"):
        draft_model(bench, Settings(tmp_path, "default", {}), ["s3://exports/daily/erp.db"])


@pytest.mark.parametrize("target", ["{other}/open/t.csv", "/opened/t.csv", "/open/%2e%2e/t.csv", "file:///t.csv"])
@pytest.mark.parametrize("start", ["{own}/open/t.csv", "s3://exports/daily/t.csv"])
def test_a_redirect_cannot_leave_the_prefixes(web, authority, fetch, start, target):
    with serving(authority) as other:
        web.headers = {
            path: {"Location": target.format(other=other.url)} for path in ("/open/t.csv", "/exports/daily/t.csv")
        }
        with pytest.raises(BadInputError, match=r"redirects to .* outside KNOTARY_ROOTS"):
            fetch(start.format(own=web.url))
        assert (len(web.asked), other.asked) == (1, [])


def test_a_redirect_inside_them_is_followed_and_a_password_stays_with_its_server(web, authority, fetch, monkeypatch):
    with serving(authority) as other:
        monkeypatch.setenv("KNOTARY_ROOTS", f"{web.url}:{other.url}")
        web.headers["/t.csv"], other.files["/new é.csv"] = {"Location": f"{other.url}/new%20%C3%A9.csv"}, b"id\n"
        assert fetch(web.url.replace("//", "//me:${KNOTARY_SOURCE_TOKEN}@") + "/t.csv") == {f"{web.url}/t.csv": b"id\n"}
        assert (web.asked[0][3], other.asked[0][3]) == ("Basic bWU6aHVudGVyMg==", None)


def test_without_an_etag_the_time_tells_and_without_either_it_is_fetched(web, fetch):
    web.files["/open/t.csv"], url = b"id\nA\n", f"{web.url}/open/t.csv"
    for day, fetched in ((None, 1), (None, 1), ("03", 1), ("03", 0), ("02", 1)):
        web.headers["/open/t.csv"] = {"ETag": None, "Last-Modified": day and f"Fri, {day} Apr 2026 00:00:00 GMT"}
        assert len(fetch(url)) == len(downloads(web)) == fetched


def test_an_encoding_is_undone_but_a_file_s_own_compression_stays(web, fetch):
    packed = gzip.compress(b"id\n")
    for name, content in (("t.csv", b"id\n"), ("t.csv.gz", packed)):
        web.files[f"/open/{name}"], web.headers[f"/open/{name}"] = packed, {"Content-Encoding": "gzip"}
        assert list(fetch(f"{web.url}/open/{name}").values()) == [content]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("{url}/open/short.csv", "broke off"),
        ("{url}/open/none.csv?token=${{KNOTARY_SOURCE_TOKEN}}", "none.csv cannot be read: the server answered 404"),
        ("{url}/open/loop", "more than 10 times"),
        ("{url}/closed/t.csv", "KNOTARY_ROOTS"),
        ("http://example.invalid/t.csv", "Use https://"),
        ("s3://exports/*/t.csv", "KNOTARY_ROOTS"),
        ("s3://exports/daily/*.csv", "no object matches"),
        ("s3://exports/daily/", "it is a folder"),
    ],
)
def test_what_cannot_be_fetched_is_named(web, fetch, path, words):
    web.files["/open/short.csv"] = b"id\nA\n"
    web.headers = {"/open/short.csv": {"Content-Length": 99}, "/open/loop": {"Location": "loop"}}
    with pytest.raises(BadInputError, match=words) as raised:
        fetch(path.format(url=web.url))
    assert "hunter2" not in str(raised.value)


def test_a_certificate_is_checked(web, fetch, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    with pytest.raises(BadInputError, match="certificate verify failed"):
        fetch(f"{web.url}/open/t.csv")


def test_without_a_key_a_bucket_is_read_as_a_public_one_and_no_key_is_sought(web, fetch, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    web.files["/exports/daily/t.csv"] = b"id\n"
    assert fetch("s3://exports/daily/*.csv") == {"s3://exports/daily/t.csv": b"id\n"}
    assert [(path, key) for _, path, _, key in web.asked] == [("/exports", None), ("/exports/daily/t.csv", None)]


def test_the_ledger_s_own_bucket_is_no_source(web, fetch, monkeypatch):
    monkeypatch.setenv("KNOTARY_STORE", "s3://exports/daily/ledger")
    web.files |= {"/exports/daily/ledger/chunk": b"private", "/exports/daily/t.csv": b"id\n"}
    assert list(fetch("s3://exports/daily/**")) == ["s3://exports/daily/t.csv"]


def test_the_roots_are_split_at_the_right_colons(tmp_path, monkeypatch):
    prefixes = ["https://example.com:8443", "s3://b/p", "https://[::1]:1/a", "https://example.com"]
    monkeypatch.setenv("KNOTARY_ROOTS", ":".join(["/a", *prefixes, "/b"]))
    settings = Settings(tmp_path, "default", {})
    assert (settings.prefixes, list(map(str, settings.roots[1:]))) == (prefixes, ["/a", "/b"])
    assert is_under("https://EXAMPLE.com:443/t.csv", prefixes)
    outside = ("https://example.com.invalid/t", "https://example.com@x.invalid/", "s3://b/p2/t", "http://example.com/t")
    assert not any(is_under(one, [*prefixes, "http://example.com", ""]) for one in outside)


@pytest.mark.parametrize("pattern", ["*", "*.csv", "**", "**/*.csv", "a/**/?.csv", "*/[bx].csv", ".*", "a/*/*"])
def test_a_glob_matches_in_a_bucket_what_it_does_in_a_folder(tmp_path, pattern):
    keys = ["t.csv", ".h.csv", "a/b.csv", "a/c/d.csv", "a/.c/e.csv", "a/c/f.txt"]
    for key in keys:
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / key).touch()
    in_folder = set(glob.glob(pattern, root_dir=tmp_path, recursive=True)) & set(keys)  # noqa: PTH207
    assert {key for key in keys if matches(key.split("/"), pattern.split("/"))} == in_folder
