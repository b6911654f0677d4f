import pytest

from knotary_extraction.formats.files import Raw
from knotary_extraction.formats.mail import parse_mail
from knotary_extraction.parsing.read import read
from knotary_extraction.rules.person_names import full_name_id

EXCHANGE = "/O=HARBOUR LTD./OU=EXCHANGE ADMINISTRATIVE GROUP (FYDIBOHF23SPDLT)/CN=RECIPIENTS/CN=I_VARGA"


def found(text, entity, sender="Ines Varga <ines@a.example>"):
    content = f"From: {sender}\nSubject: Fwd: x\n\n{text}"
    [document] = read(Raw("a", "eml", "utf-8", content.encode())).documents
    return [(document.text[one.start : one.end], one) for one in document.found if one.entity == entity]


def people(headers):
    return [tuple(person) for _, person in parse_mail(f"{headers}\n\nHello.".encode()).document.people]


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        (f"From: Varga, Ines <{EXCHANGE}>", [(EXCHANGE.lower(), "Varga, Ines")]),
        ('From: "Ines Varga" <IMCEAEX-_O=A_OU=B+20C_CN=IV@a.example>', [("/o=a/ou=b c/cn=iv", "Ines Varga")]),
        (
            "From: Ines Varga <IMCEANOTES-Ines+20+3Cines+40b+2Eexample+3E+40A@a.example>",
            [("ines@b.example", "Ines Varga")],
        ),
        ("From: Ines Varga <Ines Varga/Sales/Harbour@Harbour>", [(None, "Ines Varga")]),
        (f"From: iv7@a.example\nX-From: Varga, Ines <{EXCHANGE}>", [("iv7@a.example", "Varga, Ines")]),
        ("From: iv7@a.example\nX-From: Omar Reed <omar@b.example>", [("iv7@a.example", None)]),
        ("From: iv7@a.example\nReply-To: Ines Varga <iv7@a.example>", [("iv7@a.example", "Ines Varga")]),
        (
            "To: oreed@a.example, x@a.example, ines.varga@a.example\nX-To: Ines M Varga, Anna Berg, Omar Reed",
            [("oreed@a.example", "Omar Reed"), ("x@a.example", None), ("ines.varga@a.example", "Ines M Varga")],
        ),
        ("To: reed@a.example\nX-To: Omar Reed, Anna Reed", [("reed@a.example", None)]),
    ],
)
def test_addresses_of_other_systems_and_names_of_other_headers(headers, expected):
    assert people(headers) == expected


def test_which_spellings_are_one_full_name():
    assert set(map(full_name_id, ["Ines Varga", "Varga, Dr. Ines", "INES  VARGA (Sales)"])) == {"name:ines varga"}
    assert len(set(map(full_name_id, ["Ines Varga", "Ines M. Varga", "Ines Varga Jr"]))) == 3
    assert set(map(full_name_id, ["Varga", "I. Varga", "Ines V.", "van der Berg", "Agent Reed 2"])) == {None}


@pytest.mark.parametrize(
    ("text", "hers"),
    [
        ("I asked Ines about it.", ["Ines"]),
        ("It came from Ines Linnell/Sales/Acme.", []),
        ("It came from Ines Linnell@Acme.", []),
        ("We heard the whole story yesterday from Ines\nLinnell", []),
        ("I asked Ines about it.\n\n> To: Ines Linnell", []),
    ],
)
def test_a_given_name_is_not_the_sender_s_if_it_may_be_another_s(text, hers):
    assert [span for span, one in found(text, "Person") if one.email] == hers


