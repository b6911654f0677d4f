import hashlib
import struct

import pyarrow as pa

from knotary_graph.snapshot.digest import _Column


def framed(*parts):
    return hashlib.sha256(b"".join(struct.pack("<Q", len(part)) + part for part in parts)).digest()


def column(name, kind, present, lengths, data):
    streams = (bytes(present), struct.pack(f"<{len(lengths)}i", *lengths), data)
    return framed(name, kind, *(hashlib.sha256(stream).digest() for stream in streams))


def test_the_digest_is_what_the_docs_say(p):
    p.model("""
        sources: {t: t.csv}
        entities: {T: {from: t, key: id, types: {Unit Price: "decimal(12,8)"}}}
        relationships: {NEXT: {from: T.next, to: T}}
    """)
    p.write("t.csv", "next,id,Unit Price,empty\n,BB,-0.00000005,\nBB,A,10.00,\n")
    nodes = framed(
        *(b"nodes", b"T", b"id", b"2"),
        column(b"id", b"text", [1, 1], [1, 2], b"ABB"),
        column(b"next", b"text", [1, 0], [2], b"BB"),
        column(b"unitprice", b"decimal", [1, 1], [2, 11], b"10-0.00000005"),
    )
    edges = framed(
        *(b"edges", b"NEXT", b"T", b"T", b"1"),
        column(b"_from", b"integer", [1], [], struct.pack("<q", 0)),
        column(b"_to", b"integer", [1], [], struct.pack("<q", 1)),
    )
    assert p.build()["digest"] == framed(b"knotary digest 1", *sorted([nodes, edges])).hex()


def test_batches_do_not_show_in_a_columns_hash():
    for kind, values in {"list": [["a", None], None, [], ["bc"]], "boolean": [True, None, False, True]}.items():
        whole, split, array = _Column("c", kind), _Column("c", kind), pa.array(values)
        whole.add(array)
        for start in range(len(array)):
            split.add(array[start : start + 1])
        assert whole.hash() == split.hash()


def test_the_digest_depends_on_content_alone(p, other):
    entity = "key: id, types: {at: timestamp}"
    p.table("id,at,town\nA,2026-03-01 10:00:00,Hull\nB,2026-03-02 10:00:00,\n", entity)
    other.table("Town;AT;id\n;2026-03-02T11:00+01:00;B\nHull;1 Mar 2026 10:00;A\n", entity)
    digest = p.build()["digest"]
    assert other.json("build", env={"TZ": "Asia/Tokyo", "PYTHONHASHSEED": "2", "LC_ALL": "C"})["digest"] == digest
    p.write("t.csv", "id,at,town\nA,2026-03-01 10:00:01,Hull\n")
    assert p.build()["digest"] != digest
