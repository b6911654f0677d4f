"""Seeded mail of a trading firm: threads that quote, signatures, routing headers, some HTML and some attachments."""

import base64
import csv
import email.header
import email.utils
import html
import quopri
import random
import textwrap
from collections import deque
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from faker import Faker
from stdnum import iban

MODEL = r"""
sources: {mail: mail/*, customers: customers.csv}
entities:
  Customer: {from: customers, key: id, name: name}
extraction:
  documents: [mail]
  dictionaries: [Customer]
  rules:
    - {name: invoice, pattern: 'INV-\d{6}', makes: Asset}
"""
_CUSTOMERS, _STAFF, _OUTSIDERS = 10_000, 200, 8_000
_FORMS = ("Ltd", "Ltd", "Inc.", "GmbH", "LLC", "plc", "& Co", "Trading", "Marine", "Foods", "Logistics")
_ROLES = ("Buyer", "Account Manager", "Head of Sales", "Finance Director", "Logistics Coordinator", "Engineer")
_TOPICS = ("Order for {firm}", "Invoice {invoice}", "Delivery to {city}", "Meeting on {weekday}", "Prices for {month}")
# One sentence in three is one of these. The others are ordinary words.
_SENTENCES = (
    "{firm} asked whether we can deliver before {weekday}.",
    "I spoke to {person} at {firm} this morning, and they are happy with the terms.",
    "{firm} paid {invoice} on {day}.",
    "The contract was signed on {day} by {person}.",
    "Please send the revised quote to {given} by the end of {month}.",
    "{given} will be in {city} next {weekday} and can bring the samples.",
    "We have {number} cases left at {price} each, and more are due in week {week}.",
    "Could you check {invoice} against the delivery note?",
    "Dr. {surname} from the University of {city} would like to visit the site.",
    "The details are at https://portal.example.com/orders/{number}?view=full if you need them.",
    "If {firm} has not replied by {day}, we should call them.",
    "Thanks for the update; I'll let {given} know.",
    "Our account for this order is {iban}.",
)
_SMALL_WORDS = "the the the to to and and of a a in for we we that is it on with you this be have are will not"
_DISCLAIMER = (
    "This message and its attachments are confidential and meant only for the addressee. If you have received it in"
    " error, please tell the sender and delete it. {firm} is registered in England and Wales, number {number}."
)


class Person(NamedTuple):
    name: str
    address: str
    firm: str
    signature: str

    @property
    def header(self) -> str:
        return email.utils.formataddr((self.name, self.address))


class Sent(NamedTuple):
    references: list[str]
    subject: str
    date: str
    people: list[Person]
    text: str