def test_places_and_firms_are_no_persons():
    assert found("We live in Santa Rosa and in Marie Galante. Houston-based Kestrel said so.", "Person") == []


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("She runs Tern Research and Trading, Inc. now.", ["Tern Research and Trading, Inc."]),
        ("We met Oban-based Kestrel Marine Ltd today.", ["Kestrel Marine Ltd"]),
        ("We met Kestrel Energy of Tobermory today.", ["Kestrel Energy"]),
        ("The Tulsa company, based in Tulsa, grew. Tulsa announced a plan.", []),
        ("The government and the companies signed the PPA. The PPA's term is long.", []),
        ("The federal government wants an RTO. The RTO's members agree.", []),
        ("Ask our Chief Financial Officer, or someone in the London Office.", []),
        ("I went to both the House and Senate hearings with Brian Mills.", []),
        ("We asked Tern, Plover & Knot LLP and our Tobermory Bureau.", []),
        ("A spokeswoman for the Tobermory, Okla., company left.", []),
        ("Critics Say Kestrel Offers Solutions to Cuts", []),
        ("It went to the Housing, Banking and Legal Planning Committee today.", []),
    ],
)
def test_organisations_are_whole_and_no_places_or_abbreviations(text, names):
    assert [span for span, _ in found(text, "Organisation")] == names


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("OBAN, June 6, 2001 (Wire) - Kestrel Marine Ltd signed a contract.", []),
        ("Contract signed\nJune 6, 2001\nBy Jane Doe", []),
        ("Kestrel Marine Ltd acquired by rival\nPosted on June 6, 2001", []),
        ("We received the letter sent to Omar on 5 April 2001.", []),
        ("On 5 April 2001 Omar wrote about the lease he signed.", []),
        ("Our offices are closed on 25 December 2026. Send the signed lease on 3 May 2026.", []),
        ("Since its launch on 3 May 2026, customers have completed many trades.", []),
        ("Nobody believes\nKestrel signed on 3 May 2026.", []),
        ("Yard wins order\nOn Friday, 1 May 2026, Kestrel signed the amended lease.", ["signed"]),
        ("After a long dispute with the harbour, the lease with\nKestrel was signed on\n3 May 2026.", ["signed"]),
    ],
)
def test_an_event_takes_only_its_own_day(text, kinds):
    assert [one.kind for _, one in found(text, "Event")] == kinds


def test_what_the_documents_say_together_does_not_depend_on_their_order(p, other):
    def mail(sender, body, subject="Note"):
        return f"From: {sender}\nSubject: {subject}\n\n{body}\n"

    said = "Kestrel Marine Ltd signed the\nlease on 3 May 2026. We paid on 4 May 2026."
    mails = [
        mail("Omar Reed <bot@tracker.example>", "Ask OPG, OHT and LCA. Laura Finch and Dr. Brandt said no."),
        mail("Anna Berg <anna@quay.example>", said),
        mail("Finch, Laura <laura@quay.example>", "Yes.", "OPG dues"),
        mail(f"Varga, Ines <{EXCHANGE}>", "> " + said.replace("the\n", "the ").replace(" on 3", "\n> on 3"), "Fwd: x"),
        mail("Anna Berg <bot@tracker.example>", "We met the Oban Pilots Guild (OPG) and Oban Harbour Trust (OHT)."),
        mail("Anna Lund <anna@quay.example>", "We met the Orkney Harbour Trust (OHT), LAURA and Laura Finch."),
        mail("Omar Reed <anna@quay.example>", "Dr. Brandt of the Lorn Crofters Association (LCA) came."),
        mail("Tom Hale <noreply@forum.example>", "We need a life cycle assessment (LCA)."),
    ]
    for project, steps in ((p, [mails[:3], mails]), (other, [mails])):
        project.model("sources: {mail: 'mail/*'}\nextraction: {documents: [mail]}")
        for step in steps:
            for number, content in enumerate(step):
                project.write(f"mail/{number}.eml", content)
            project.build()
    assert p.status()["digest"] == other.status()["digest"]
    assert set(p.rows("MATCH (x:Person) WHERE x.basis <> 'document' RETURN x.id, x.email, x.basis, x.documents")) == {
        (EXCHANGE.lower(), None, "address", 1),
        ("anna@quay.example", "anna@quay.example", "address", 2),
        ("laura@quay.example", "laura@quay.example", "address", 1),
        ("name:anna berg", None, "name", 1),
        ("name:laura finch", None, "name", 2),
        ("name:omar reed", None, "name", 2),
        ("name:tom hale", None, "name", 1),
    }
    assert p.rows("MATCH (x:Person {basis: 'document'}) RETURN x.name") == [("Brandt",)] * 2
    assert p.rows("MATCH (a)-[:NAMESAKE_OF]->(b) RETURN a.id, b.id") == [
        ("name:anna berg", "anna@quay.example"),
        ("name:laura finch", "laura@quay.example"),
    ]
    assert dict(p.rows("MATCH (o:Organisation) RETURN o.name, o.documents")) == {
        "Kestrel Marine Ltd": 2,
        "Lorn Crofters Association": 1,
        "Oban Harbour Trust": 1,
        "Oban Pilots Guild": 3,
        "Orkney Harbour Trust": 1,
        "quay.example": 3,
    }
    assert p.rows("MATCH (e:Event) RETURN e.kind, e.documents") == [("paid", 1), ("paid", 1), ("signed", 2)]
