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
    assert [built["nodes"][name] for name in ("Document", "Person", "Organisation")] == [2, 3, 1]
    assert [built["edges"][name] for name in ("SENT", "SENT_TO", "REPLY_TO", "MEMBER_OF")] == [2, 2, 1, 2]
    assert built["rejected"]["Document"] == 1
    assert "photo.jpg" in built["notes"][0]
    assert p.rows(MENTIONED) == [("Note 1", 1, 2)]
    assert p.rows("MATCH (d:Document) RETURN d.name, d._records") == [("Note 1", 2), ("Note 2", 1)]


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
    assert p.build()["nodes"] == {"Shop": 4, "Letter": 2, "Person": 2, "Organisation": 1}


def test_the_order_of_arrival_does_not_change_the_digest(p, other):
    messages = [FIRST, REPLY, mail(1, INES, "A copy that differs."), mail(3, "I. Varga <INES@harbour.example>", "Hi.")]
    start(p)
    start(other)
    other.write("mail/all.mbox", boxed(*reversed(messages)))
    for number, message in enumerate(messages):
        p.write(f"mail/{number}.eml", message)
        built = p.build()
    assert built["digest"] == other.build()["digest"]
