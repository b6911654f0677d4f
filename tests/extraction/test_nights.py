"""A build that reuses the last one's work extracts what a build from nothing does, whatever has changed."""

import hashlib
import os
import random
from collections import Counter
from email.message import EmailMessage

from in_process import Folder, Records
from knotary.pipeline.steps import Step
from knotary.v1.extraction_pb2 import ExtractRequest
from knotary.v1.state_pb2 import ExtractionState
from knotary_extraction.extract import extract
from knotary_extraction.linking import changes
from knotary_extraction.parsing.read import read
from knotary_extraction.workers import new_documents
from knotary_graph.builder.step_outputs import add_extracted

MODEL = r"""
sources: {docs: 'docs/*', firms: firms.csv, staff: staff.csv}
entities:
  Firm: {from: firms, key: id, name: name}
  Staff: {from: staff, key: id}
extraction:
  documents: [docs]
  dictionaries: [Firm]
  identify: {Person.email: Staff.known_as, Person.name: Staff.known_as}
  rules: [{name: firm, pattern: 'F-(?P<id>\d)', links: Firm}, {name: invoice, pattern: 'INV-\d+', makes: Asset}]
"""
NAMES = ["Ines Varga", "Omar Haddad", "Mary Brandt", "Peter Quill", "Susan Reed", "Laura Finch", "David Marsh"]
FIRMS = ["Kestrel Marine Ltd", "Kestrel Marine", "Oban Pilots Guild", "Tern Foods Inc.", "Plover"]
SENTENCES = [
    "I spoke to {name} about INV-{number}.",
    "{firm} paid INV-{number} on {number} May 2026.",
    "The contract with {firm} was signed on 3 May 2026.",
    "We asked OPG and F-{number} for a pilot.",
    "Ask the Oban Pilots Guild (OPG) first.",
    "Nothing else is new.",
]
CHUNK_BYTES = 500
NIGHTS = int(os.environ.get("KNOTARY_TEST_NIGHTS", "6"))


class ChunkedRecords(Records):
    def chunk(self, entry, number):
        return entry.record.content[number * CHUNK_BYTES :][:CHUNK_BYTES]


class Compared(Folder):
    """Extracts twice in each build: as usual, and from the ledger alone."""

    def extract(self, step, state, linkable):
        for entry in self.ledger.entries:
            content, starts = entry.record.content, range(0, len(entry.record.content), CHUNK_BYTES)
            if entry.envelope.path.endswith(".mbox"):
                entry.record.chunks[:] = [hashlib.sha256(content[at:][:CHUNK_BYTES]).digest() for at in starts]
        step = Step(step.bench, ChunkedRecords(self.ledger.entries), step.ledger, step.report)
        request = ExtractRequest(state=state, linkable=linkable)
        found = extract(step, request, None)
        if state.extraction.batches:
            request.state.extraction.CopyFrom(ExtractionState(records=state.extraction.records, reading={"": ""}))
            assert contents(step.bench, found) == contents(step.bench, extract(step, request, None))
        add_extracted(state, found)


def contents(bench, found):
    state = found.extraction
    tables = {"statements": state.statements, "moved": state.moved, **dict(enumerate(state.mentions))}
    tables |= {(one.relationship, one.from_entity, one.to_entity): one.links for one in state.edges}
    for name, entity in found.entities.items():
        tables |= {name: entity.rows, (name, "lost"): entity.lost, (name, "rejects"): entity.rejects}
    rows = {
        name: sorted(bench.rows(f"select one::varchar from {bench.scan(table)} one")) if table.rows else []
        for name, table in tables.items()
    }
    return rows | {"notes": list(found.notes)}