class Post:
    """Each call of `write` goes on where the last one ended, so later mail answers earlier mail."""

    def __init__(self, seed: int = 1) -> None:
        self._random, fake = random.Random(seed), Faker(["en_GB", "en_US", "de_DE", "fr_FR"])
        fake.seed_instance(seed)
        choice = self._random.choice
        self._words = fake["en_US"].get_words_list() + _SMALL_WORDS.split() * 30
        self._cities = [fake.city() for _ in range(300)]
        firms = (f"{fake.last_name()} {fake.last_name()} {choice(_FORMS)}" for _ in range(_CUSTOMERS))
        self._firms = list(dict.fromkeys(firms))
        self._staff = [self._person(fake, "Saltmarsh Chandlers Ltd") for _ in range(_STAFF)]
        self._outsiders = [self._person(fake, choice(self._firms[: _CUSTOMERS // 3])) for _ in range(_OUTSIDERS)]
        self._recent, self._count = deque[Sent](maxlen=500), 0

    def write_project(self, folder: Path) -> None:
        (folder / "mail").mkdir(parents=True)
        (folder / "knotary.yaml").write_text(MODEL)
        with (folder / "customers.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "name"), *((f"C{n}", name) for n, name in enumerate(self._firms))])

    def write(self, mailbox: Path, count: int) -> None:
        with mailbox.open("ab") as file:
            for _ in range(count):
                file.write(b"From - Mon Jan  5 08:00:00 2026\n%s\n" % self._mail().replace(b"\nFrom ", b"\n>From "))

    def _person(self, fake: Faker, firm: str) -> Person:
        given, surname, chance = fake.first_name(), fake.last_name(), self._random.random()
        domain = "gmail.com" if chance < 0.1 else f"{_letters(firm.rpartition(' ')[0])}.example"
        lines = [f"{given} {surname}", self._random.choice(_ROLES), firm, f"Tel: +44 1632 {self._number(6)}"]
        if chance > 0.8:
            lines += ["", textwrap.fill(_DISCLAIMER.format(firm=firm, number=self._number(8)), 76)]
        signature = given if chance < 0.35 else "\n".join(lines)
        return Person(lines[0], f"{_letters(given)}.{_letters(surname)}@{domain}", firm, signature)

    def _mail(self) -> bytes:
        rng, self._count = self._random, self._count + 1
        moment = datetime(2026, 1, 5, tzinfo=UTC) + timedelta(seconds=self._count * 150)
        date, parent = email.utils.format_datetime(moment), None
        if self._recent and rng.random() < 0.6:
            parent = rng.choice(self._recent)
            people, subject = [*parent.people[1:], parent.people[0]], f"Re: {parent.subject.removeprefix('Re: ')}"
        else:
            people = [rng.choice(self._outsiders), *rng.sample(self._staff, rng.choice((1, 1, 1, 2, 2, 4)))]
            people, subject = rng.sample(people, len(people)), self._filled(rng.choice(_TOPICS))
        sender, host = people[0], people[0].address.partition("@")[2]
        references = [*(parent.references[-8:] if parent else ()), f"<{self._count}.{self._number(9)}@{host}>"]
        text = self._text(people, parent)
        self._recent.append(Sent(references, subject, date, people, text))
        headers = {
            "Return-Path": f"<{sender.address}>",
            "Received": f"from mx.{host} (mx.{host} [192.0.2.{self._count % 250}])\n\tby mail.saltmarsh.example"
            f" with ESMTPS id {self._number(10)}\n\tfor <{people[1].address}>; {date}",
            "DKIM-Signature": f"v=1; a=rsa-sha256; d={host}; s=mail; h=from:to:subject:date;\n\tb="
            + "\n\t".join(base64.encodebytes(rng.randbytes(256)).decode().split()),
            "From": sender.header,
            "To": ",\n\t".join(one.header for one in people[1:3]),
            "Cc": ",\n\t".join(one.header for one in people[3:]),
            "Subject": subject if subject.isascii() else email.header.Header(subject, "utf-8").encode(),
            "Date": date,
            "Message-ID": references[-1],
            "In-Reply-To": "".join(references[-2:-1]),
            "References": "\n\t".join(references[:-1]),
            "MIME-Version": "1.0",
        }
        return "".join(f"{name}: {value}\n" for name, value in headers.items() if value).encode() + self._body(text)

    def _text(self, people: list[Person], parent: Sent | None) -> str:
        rng = self._random
        paragraphs = [self._paragraph() for _ in range(rng.choice((1, 1, 1, 2, 2, 3, 6)))]
        greeting = f"{rng.choice(('Hi', 'Dear', 'Hello'))} {people[1].name.split()[0]},"
        text = "\n\n".join([greeting, *paragraphs, f"{rng.choice(('Kind regards', 'Thanks'))},\n{people[0].signature}"])
        if parent is None:
            return text
        author, earlier = parent.people[0], parent.text[:6000]
        if rng.random() < 0.3:
            head = f"From: {author.name}\nSent: {parent.date}\nTo: {people[0].name}\nSubject: {parent.subject}"
            return f"{text}\n\n-----Original Message-----\n{head}\n\n{earlier}"
        quoted = earlier.replace("\n", "\n> ")
        return f"{text}\n\nOn {parent.date}, {author.name} <{author.address}> wrote:\n> {quoted}"

    def _paragraph(self) -> str:
        rng, sentences = self._random, []
        for _ in range(rng.randint(1, 5)):
            if rng.random() < 1 / 3:
                sentences.append(self._filled(rng.choice(_SENTENCES)))
            else:
                sentences.append(" ".join(rng.choices(self._words, k=rng.randint(6, 22))).capitalize() + ".")
        return textwrap.fill(" ".join(sentences), 76, break_long_words=False, break_on_hyphens=False)

    def _filled(self, template: str) -> str:
        rng, person = self._random, self._random.choice(self._outsiders).name
        day = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=rng.randrange(500))
        account = f"NWBK601613{rng.randrange(300):08}"
        return template.format(
            firm=rng.choice(self._firms),
            person=person,
            given=person.split()[0],
            surname=person.split()[-1],
            city=rng.choice(self._cities),
            day=f"{day.day} {day:%B %Y}",
            weekday=f"{day:%A}",
            month=f"{day:%B}",
            week=f"{day:%V}",
            invoice=f"INV-{rng.randrange(40_000):06}",
            number=self._number(3),
            price=f"£{self._number(2)}.50",
            iban=iban.format(f"GB{iban.calc_check_digits(f'GB00{account}')}{account}") if "iban" in template else "",
        )

    def _body(self, text: str) -> bytes:
        """Of a hundred mails, 25 also have HTML and 5 nothing else; 3 have a picture, 2 a PDF and 2 a text file."""
        rng = self._random
        form, attached = rng.random(), rng.random()
        body = _text_part("plain", text)
        if form < 0.3:
            blocks = (html.escape(block).replace("\n", "<br>\n") for block in text.split("\n\n"))
            page = "".join(f'<p style="font-family:Calibri,sans-serif">{block}</p>\n' for block in blocks)
            rich = _text_part("html", f"<html><head><style>p {{margin:0}}</style></head><body>{page}</body></html>")
            body = rich if form < 0.05 else _multipart("alternative", body, rich)
        if attached < 0.03:
            return _multipart("mixed", body, _attachment("logo.png", "image/png", rng.randbytes(12_000)))
        if attached < 0.07:
            notes = "\n\n".join(self._paragraph() for _ in range(6))
            file = ("terms.pdf", "application/pdf", _pdf(notes)) if attached < 0.05 else None
            return _multipart("mixed", body, _attachment(*(file or ("notes.txt", "text/plain", notes.encode()))))
        return body

    def _number(self, digits: int) -> int:
        return self._random.randrange(10 ** (digits - 1), 10**digits)


def _letters(name: str) -> str:
    return "".join(letter for letter in name.lower() if "a" <= letter <= "z")


def _text_part(kind: str, text: str) -> bytes:
    head = f"Content-Type: text/{kind}; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n"
    return head.encode() + quopri.encodestring(text.encode()) + b"\n"


def _attachment(name: str, media_type: str, content: bytes) -> bytes:
    head = f'Content-Type: {media_type}\nContent-Disposition: attachment; filename="{name}"\n'
    return f"{head}Content-Transfer-Encoding: base64\n\n".encode() + base64.encodebytes(content)


def _multipart(kind: str, *parts: bytes) -> bytes:
    boundary = f"=_{kind}_boundary".encode()
    head = b'Content-Type: multipart/%s; boundary="%s"\n\n' % (kind.encode(), boundary)
    return head + b"".join(b"--%s\n%s\n" % (boundary, part) for part in parts) + b"--%s--\n" % boundary


def _pdf(text: str) -> bytes:
    lines = "".join(f"({line.replace('(', '').replace(')', '')}) '\n" for line in text.split("\n"))
    stream = f"BT /F1 10 Tf 12 TL 50 800 Td\n{lines}ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    body = "".join(f"{number} 0 obj{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode("cp1252", errors="replace")
