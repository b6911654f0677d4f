"""Which copy of a mail stands, and which documents are superseded."""

from email.message import EmailMessage

from document_samples import zip_of

MODEL = "sources: {docs: 'docs/*'}\nextraction: {documents: [docs]}"


def test_an_overwritten_file_is_superseded_while_no_current_file_holds_it(p):
    def superseded():
        p.build()
        return [text for (text,) in p.rows("MATCH (d:Document) WHERE d.superseded RETURN d.text")]

    p.model(MODEL)
    for name, content in {
        "a.txt": "A",
        "kept.txt": "A",
        "gone.txt": "G",
        "z.zip": zip_of({"x.txt": "X", "y.txt": "Y"}),
    }.items():
        p.write(f"docs/{name}", content)
    assert superseded() == []
    p.write("docs/a.txt", "B")
    p.write("docs/z.zip", zip_of({"x.txt": "X", "y.txt": "Z"}))
    (p.folder / "docs/gone.txt").unlink()
    assert superseded() == ["Y"]
    (p.folder / "docs/kept.txt").unlink()
    assert superseded() == ["A", "Y"]
    p.write("docs/a.txt", "A")
    assert superseded() == ["B", "Y"]
    assert p.rows("MATCH (a)-[:SUPERSEDES]->(b) RETURN a.text, b.text") == [("A", "B"), ("Z", "Y")]


def whole_mail(number, kind):
    mail = EmailMessage()
    mail["From"], mail["Subject"], mail["Message-ID"] = "ines@a.example", f"Note {number}", f"<{number}@a.example>"
    mail["To"] = "omar@b.example"
    mail.set_content(f"Nous paierons {number}, si la pompe est remplacée", cte=kind or "8bit")
    if not kind:
        mail.add_attachment(f"The whole list, number {number}.".encode(), "text", "plain", filename="list.txt")
    return mail.as_bytes()


def test_a_mail_that_is_cut_anywhere_leaves_nothing_once_it_is_whole(p):
    p.model(MODEL)
    cuts = [
        (kind, cut) for kind in ("", "base64", "quoted-printable") for cut in range(2, len(whole_mail(100, kind)), 5)
    ]
    mails = {number: (whole_mail(number, kind), cut) for number, (kind, cut) in enumerate(cuts, 100)}
    p.write("docs/mail.zip", zip_of({f"{number}.eml": mail[:-cut] for number, (mail, cut) in mails.items()}))
    p.build()
    p.write("docs/mail.zip", zip_of({f"{number}.eml": mail for number, (mail, _) in mails.items()}))
    # Copies elsewhere that are cut short lose too, though servers have made their headers longer.
    others = {
        f"{number}.eml": b"Received: far\n" * 99 + mail[:-cut] for number, (mail, cut) in mails.items() if cut < 50
    }
    p.write("docs/copies.zip", zip_of(others))
    built = p.build()
    texts = [f"Nous paierons {number}, si la pompe est remplacée" for number in mails]
    texts += [f"The whole list, number {number}." for number, (kind, _) in enumerate(cuts, 100) if not kind]
    assert p.rows("MATCH (d:Document) RETURN d.text, d.superseded") == [(text, False) for text in sorted(texts)]
    assert p.rows("MATCH (x:Person) RETURN x.email") == [("ines@a.example",), ("omar@b.example",)]
    assert any("Note 1" in note and "differing copies" in note for note in built["notes"])


def test_a_model_may_have_its_own_supersedes(p):
    p.model(
        "sources: {docs: 'docs/*', parts: parts.csv}\nextraction: {documents: [docs]}\n"
        "entities: {Part: {from: parts, key: id}}\nrelationships: {SUPERSEDES: {from: Part.old, to: Part}}"
    )
    p.write("parts.csv", "id,old\nP1,\nP2,P1\n")
    p.write("docs/a.txt", "A")
    assert p.build()["edges"]["SUPERSEDES"] == 1
