MODEL = """
    sources: {mail: 'mail/*', shops: shops.csv}
    entities: {Shop: {from: shops, key: id, name: name, aliases: [short], types: {id: integer}}}
    extraction: {documents: [mail], dictionaries: [Shop]}
"""
INES = "Ines Varga <ines@harbour.example>"
MENTIONED = "MATCH (d:Document)-[m:MENTIONS]->(s:Shop) RETURN d.name, s.id, m.hits"


def mail(number, sender, body, headers=""):
    return (
        f"From: {sender}\nTo: desk@harbour.example\nSubject: Note {number}\n"
        f"Message-ID: <m{number}@harbour.example>\n{headers}\n{body}\n"
    )


def boxed(*messages):
    return "".join(f"From x@harbour.example Mon Jun  1 09:00:00 2026\n{message}\n" for message in messages)


def start(p):
    p.model(MODEL)
    p.write("shops.csv", "id,name,short\n1,Blue Heron Books,Heron\n2,Twin,\n3,Twin,\n")


FIRST = mail(1, INES, "Blue Heron Books, or Heron, and Twin and Tidewater.")
REPLY = mail(2, "Ines Varga <iv@gmail.com>", "Yes.\n> Blue Heron Books", "In-Reply-To: <m1@harbour.example>\n")


def test_mail_becomes_documents_persons_organisations_and_mentions(p):
    start(p)
    p.write("mail/1.eml", FIRST)
    p.write("mail/box.mbox", boxed(FIRST, REPLY))
    p.write("mail/photo.jpg", b"\xff\xd8\xff")
    built = p.build()
    assert [built["nodes"][name] for name in ("Document", "Person", "Organisation")] == [3, 3, 1]
    assert [built["edges"][name] for name in ("SENT", "SENT_TO", "REPLY_TO", "MEMBER_OF")] == [2, 2, 1, 2]
    assert built["rejected"]["Document"] == 1
    assert "photo.jpg" in built["notes"][0]
    assert p.rows(MENTIONED) == [("Note 1", 1, 2)]
    assert p.rows("MATCH (d:Document) RETURN d.name, d._records") == [("Note 1", 2), ("Note 2", 1), ("photo.jpg", 1)]
    assert "picture" in p.one("MATCH (d:Document {name: 'photo.jpg'}) RETURN d.unread")


def test_documents_accumulate_and_meet_later_names(p):
    start(p)
    p.write("mail/box.mbox", boxed(FIRST))
    p.build()
    p.write("mail/box.mbox", boxed(FIRST, REPLY))
    [imported] = [one for one in p.build()["imports"] if one["entity"] == "Document"]
    assert (imported["added"], imported["unchanged"]) == (1, 1)
    p.write("mail/box.mbox", "")
    p.write("shops.csv", "id,name,short\n4,Tidewater,\n")
    assert p.build()["nodes"]["Document"] == 2
    assert p.rows(MENTIONED) == [("Note 1", 1, 2), ("Note 1", 4, 1)]
    p.model(MODEL.replace("[Shop]", "[Shop], ignore: [IV@gmail.com], names: {Document: Letter}"))
    assert p.build()["nodes"] == {"Shop": 4, "Letter": 2, "Person": 2, "Organisation": 1, "Asset": 0, "Event": 0}


def test_any_order_and_any_number_of_workers_give_one_digest(p, other):
    padding = "Nothing to see. " * 2000
    files = {
        f"mail/{n}.eml": mail(n, INES, f"Dr. Ottilie Brandt paid Heron on {n} May 2026.\n\n{padding}")
        for n in range(1, 13)
    }
    files |= {
        "mail/b.txt": "Kestrel Marine Ltd",
        "mail/a.txt": "Kestrel Marine Ltd",
        "mail/c.md": "KESTREL MARINE LIMITED",
    }
    files["mail/box.mbox"] = boxed(
        mail(8, INES, "A copy that differs."), mail(20, "I. Varga <INES@harbour.example>", "")
    )
    start(p)
    start(other)
    for name, content in files.items():
        other.write(name, content)
    for names in (list(files)[7:13], list(files)):
        for name in names:
            p.write(name, files[name])
        built = p.json("build", env={"KNOTARY_WORKERS": "1"})
    assert (built["nodes"]["Document"], built["nodes"]["Organisation"]) == (15, 2)
    assert "Documents whose copies differ: 1." in built["notes"]
    assert built["digest"] == other.json("build", env={"KNOTARY_WORKERS": "3"})["digest"]


def test_a_person_compounds_and_so_does_a_mentioned_row(p):
    start(p)
    signed = "Heron.\n\nRegards,\nInes Varga\n{}\nTel: +44 1632 960412\nFax: +44 1632 960413"
    p.write("mail/1.eml", mail(1, INES, signed.format("Buyer"), "Date: 1 Jun 2026 09:00 +0000\n"))
    p.build()
    sender = '"Varga, Ines" <ines@harbour.example>'
    p.write("mail/2.eml", mail(2, sender, signed.format("Head of Sales | Harbour"), "Date: 5 Jun 2026 09:00 +0000\n"))
    p.build()
    p.build()
    [(*known, first, last)] = p.rows("""MATCH (p:Person {email: 'ines@harbour.example'})
        RETURN p.name, p.names, p.roles, p.phones, p.documents, p._records, p.first_seen, p.last_seen""")
    assert known == ["Ines Varga", ["Ines Varga", "Varga, Ines"], ["Buyer", "Head of Sales"], ["+441632960412"], 2, 2]
    assert (first.day, last.day) == (1, 5)
    assert p.rows("MATCH (s:Shop) RETURN s.id, s._records") == [(1, 3), (2, 1), (3, 1)]


