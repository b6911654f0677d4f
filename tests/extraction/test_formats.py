import gzip
import io
import os
import signal
import zipfile
from email.message import EmailMessage

import docx
import psutil
import pytest
import zstandard

from knotary.errors import UnavailableError
from knotary_extraction.formats.files import Raw, documents_in
from knotary_extraction.parsing.read import read
from knotary_extraction.workers.pool import read_all


def pdf(text):
    stream = f"BT /F1 12 Tf 20 50 Td ({text}) Tj ET" if text else ""
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 99]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body = "".join(f"{number} 0 obj{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def word():
    document, file = docx.Document(), io.BytesIO()
    document.add_paragraph("Kestrel ").add_run("Marine Ltd").bold = True
    document.add_table(1, 1).cell(0, 0).text = "In a table"
    document.sections[0].footer.paragraphs[0].text = "In the footer"
    document.save(file)
    return file.getvalue()


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.txt", content)
    return file.getvalue()


def outcome_of(name, content):
    [raw] = documents_in(name, io.BytesIO(content), None, "utf-8", None)
    return read(raw)


def message(number):
    made = EmailMessage()
    made["From"], made["Message-ID"] = "a@a.example", f"<{number}@a.example>"
    made.set_content(f"Body {number}.")
    return made


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("a.PDF", pdf("Kestrel Marine Ltd"), "Kestrel Marine Ltd"),
        ("a.docx", word(), "Kestrel Marine Ltd\n\nIn a table\n\nIn the footer"),
        ("a.htm", b"<title>No</title><h1>Yes</h1>Kestrel <b>Marine</b> Ltd", "Yes\n\nKestrel Marine Ltd"),
        ("a.html", '<meta charset="latin1">à Kestrel Marine Ltd'.encode("cp1252"), "à Kestrel Marine Ltd"),
        ("b.html", '<meta charset="latin1">à Kestrel Marine Ltd'.encode(), "à Kestrel Marine Ltd"),
        ("a.txt", " \r\nKestrel Marine Ltd".encode("utf-16"), " \r\nKestrel Marine Ltd"),
        ("a.md.gz", gzip.compress(b"> **Kestrel Marine Ltd**", mtime=0), "> **Kestrel Marine Ltd**"),
        ("a.md", b"__Kestrel Marine Ltd__", "__Kestrel Marine Ltd__"),
        ("a.zip", zipped(a="Kestrel Marine Ltd"), "Kestrel Marine Ltd"),
        ("cur/17.M1.host:2,S", b"From: a@a.example\n\nKestrel Marine Ltd\n", "Kestrel Marine Ltd"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_each_format(name, content, text):
    [document] = outcome_of(name, content).documents
    assert (document.text, [text[one.start : one.end] for one in document.found]) == (text, ["Kestrel Marine Ltd"])


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.pdf", pdf(""), "no text layer"),
        ("a.pdf", b"%PDF-1.4 and no more", "damaged"),
        ("a.docx", zipped(a="x"), "not a DOCX"),
        ("a.txt", b"a\0b", "not text"),
        ("a.txt", b"a" * 16_000_001, "longer than"),
        ("a.html", b"<div>" * 6000, "nests"),
        ("b.html", b"<p style='color:" + b"(" * 3000 + b"'>", "styles nest"),
        ("a.ics", b"/etc/hostname", "not a calendar"),
        ("a.eml", b"From: a@a.example\n" + b"Content-Type: message/rfc822\n\n" * 2000, "nest more than"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_what_cannot_be_read_says_why(name, content, reason):
    outcome = outcome_of(name, content)
    [document] = outcome.documents
    assert (document.name, document.text, [document.unread]) == (name, "", outcome.problems)
    assert reason in document.unread


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.zip", zipped(a="", b="")[:-30]), ("a.gz", b"no"), ("a.zst", zstandard.compress(os.urandom(999))[:-9])],
    ids=["zip", "gz", "zst"],
)
def test_what_cannot_be_unpacked(name, content):
    [document] = outcome_of(name, content).documents
    assert (document.name, "cannot be unpacked" in document.unread) == (name, True)


def test_attachments_are_documents_and_a_broken_one_costs_no_mail():
    outer, inner = message(1), message(2)
    inner.add_attachment(word(), "application", "octet-stream", filename="Angebot für Sie.docx")
    outer.add_attachment(pdf("Inline"), "application", "pdf", disposition="inline")
    outer.add_attachment(b"broken", "application", "pdf", filename="b.pdf")
    outer.add_attachment(b"\x89PNG", "image", "png", filename="logo.png")
    outer.add_attachment("Café", charset="latin-1", filename="c.txt")
    outer.add_attachment(inner)
    outcome = outcome_of("a.eml", outer.as_bytes())
    assert [(one.name, one.text[:7].strip(), one.attached_to) for one in outcome.documents] == [
        (None, "Body 1.", None),
        (None, "Inline", "1@a.example"),
        ("b.pdf", "", "1@a.example"),
        ("logo.png", "", "1@a.example"),
        ("c.txt", "Café", "1@a.example"),
        (None, "Body 2.", "1@a.example"),
        ("Angebot für Sie.docx", "Kestrel", "2@a.example"),
    ]
    assert (outcome.passed_over, [problem[:20] for problem in outcome.problems]) == (1, ["its attachment b.pdf"])


def test_one_calendar_does_not_teach_the_next_its_zone():
    def hour(offset):
        zone = f"BEGIN:STANDARD\nDTSTART:16010101T000000\nTZOFFSETFROM:{offset}\nTZOFFSETTO:{offset}\nEND:STANDARD"
        event = "BEGIN:VEVENT\nUID:1\nDTSTART;TZID=Ours:20260610T120000\nEND:VEVENT"
        calendar = f"BEGIN:VCALENDAR\nBEGIN:VTIMEZONE\nTZID:Ours\n{zone}\nEND:VTIMEZONE\n{event}\nEND:VCALENDAR"
        return outcome_of("a.ics", calendar.encode()).documents[0].found[0].date.hour

    assert (hour("+0200"), hour("-0500")) == (10, 17)


def read_and_signal(number):
    """Signals the worker while it reads the first of two documents."""
    before, sent = set(psutil.Process().children()), []

    def interrupt():
        for worker in () if sent else set(psutil.Process().children()) - before:
            sent.append(os.kill(worker.pid, number))

    slow, quick = (Raw("a.txt", "text", "utf-8", content) for content in (b"Bank " * 1_000_000, b"a"))
    return [outcome for _, outcome in read_all([(0, slow), (1, quick)], interrupt)]


def test_a_crash_costs_one_document_but_a_kill_stops_the_build(monkeypatch):
    monkeypatch.setenv("KNOTARY_WORKERS", "1")
    crashed, following = read_and_signal(signal.SIGSEGV)
    assert ("crashes" in crashed.problems[0], following.documents[0].text) == (True, "a")
    with pytest.raises(UnavailableError, match=r"a\.txt"):
        read_and_signal(signal.SIGKILL)
