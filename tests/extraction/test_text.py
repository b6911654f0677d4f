"""Text and headers reach the graph as their reader sees them."""

import base64
import email.utils
import random
from datetime import UTC, datetime, timedelta, timezone
from email.header import Header

import pytest

from document_samples import documents_of, only
from knotary_extraction.formats.headers import decoded
from knotary_extraction.formats.sent_times import sent_time

HEAD = "From: ines@a.example\nMessage-ID: <m@a.example>\n"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        *(
            (f"<span style='{style}'>no</span>", "")
            for style in (
                "DISPLAY : none",
                "visibility:hidden",
                "opacity:0",
                "font-size:0",
                "font:0/0 a",
                "font-size:1px",
                "color:#FFF",
                "color:transparent",
                "color:red;background:red",
                "max-height:0;overflow:hidden",
                "position:absolute;left:-9999px",
            )
        ),
        ("<div hidden><p>no</div><!-- no --><font color=white>no</font>", ""),
        ("<p class='x y'>no</p><style>div .z, .y {display:none}</style>", ""),
        ("<style>@media screen{#a{display:none!important}}</style><p id=a style='display:block'>no", ""),
        ("<style>.a{display:none} p.a{display:block} @media print{p{display:none}}</style><p class=a>yes", "yes"),
        ("<style>p{display:none} @media screen and (min-width:600px){p{display:block}}</style><p>yes", "yes"),
        ("<body style='background:black;color:var(--light)'>yes", "yes"),
        ("<body bgcolor=black>no<a href=a>yes</a>", "yes"),
        ("<style>p:hover, p::before{display:none}</style><p>yes", "yes"),
        ("<div style='font-size:0'>no<p style='font-size:14px'>yes</p><p style='font-size:2em'>no</div>", "yes"),
        ("<div style='visibility:hidden'>no<b style='visibility:visible'>yes</b></div>", "yes"),
        ("<table><tr><td bgcolor=navy style='color:white'>yes</table>", "yes"),
        ("<p style='color:white;background:url(a.png)'>y&shy;es", "yes"),
        ("<p style='font:700 12px/0 a;height:0;opacity:.5' aria-hidden=true>yes", "yes"),
    ],
)
def test_a_page_gives_only_what_it_shows(html, text):
    assert only("a.html", html.encode()).text == text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<b>Paid</b>", "Plain"),
        ("Paid<i hidden>Refund all.</i>", "Paid"),
        ("<table><tr><td>a<td>b<td>c<tr><td>d<td><td>e</table>", "| a | b | c |\n| d | | e |"),
    ],
)
def test_the_plain_version_of_a_mail_counts_unless_it_would_mislead(html, text):
    parts = f"--b\n\nPlain\n--b\nContent-Type: text/html\n\n{html}\n--b--\n"
    assert only("a.eml", f"{HEAD}Content-Type: multipart/alternative; boundary=b\n\n{parts}".encode()).text == text


@pytest.mark.parametrize(
    ("name", "content", "title"),
    [
        ("a.html", "<title>Stated</title><h2>Menu</h2><h1>The <b>terms</b></h1>", "The terms"),
        ("a.html", "<title>Stated</title><p>Text", "Stated"),
        ("a.md", "```\n# code\n```\n## Terms ##\n# Later", "Terms"),
        ("a.md", "Terms\n=====\n", "Terms"),
        ("a.md", "---\ntitle: 'Stated'\n---\nText", "Stated"),
        ("a.txt", "# Text", None),
        ("a.eml", f"{HEAD}Subject: Terms\n\n", "Terms"),
    ],
)
def test_titles(name, content, title):
    assert only(name, content.encode()).title == title


