import email.utils
import random
from datetime import UTC, datetime

import pytest

from knotary_extraction.formats.headers import _PLAIN_LIST, _pairs
from knotary_extraction.formats.mail import parse_mail
from knotary_extraction.formats.mailbox import split_mailbox
from knotary_extraction.rules.addresses import organisation_domain
from knotary_extraction.rules.dates import dates_in
from knotary_extraction.rules.dictionary import Dictionary
from knotary_extraction.rules.quoting import without_quotes


def parsed(headers, body=b"Hello."):
    return parse_mail(headers.encode() + b"\nMessage-ID: <m@a.example>\n\n" + body).document


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Ines Varga <Ines@A.example>", "Ines Varga"),
        ("=?utf-8?q?Varga=2C_In=C3=A9s?= <ines@a.example>", "Varga, Inés"),
        ("Varga, Ines <ines@a.example>", "Varga, Ines"),
        ("Inés Varga\n <ines@a.example>", "Inés Varga"),
        ("ines@a.example (Ines Varga)", "Ines Varga"),
        ("\"'ines@a.example'\" <ines@a.example>", None),
    ],
)
def test_senders(written, name):
    assert parsed(f"From: {written}").people == [("from", ("ines@a.example", name))]


def test_plain_addresses_are_split_as_python_splits_them():
    def some(characters):
        return "".join(rng.choices(characters, k=rng.randint(1, 4)))

    def mailbox():
        return "{} <{}@{}>".format(some("Abé_'-1 .("), some("abé_-+1.'"), some("abé_-1.+"))

    rng = random.Random(1)
    values = [", ".join(mailbox() for _ in range(rng.randint(1, 2))) for _ in range(6000)]
    plain = [value for value in values if _PLAIN_LIST.fullmatch(value)]
    assert len(plain) > 300
    assert list(map(_pairs, plain)) == [email.utils.getaddresses([value]) for value in plain]


LIST = "List-Post: <mailto:dev@list.example>\nTo: dev@list.example\n"
INES = ("ines@a.example", "Ines Varga")


@pytest.mark.parametrize(
    ("headers", "sender"),
    [
        ("From: Ines Varga <ines@a.example.INVALID>", INES),
        ("From: ines at a.example (Ines Varga)", INES),
        ("From: Ines Varga <ines=40a.example@dmarc.list.example>", INES),
        (LIST + "From: Ines Varga via Dev <dev@list.example>\nReply-To: Ines Varga <ines@a.example>", INES),
        (LIST + "From: Ines Varga via Dev <dev@list.example>\nCc: b@b.example, Ines Varga <ines@a.example>", INES),
        (LIST + "From: \"'Ines Varga' via Dev\" <dev@list.example>\nX-Original-From: ines@a.example", INES),
        (LIST + "From: Ines Varga via Dev <dev@list.example>\nReply-To: dev@list.example", (None, "Ines Varga")),
        (LIST + "From: Ines Varga <ines@a.example>\nReply-To: other@b.example", INES),
        ("From: Caffe via Roma <info@a.example>\nReply-To: b@a.example", ("info@a.example", "Caffe via Roma")),
    ],
)
def test_a_list_is_not_the_author(headers, sender):
    assert [mailbox for field, mailbox in parsed(headers).people if field == "from"] == [sender]


@pytest.mark.parametrize(
    "header",
    [
        'Cc: "',
        "Cc: " + "(" * 5000,
        "In-Reply-To: <[k@a.example]>",
        "Date: 31 Feb 99999",
        "Subject: =?nope?b?###?=",
        "Content-Type: text/plain; charset*=a'b'%ff; charset*0=x",
        "Content-Type: multipart/mixed",
        "Content-Disposition: inline; title*",
        "a line that is no header",
        "X-Spaced : out",
    ],
)
def test_a_broken_header_costs_nothing_else(header):
    mail = parsed(f"From: a@a.example\n{header}")
    assert (mail.id, mail.text, mail.people[0][1].address) == ("m@a.example", "Hello.", "a@a.example")


def test_charsets_html_and_offsets():
    html = "<style>p{}</style><p>Café &amp;\nbar</p><![if x]><blockquote>old</blockquote>".encode("latin-1")
    mail = parsed("Date: Mon, 01 Jun 2026 09:00:00 +0200\nContent-Type: text/html; charset=iso-8859-1", html)
    assert (mail.text, mail.date) == ("Café & bar\n\n> old", datetime(2026, 6, 1, 7, tzinfo=UTC))


@pytest.mark.parametrize(
    ("charset", "codec"),
    [
        ("", "cp1252"),
        ("", "utf-8"),
        ("us-ascii", "utf-8"),
        ("nope", "cp1252"),
        *((one, one) for one in ("latin-1", "cp850", "utf-7")),
    ],
)
def test_a_charset_that_is_missing_or_unknown_to_browsers_costs_no_letter(charset, codec):
    head = f"From: Inés <a@a.example>\nContent-Type: text/plain; charset={charset}\n\n".encode("cp1252")
    mail = parse_mail(head + "Müller".encode(codec)).document
    assert (mail.text, mail.people[0][1].name) == ("Müller", "Inés")


def test_a_mailbox_splits_only_at_separators():
    first = b"To: a@a.example\n\nFrom here on\nNote: this is body.\n>From too\n\n"
    box = b"From a@a.example Mon Jun  1 09:00:00 2026\n" + first + b"From -\r\nTo: b@a.example\r\n"
    assert list(split_mailbox(box)) == [(2, first.replace(b">From", b"From")), (9, b"To: b@a.example\r\n")]
    joined = b"\xef\xbb\xbfFrom -\nTo: a\n\nNot From -\nTo: b\n"
    assert list(split_mailbox(joined * 2)) == [(line, b"To: a\n\nNot From -\nTo: b\n") for line in (2, 7)]


def test_the_longest_date_and_close_ones_are_read_whole():
    text = "30th.   day of September. ,   2026 1999 2026-05-03 May 4, 2026 2026-05-050"
    assert [(text[a:b], day.day) for a, b, day in dates_in(text)] == [
        ("30th.   day of September. ,   2026", 30),
        ("2026-05-03", 3),
        ("May 4, 2026", 4),
    ]


def test_organisations_are_registered_domains_that_are_not_public():
    hosts = ["mx.firm.co.uk", "a.firm.example", "gmail.com", "outlook.de", "localhost", "co.uk"]
    assert list(map(organisation_domain, hosts)) == ["firm.co.uk", "firm.example", None, None, None, None]


def test_dictionaries_match_whole_words_longest_first():
    names = ["Peter", "Blue Heron", "Blue Heron Books", "Books Ltd", "B's Bar", "İzmir Port"]
    dictionary = Dictionary([(name, name) for name in names] + [("Peter", "another")])
    text = "İ  Peters, peter, PETER; blue  heron\r\n books ltd. B\u2019s bar, İZMIR PORT\n> Blue Heron"
    found = [(text[m.start : m.end], len(m.targets)) for m in dictionary.find(without_quotes(text))]
    assert found == [("PETER", 2), ("blue  heron\r\n books", 1), ("B\u2019s bar", 1), ("İZMIR PORT", 1)]
