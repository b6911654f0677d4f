"""Plants a marker in tables of some formats, in every mode, and in pushes, a database and mail; and forgets it.

It must then be in no byte, and the graph that of a workspace which never had the subject.
"""

import base64
import itertools
import random
import sqlite3
from contextlib import closing

from document_samples import compound_file, outlook_item, pdf_of, zip_of
from forgetting_harness import forget, traces
from knotary.ledger.archive import Archive
from knotary.ledger.backup import back_up
from knotary.ledger.verify import Trust, verify_archive
from knotary.storage.store import Store
from knotary.v1.ledger_pb2 import RecordHeader
from knotary.v1.record_pb2 import RecordKind
from screening_harness import holds
from table_formats import FORMATS, as_csv, as_json_lines, as_parquet

KEY, ADDRESS, MARKER = "ZQ7781", "wq@quay.example", "Netherwallop"
MODES = ["merge", "preserving-merge", "insert", "update"]
PUSHED = {"csv": as_csv, "jsonl": as_json_lines, "parquet": as_parquet}
PEOPLE, SALES = ["id", "town", "email"], ["id", "customer"]


def model_of(seed, formats):
    modes = dict(zip(formats, itertools.islice(itertools.cycle(MODES), seed, None), strict=False))
    sources = [
        f"  {table}{number}: {{path: {table}{number}.{extension}, {options}}}\n"
        for table in "cs"
        for number, (extension, options, _) in enumerate(map(FORMATS.get, formats))
    ]
    imports = {t: ", ".join(f"{{from: {t}{n}, mode: {mode}}}" for n, mode in enumerate(modes.values())) for t in "cs"}
    return f"""sources:
{"".join(sources)}  web: {{push: true}}
  db: {{url: "sqlite:///shop.db", table: customers}}
  left: left.csv
  visits: visits.csv
  mail: "mail/*"
entities:
  Customer: {{key: id, imports: [{{from: left, mode: delete}}, {imports["c"]}, {{from: db}}, {{from: web}}]}}
  Sale: {{key: id, imports: [{imports["s"]}]}}
  Visit: {{from: visits}}
relationships:
  PLACED: {{from: Customer, to: Sale.customer}}
  MET: {{from: {{entity: Customer, via: host}}, to: {{entity: Customer, via: guest}}, through: Visit}}
extraction:
  documents: [mail]
  identify: {{Person.email: Customer.email}}
"""


def mail(number, sender, body, attached=None):
    head = f"From: {sender}\nTo: desk@harbour.example\nSubject: Note {number}\nMessage-ID: <{number}@harbour.example>\n"
    if attached is None:
        return f"{head}\n{body}\n"
    part = "Content-Disposition: attachment; filename=a.txt\nContent-Transfer-Encoding: base64\n\n"
    part += base64.b64encode(attached.encode()).decode()
    return f"{head}Content-Type: multipart/mixed; boundary=b\n\n--b\n\n{body}\n--b\n{part}\n--b--\n"


def write_night(p, seed, formats, night, *, subject):
    """The others' rows and mail are the same with the subject and without."""
    rng, place = random.Random(f"{seed} {night}"), random.Random(seed + night)

    def with_hers(others, *hers):
        at = place.randrange(len(others) + 1)
        return [*others[:at], *hers, *others[at:]] if subject else others

    def people():
        others = [[f"C{n}", rng.choice(["Köln", 'a, "b"', "Hull"]), f"c{n}@x.example"] for n in rng.sample(range(9), 4)]
        return with_hers(others, [KEY, f"{MARKER} {night}", ADDRESS])

    for number, (extension, _, write) in enumerate(map(FORMATS.get, formats)):
        p.write(f"c{number}.{extension}", write(PEOPLE, people()))
        sales = [[f"S{number}", KEY if subject else None], [f"T{number}", f"C{rng.randrange(9)}"]]
        p.write(f"s{number}.{extension}", write(SALES, sales))
    p.write("left.csv", as_csv(["id"], with_hers([["C8"]], *[[KEY]] * (night == 1))))
    p.write("visits.csv", as_csv(["host", "guest", "about"], with_hers([["C1", "C2", "x"]], ["C1", KEY, MARKER])))
    with closing(sqlite3.connect(p.folder / "shop.db")) as db, db:
        db.executescript("drop table if exists customers; create table customers (id text, town text, email text)")
        db.executemany("insert into customers values (?, ?, ?)", people())
    for extension, write in PUSHED.items():
        header = RecordHeader(kind=RecordKind.RECORD_KIND_BATCH, source="web", path=f"batch.{extension}")
        p.session.ledger().append(header, write(PEOPLE, people()))

    hers = [mail(f"h{night}{n}", ADDRESS, MARKER, f"{MARKER} {n}") for n in range(3)]
    others = [mail(f"o{night}{n}", "omar@x.example", "Hello.", "Terms.") for n in range(3)]
    p.write("mail/box.mbox", "".join(f"From -\n{one}\n" for one in with_hers(others[:2], hers[0])))
    p.write("mail/all.zip", zip_of({f"{one.split('Note ')[1][:3]}.eml": one for one in with_hers(others[2:], hers[1])}))
    if subject:
        p.write(f"mail/{night}.eml", hers[2])
        p.write(f"mail/{night}.pdf", pdf_of((50, 700, f"Ask {ADDRESS} in {MARKER}, {night}.")))
        item = outlook_item(32, {0x0037: MARKER, 0x1035: f"<m{night}@x.example>", 0x5D01: ADDRESS})
        p.write(f"mail/{night}.msg", compound_file(item))


def left_in(p, fetched):
    """The words that are still to be found: in files as they lie, a fresh backup's too, and in unpacked records."""
    ledger, words = p.session.ledger(), [KEY, ADDRESS, MARKER, base64.b64encode(MARKER.encode()).decode()]
    back_up(ledger, p.folder / "backup")
    contents = {one.index: ledger.content(one.index) for one in ledger.read() if one.source}
    return [
        *(found for folder in (p.data, p.folder / "backup", *fetched()) for found in traces(folder, words).items()),
        *((word, index) for word in words for index, content in contents.items() if holds(content, word)),
    ]


def plant_and_forget(p, other, seed, formats=FORMATS, fetched=tuple):
    """`fetched` gives more folders to search, such as a copy of a bucket."""

    def night(number):
        for project in (p, other):
            write_night(project, seed, formats, number, subject=project is p)
        return [project.build(force=True)["digest"] for project in (p, other)]

    for project in (p, other):
        project.model(model_of(seed, formats))
    night(1)
    assert len(set(night(2))) == 2
    assert {word for word, _ in left_in(p, fetched)} >= {KEY, ADDRESS, MARKER}

    assert not forget(p, "Customer", KEY)["unconfirmed"]
    assert left_in(p, fetched) == []
    assert p.status()["digest"] == other.status()["digest"]

    assert len(set(night(3))) == 1
    assert left_in(p, fetched) == []
    assert verify_archive(Archive(Store(p.folder / "backup"), "."), Trust()).erasures