def test_rules_identify_keywords_and_events_meet_the_tables(p):
    p.model(r"""
        sources: {mail: 'mail/*', staff: staff.csv, sales: sales.csv, terms: terms.csv}
        entities:
          Staff: {from: staff, key: id, name: name}
          Sale: {from: sales, key: [shop, Sale No], types: {Sale No: 'decimal(5,1)'}}
          Term: {from: terms, key: id, taxonomy: {keywords: words}}
        relationships: {OF_KIND: {from: Asset.kind, to: Term}}
        extraction:
          documents: [mail]
          dictionaries: [Staff]
          identify: {Person.email: Staff.email}
          rules:
            - {name: sale, pattern: '(?P<shop>[A-Z])/(?P<sale_no>\d{3})', links: Sale}
            - {name: invoice, pattern: 'INV-\d{4}', makes: Asset}
    """)
    p.write("staff.csv", "id,name,email\nE1,Ines Varga,Ines@Harbour.example\nE2,Tobias Wrenfield,\n")
    p.write("sales.csv", "shop,Sale No\nA,7\nA,100\n")
    p.write("terms.csv", "id,words\ninvoice,paid | overdue\n")
    body = "Tobias Wrenfield paid INV-1001 for A/007 on 3 May 2026. Not A/1002, A/999 or INV-10023. Ask Varga. Overdue!"
    p.write("mail/1.eml", mail(1, INES, body))
    assert p.build()["edges"]["OF_KIND"] == 1
    assert p.rows("MATCH (p:Person) RETURN p.id") == [("desk@harbour.example",)]
    assert p.rows("MATCH (o:Organisation)<-[:MEMBER_OF]-(s:Staff)-[:SENT]->() RETURN s.id") == [("E1",)]
    assert p.rows("MATCH ()-[:MENTIONS]->(s:Staff) RETURN s.id") == [("E1",), ("E2",)]
    assert p.rows("MATCH ()-[:MENTIONS]->(s:Sale) RETURN s.`Sale No`") == [(7,)]
    assert p.rows("MATCH (e:Event)-[:INVOLVES]->(x) RETURN label(x), x.name") == [
        ("Asset", "INV-1001"),
        ("Sale", None),
        ("Staff", "Tobias Wrenfield"),
    ]
    assert p.rows("MATCH ()-[a:ABOUT]->(t:Term) RETURN t.id, a.hits") == [("invoice", 2)]
    before = p.status()["digest"]
    assert p.build("Staff", "Sale", "Term", clear_staging=True, no_import=True)["digest"] == before


def invitation(number, sequence, day, guest, method="REQUEST"):
    calendar = (
        f"BEGIN:VCALENDAR\nMETHOD:{method}\nBEGIN:VEVENT\nUID:u1\nSEQUENCE:{sequence}\nSUMMARY:Survey\n"
        f"DTSTART;TZID=Europe/Oslo:202606{day}T090000\nATTENDEE:MAILTO:{guest}\nEND:VEVENT\nEND:VCALENDAR"
    )
    return mail(number, INES, calendar, "Content-Type: text/calendar\n")


def test_the_latest_revision_of_an_invitation_stands(p):
    start(p)
    p.write("mail/1.eml", invitation(1, 1, 12, "new@a.example"))
    p.write("mail/2.eml", invitation(2, 0, 10, "old@a.example"))
    p.write("mail/3.eml", invitation(3, 1, 20, "new@a.example", "COUNTER"))
    p.build()
    [(name, kind, moment, guest)] = p.rows("MATCH (e:Event)-[:INVOLVES]->(p) RETURN e.name, e.kind, e.date, p.id")
    assert (name, kind, f"{moment:%d %H}", guest) == ("Survey", "meeting", "12 07", "new@a.example")
    p.write("mail/4.eml", invitation(4, 1, 12, "new@a.example", "CANCEL"))
    p.build()
    assert p.one("MATCH (e:Event) RETURN e.kind") == "cancelled meeting"


def test_a_reject_is_listed_until_it_is_corrected_and_a_clear_forgets_documents(p):
    start(p)
    p.write("mail/1.eml", FIRST)
    p.write("mail/note.txt", "Café".encode("latin-1"))
    for _ in range(2):
        built = p.build()
        assert (built["nodes"]["Document"], built["rejected"]["Document"]) == (2, 1)
        assert "`encoding`" in built["notes"][0]
    p.write("mail/note.txt", "Café")
    (p.folder / "mail/1.eml").unlink()
    built = p.build()
    assert (built["nodes"]["Document"], built["rejected"]["Document"]) == (3, 0)
    built = p.build(clear_staging=True, clear_graph=True)
    assert (built["nodes"]["Document"], built["nodes"]["Person"], built["edges"]["MENTIONS"]) == (1, 0, 0)


def test_a_maildir_and_the_retraction_of_a_file(p):
    p.model("sources: {mail: Maildir}\nextraction: {documents: [mail]}")
    p.write("Maildir/new/1.host", FIRST)
    p.write("Maildir/cur/2.host:2,S", mail(2, "Anna Berg <anna@b.example>", "Pay Kestrel Marine Ltd."))
    p.write("Maildir/.Sent/cur/3.host:2,S", mail(3, INES, ""))
    p.write("Maildir/tmp/4.host", mail(4, INES, "Half writ"))
    assert p.build()["nodes"]["Document"] == 3
    p.cli("retract", next(record.index for record in p.records() if "2.host" in record.path))
    assert p.build()["nodes"] == {"Document": 2, "Person": 2, "Organisation": 1, "Asset": 0, "Event": 0}