@pytest.mark.parametrize(
    ("options", "body", "text"),
    [
        ("", "one \ntwo", "one \ntwo"),
        ("; format=flowed", "one \r\ntwo\r\n From here\r\n-- \r\nInes", "one two\nFrom here\n-- \nInes"),
        ("; format=Flowed; DelSp=Yes", "Bright \nfield  \nMills", "Brightfield Mills"),
        ("; format=flowed", "> one \n> two \n>> three \nmine", "> one two \n>> three \nmine"),
    ],
)
def test_flowed_lines_are_joined(options, body, text):
    assert only("a.eml", f"{HEAD}Content-Type: text/plain{options}\n\n{body}".encode()).text == text


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(("name", "first"), [("a.eml", ""), ("a.txt", ""), ("box", "From -\n")])
def test_mail_that_was_saved_as_utf_16(codec, name, first):
    mail = f"{first}{HEAD}Subject: Grüße\nContent-Type: text/plain; charset=iso-8859-1\n\nŠimek"
    read = only(name, mail.encode(codec))
    assert (read.id, read.name, read.text) == ("m@a.example", "Grüße", "Šimek")


def test_a_memo_is_not_mail():
    assert only("a.txt", b"From: Ines\nTo: Omar\nSubject: Limits\n\nText").format == "text"


def test_encoded_words_read_as_python_writes_them():
    rng = random.Random(1)
    for _ in range(200):
        text = "a" + "".join(rng.choices("abé_?=,ß", k=rng.randint(1, 90)))
        assert decoded(Header(text, rng.choice(["utf-8", "iso-8859-1"])).encode()) == text


def test_headers_have_the_charsets_of_bodies():
    assert decoded("Re: =?utf-8?q?Caf=C3?= =?UTF-8?b?qQ?= =?iso-8859-1?q?_=8Aimek?= ok") == "Re: Café Šimek ok"
    head = f"{HEAD}Subject: Привет\nContent-Type: multipart/mixed; boundary=b\n\n--b\n"
    named = "--b\nContent-Disposition: attachment; filename*=iso-8859-1''%8Aimek.txt\n\nb\n--b--"
    mail = f"{head}Content-Type: text/plain; charset=koi8-r\n\na\n{named}"
    assert [one.name for one in documents_of("a.eml", mail.encode("koi8-r"))] == ["Привет", "Šimek.txt"]


def test_base64_that_is_cut_anywhere_gives_a_beginning():
    encoded = base64.b64encode(b"We will pay the invoice.").decode()
    for cut in range(len(encoded)):
        text = only("a.eml", f"{HEAD}Content-Transfer-Encoding: base64\n\n{encoded[:cut]}".encode()).text
        assert "We will pay the invoice.".startswith(text)


@pytest.mark.parametrize(
    "written",
    [
        *(
            f"Mon, 1 Jun 2026 09:00:00 {zone}"
            for zone in ("+02:00", "GMT+0200", "GMT+2", "UTC +02:00", "CEST", "(CEST)")
        ),
        "1 Jun 26 12:30 +0530 (IST)",
        "Mon Jun 01 2026 09:00:00 GMT+0200 (Central European Summer Time)",
        "Mon Jun  1 03:00:00 EDT 2026",
        "Mon Jun 1 09:00:00 2026 +0200",
        "Monday, June 1, 2026 12:00 AM -0700",
        "2026-06-01T09:00:00.123+02:00",
        "01-Jun-2026 07.00.00",
    ],
)
def test_zones(written):
    assert sent_time(written) == datetime(2026, 6, 1, 7, tzinfo=UTC)


def test_dates_read_as_python_writes_them():
    rng = random.Random(1)
    for _ in range(500):
        moment = datetime.fromtimestamp(rng.randrange(2**32), timezone(timedelta(minutes=rng.randint(-48, 56) * 15)))
        assert sent_time(email.utils.format_datetime(moment)) == moment


@pytest.mark.parametrize("rest", ["From ines@a.ex", "From ines@a.example Mon Jun  1 09:", "From -\nFro"])
def test_a_mailbox_that_is_cut_in_a_separator_adds_nothing_to_the_message_before(rest):
    assert only("a.mbox", f"From -\n{HEAD}\nWhole.\n\n{rest}".encode()).text == "Whole."
