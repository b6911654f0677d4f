"""A forgotten person's documents leave mailboxes, mails and archives, and the others stay as they were read."""

import base64
import gzip
import io

import pytest

from document_samples import compound_file, outlook_item, pdf_of, zip_of
from knotary.screening.hashes import salted, salted_caseless
from knotary.v1.record_pb2 import Forgotten
from knotary_extraction.formats.files import documents_in
from knotary_extraction.parsing.read import read
from knotary_extraction.screening.service import DocumentScreenService
from knotary_staging.screening.tables import Arrival
from screening_harness import SALT, holds, screened

MODEL = "sources: {mail: '*'}\nextraction: {documents: [mail]}\n"
HER = "W. Quillfeather <WQ@quay.example>"
FORGOTTEN = Forgotten(
    salt=SALT, persons=[salted_caseless(SALT, ["wq@quay.example"])], documents=[salted(SALT, ["9@x.example"])]
)


@pytest.fixture(scope="module")
def screen(bench, tmp_path_factory):
    service = DocumentScreenService(tmp_path_factory.mktemp("documents"))
    yield lambda name, content, arrival=None: screened(bench, MODEL, "mail", name, content, FORGOTTEN, arrival, service)
    service.pool.close()


def mail(number, body="Hello.", sender="omar@quay.example", headers="", **attached):
    head = f"From: {sender}\nTo: desk@x.example\nSubject: Note {number}\nMessage-ID: <{number}@x.example>\n{headers}"
    if not attached:
        return f"{head}\n{body}\n"
    parts = [f"\n{body}"] + [
        f"Content-Disposition: attachment; filename={name.replace('_', '.')}\nContent-Transfer-Encoding: base64\n\n"
        + base64.encodebytes(content).decode()
        for name, content in attached.items()
    ]
    return f"{head}Content-Type: multipart/mixed; boundary=b\n\n" + "".join(f"--b\n{p}\n" for p in parts) + "--b--\n"


def mailbox(*mails):
    return "".join(
        f"From wq@quay.example Mon Jun  1 09:00:00 2026\n{one}\n" if HER in one else f"From -\n{one}\n" for one in mails
    )


def documents(name, content):
    raws = documents_in(name, io.BytesIO(content), None, "utf-8", None)
    return [(raw.line, one.id, one.text, one.places) for raw in raws for one in read(raw).documents]


HERS = [
    mail(1, "Netherwallop", HER, cv_txt=b"Netherwallop"),
    mail(3, "Netherwallop", headers=f"Cc: {HER}\n"),
    mail(4, f"> {HER} wrote from Netherwallop."),
    mail(9, "Netherwallop"),
]
BOX = mailbox(HERS[0], mail(2, "Hi.\n>From here on."), *HERS[1:3], mail(5, a_txt=b"Terms."), HERS[3])
PACKED = {
    "box.mbox": BOX.encode(),
    "box.txt": BOX.encode(),
    "crlf.mbox": BOX.replace("\n", "\r\n").encode(),
    "wide.mbox": BOX.encode("utf-16"),
    "box.mbox.gz": gzip.compress(BOX.encode()),
    "all.zip": zip_of({"Netherwallop/1.eml": HERS[0], "in.zip": zip_of({"box": BOX}), "a.txt": "Terms."}),
}


@pytest.mark.parametrize("name", PACKED)
def test_her_mail_goes_and_the_rest_keeps_its_lines(screen, name):
    left, result = screen(name, PACKED[name])
    assert documents(name, left) == [
        one for one in documents(name, PACKED[name]) if "wallop" not in one[2] and one[1] != "1@x.example"
    ]
    assert not any(holds(left, text) for text in ("wallop", "wq@", "Quillfeather", "TmV0aGVyd2FsbG9w"))
    assert result.screening.documents == len(result.taken) == (7 if name == "all.zip" else 5)
    assert screen(name, left) == (None, None)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("1.eml", HERS[0].encode()),
        ("2.eml", mail(2, headers="Delivered-To: wq@quay.example\n").encode()),
        ("box.mbox", mailbox(*HERS).encode()),
        ("a.pdf", pdf_of((50, 700, "Write to wq@quay.example."))),
        ("a.txt.gz", gzip.compress(b"'wq@quay.example'")),
        ("a.zip", zip_of({"1.eml": HERS[0]})),
        ("a.msg", compound_file(outlook_item(32, {0x0037: "Hi", 0x5D01: "wq@quay.example"}))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_all_hers_leaves_nothing(screen, name, content):
    assert screen(name, content)[0] == b""


CARRIER = mail(2, "See these.\n>From me.", cv_txt=b"Ask wq@quay.example, Netherwallop.", terms_txt=b"Terms.")


@pytest.mark.parametrize(("name", "content"), [("a.eml", CARRIER), ("a.mbox", mailbox(mail(1), CARRIER, mail(3)))])
def test_an_attachment_goes_alone(screen, name, content):
    left, result = screen(name, content)
    assert documents(name, left) == [one for one in documents(name, content.encode()) if "wallop" not in one[2]]
    assert b"cv.txt" not in left and [one.text for one in result.taken] == ["cv.txt"]


def test_an_outlook_message_loses_only_its_attachment(screen):
    attached = {"__attach_version1.0_#00000000": outlook_item(8, {0x3707: "cv.txt", 0x3701: b"wq@quay.example"})}
    message = compound_file(outlook_item(32, {0x0037: "Grüße", 0x1035: "<1@a.example>", 0x1000: "Hi."}, **attached))
    left, _ = screen("a.msg", message)
    assert [one[1:3] for one in documents("a.msg", left)] == [("1@a.example", "Hi.")]


def test_what_cannot_be_read_does_not_arrive_but_pictures_do(screen):
    content = mail(2, broken_pdf=b"%PDF-1.4 cut", logo_png=b"\x89PNG")
    assert screen("a.eml", content) == (None, None)
    left, result = screen("a.eml", content, Arrival())
    assert b"logo.png" in left and b"broken.pdf" not in left and result.screening.unread == 1
    assert screen("a.zip", b"PK cut", Arrival())[0] == b""