class Office:
    """Few people and few firms, so that new mail often bears on old."""

    def __init__(self, folder, seed):
        self.folder, self.random, self.sent, self.unwritten = folder, random.Random(seed), [], b""
        self.mailbox = b"".join(self.in_mailbox(self.mail()) for _ in range(12))

    def address(self, name):
        domain = ("harbour", "tern", "skua")[len(name) % 3]
        return f"{name.split()[0].lower()}@{domain}.example"

    def person(self):
        name, other = self.random.sample(NAMES, 2)
        own = f"{name} <{self.address(name)}>"
        odd = [self.address(name), f"{name} <desk@tern.example>", f"{name.upper()} <{self.address(name)}>"]
        return self.random.choice([*[own] * 12, *odd, f"{name} <{other[0]}{name[0]}@gull.example>"])

    def text(self):
        pick = self.random.choice
        sentences = self.random.choices(SENTENCES, [4, 4, 2, 4, 0.3, 6], k=2)
        return "\n\n".join(
            one.format(name=pick(NAMES), firm=pick(FIRMS), number=self.random.randint(1, 9)) for one in sentences
        )

    def mail(self):
        """Some are copies of earlier mail, some differ from it under its id, and some answer mail that comes later."""
        pick, chance = self.random.choice, self.random.random()
        if self.sent and chance < 0.1:
            return b"Received: again\n" + pick(self.sent)
        mail, number = EmailMessage(), self.random.randint(0, len(self.sent)) if chance < 0.2 else len(self.sent)
        mail["From"], mail["To"], mail["Subject"] = self.person(), self.person(), f"Note {number}"
        mail["Message-ID"], mail["In-Reply-To"] = f"<{number}@x>", f"<{self.random.randint(0, number + 3)}@x>"
        mail["Date"] = f"{self.random.randint(1, 28)} Jun 2026 10:00 +0000"
        signer = mail["From"].addresses[0].display_name
        below = pick(["", "\nBuyer", f"\nTel: +44 1632 96000{self.random.randint(0, 2)}"])
        mail.set_content(f"{self.text()}\n\nRegards,\n{pick([signer, signer.partition(' ')[0]])}{below}")
        if self.random.random() < 0.2:
            mail.add_attachment(f"Terms of {pick(FIRMS[:2])}.", filename=pick(["terms.txt", "a.txt"]))
            mail.set_boundary("part")
        self.sent.append(mail.as_bytes())
        return self.sent[-1]

    def in_mailbox(self, mail):
        return b"From - Mon Jan  5 08:00:00 2026\n" + mail + b"\n"

    def grow_mailbox(self):
        """It may be copied while its last mail is half written."""
        more = self.unwritten + self.in_mailbox(self.mail())
        written = len(more) - self.random.choice([0, 0, self.random.randrange(200)])
        self.mailbox, self.unwritten = self.mailbox + more[:written], more[written:]
        self.folder.write("docs/all.mbox", self.mailbox)

    def add_mail(self):
        self.folder.write(f"docs/{len(self.sent)}.eml", self.mail())

    def overwrite_note(self):
        self.folder.write(f"docs/{self.random.choice('ab')}.txt", self.text())

    def remove_file(self):
        files = sorted(path for path in (self.folder.path / "docs").iterdir() if path.suffix != ".mbox")
        if files:
            self.random.choice(files).unlink()

    def change_firms(self):
        rows = (f"{number},{self.random.choice(FIRMS)}\n" for number in self.random.sample(range(1, 6), 2))
        self.folder.write("firms.csv", "id,name\n" + "".join(rows))

    def change_staff(self):
        known = [*NAMES, *map(self.address, NAMES)]
        rows = (f"{number},{self.random.choice(known)}\n" for number in range(2))
        self.folder.write("staff.csv", "id,known_as\n" + "".join(rows))


def test_each_night_equals_a_build_from_nothing(tmp_path, monkeypatch):
    shortcuts, narrowed, end_of_mailbox = Counter(), changes.Changes.narrowed, new_documents.end_of_mailbox

    def counted(name, result, was_taken):
        shortcuts[name] += was_taken
        return result

    monkeypatch.setattr(new_documents, "read_all", lambda raws, _: ((label, read(raw)) for label, raw in raws))
    monkeypatch.setattr(changes.Changes, "narrowed", lambda it: counted("links", narrowed(it), not it.is_everything))
    monkeypatch.setattr(
        new_documents, "end_of_mailbox", lambda *given: counted("mailbox", end := end_of_mailbox(*given), bool(end))
    )
    office = Office(Compared(tmp_path, MODEL), seed=NIGHTS)
    edits = [office.grow_mailbox, office.add_mail, office.overwrite_note, office.change_firms, office.change_staff]
    for edit in edits:
        edit()
    office.folder.build()
    edits += [office.grow_mailbox, office.remove_file]
    for night in range(NIGHTS):
        for edit in (edits[night % len(edits)], office.random.choice(edits)):
            edit()
        office.folder.build(force=True)
    assert shortcuts["links"] > NIGHTS // 2
    assert shortcuts["mailbox"]
