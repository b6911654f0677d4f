"""Small documents of each format, made in memory."""

import io
import struct
import zipfile

from knotary_extraction.formats.files import documents_in
from knotary_extraction.parsing.read import read

_END, _NONE = 0xFFFFFFFE, 0xFFFFFFFF


def documents_of(name, content):
    raws = documents_in(name, io.BytesIO(content), None, "utf-8", None)
    return [document for raw in raws for document in read(raw).documents]


def only(name, content):
    [document] = documents_of(name, content)
    return document


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


def rewritten(package, *pairs):
    """An office file with some of its bytes replaced, in every part."""
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for old, new in pairs:
        members = {name: content.replace(old.encode(), new.encode()) for name, content in members.items()}
    return zip_of(members)


def odt(body, styles=""):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "text", "table", "style")
    )
    content = (
        f"<office:document-content {spaces}><office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:text>{body}</office:text></office:body></office:document-content>"
    )
    return zip_of({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def pdf_of(*placed):
    """A page with each text at its place: (x, y, text), and perhaps some drawing operators."""
    stream = " ".join(f"q BT /F1 12 Tf {' '.join(how)} {x} {y} Td ({text}) Tj ET Q" for x, y, text, *how in placed)
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body = "".join(f"{number} 0 obj{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def outlook_item(header_bytes, properties, **storages):
    """The streams of a message, recipient or attachment. A property is text, bytes, or a type and a number."""
    fixed, streams = bytes(header_bytes), {}
    for key, value in properties.items():
        if isinstance(value, tuple):
            fixed += struct.pack("<HH4xQ", value[0], key, value[1])
        elif isinstance(value, str):
            streams[f"__substg1.0_{key:04X}001F"] = value.encode("utf-16-le")
        else:
            streams[f"__substg1.0_{key:04X}0102"] = value
    return {"__properties_version1.0": fixed, **streams, **storages}


def compound_file(tree):
    """Microsoft's container, as in [MS-CFB], for a tree of dicts whose streams are each under 4,096 bytes."""
    entries, small, small_chain = [], bytearray(), []

    def chain(first, count):
        return [*range(first + 1, first + count), _END] if count else []

    def add(name, content):
        entry = {"name": name, "kind": 1, "next": _NONE, "child": _NONE, "start": _END, "size": 0}
        entries.append(entry)
        number = len(entries) - 1
        if isinstance(content, dict):
            for child in [add(*one) for one in content.items()]:
                entries[child]["next"], entry["child"] = entry["child"], child
        else:
            entry |= {"kind": 2, "start": len(small_chain) if content else _END, "size": len(content)}
            small_chain.extend(chain(len(small_chain), -(-len(content) // 64)))
            small.extend(content + bytes(-len(content) % 64))
        return number

    add("Root Entry", tree)
    entries[0] |= {"kind": 5, "start": 1, "size": len(small)}
    directory = b"".join(
        struct.pack(
            "<64sHBBII", one["name"].encode("utf-16-le"), 2 * len(one["name"]) + 2, one["kind"], 1, _NONE, one["next"]
        )
        + struct.pack("<I36xIQ", one["child"], one["start"], one["size"])
        for one in entries
    )
    table, starts, body = [0xFFFFFFFD], [], b""
    for part in (bytes(small), struct.pack(f"<{len(small_chain)}I", *small_chain), directory):
        starts.append(len(table))
        table += chain(len(table), -(-len(part) // 512))
        body += part + bytes(-len(part) % 512)
    header = struct.pack("<8s16x5H10x", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack("<9I", 1, starts[2], 0, 4096, starts[1], starts[2] - starts[1], _END, 0, 0)
    return header.ljust(512, b"\xff") + struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff") + body
