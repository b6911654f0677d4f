import runpy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import public_data
from knotary.errors import BadModelError
from knotary.model.load import parse_model
from knotary.model.patterns import compile_pattern, matches_in
from knotary_extraction.formats.files import Raw
from knotary_extraction.parsing.read import read

HEADERS = "From: Ines Varga <ines@a.example>\nTo: Help Desk <desk@a.example>\nContent-Type: text/plain; charset=utf-8\n"


def found(text, entity, headers=None):
    content = text if headers is None else f"{headers}\n{text}"
    [document] = read(Raw("a", "text" if headers is None else "eml", "utf-8", content.encode())).documents
    return [(document.text[one.start : one.end], one) for one in document.found if one.entity == entity]


def spans(text, entity, headers=None):
    return [span for span, _ in found(text, entity, headers)]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Ask Prof. Dr. Zorblat, or Ms van der Berg.", ["Zorblat", "van der Berg"]),
        ("We asked Chief Executive Ottilie\nBrandt and Sean O'Neill's son.", ["Ottilie\nBrandt", "Sean O'Neill"]),
        ("Ottilie Brandt\nOban\n", ["Ottilie Brandt"]),
        ("Brandt came. Then Ottilie Brandt left, and Brandt rang.", ["Ottilie Brandt", "Brandt"]),
        ("Anna Brandt and Peter Brandt came, and Brandt left.", ["Anna Brandt", "Peter Brandt"]),
        ("From Santa Barbara to Victoria Street, via the John Muir Award. Mark This Page. General Terms.", []),
        ("See http://a.example/Anna%20Brandt and Anna Brandt Ltd.", []),
    ],
)
def test_persons(text, names):
    assert spans(text, "Person") == names


def test_a_name_is_the_person_of_the_headers_or_of_that_name():
    text = "Varga asked Ottilie Brandt at the Help Desk. Brandt agreed with Anna Berg <anna@b.example>."
    [varga, brandt, again, anna] = [one.key for _, one in found(text, "Person", HEADERS)]
    assert (varga, again, anna) == (["ines@a.example"], brandt, ["anna@b.example"])
    assert found(text + " More.", "Person", HEADERS)[1][1].key == brandt == ["name:ottilie brandt"]


@pytest.mark.parametrize(
    ("ending", "signer"),
    [
        (
            "-- \nInes Varga | Senior Buyer\nAcme Ltd\nM: (555) 010-2030",
            ("ines@a.example", "Senior Buyer", "5550102030"),
        ),
        ("Thanks,\nInes\n\nPS: the manager is on 01632 960412", ("ines@a.example", None, None)),
        ("Kind regards\nOttilie Brandt\nSales Manager\nFax +44 1632 960413", (None, "Sales Manager", None)),
        ("Ines Varga\n> Ottilie Brandt\n> Director", ("ines@a.example", None, None)),
    ],
)
def test_signatures(ending, signer):
    mentions = found(f"Hello.\n\n{ending}", "Person", HEADERS)
    assert [(one.email, one.role, one.phone) for _, one in mentions if one.rule == "signature"] == [signer]


def test_what_a_reply_quotes_is_not_matched_but_what_is_forwarded_is():
    text = "Yes.\n\n-----Original Message-----\nKestrel Marine Ltd"
    assert spans(text, "Organisation", HEADERS + "Subject: RE: x\n") == []
    assert spans(text, "Organisation", HEADERS + "Subject: FW: x\n") == ["Kestrel Marine Ltd"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Contact Halvard GmbH & Co. KG or Corda Nova, Lda. today.", ["Halvard GmbH & Co. KG", "Corda Nova, Lda."]),
        ("Ines Varga of Bank of Oban plc and Azul S.A. met.", ["Bank of Oban plc", "Azul S.A."]),
        ("The Oban Pilots Guild (OPG) met. OPG is the Guild.", ["Oban Pilots Guild", "OPG", "OPG", "Guild"]),
        ("History is the chain of builds, signed with Ed25519. See the Derivative Works.", []),
        ("Lodestar is a Finnish manufacturer of compasses.", ["Lodestar"]),
        ("Stock is limited. SELECT A AS B. Denver, CO. Ask the Sales Department. A Limited Company. Invoice VAT.", []),
    ],
)
def test_organisations(text, names):
    assert spans(text, "Organisation") == names


def test_spellings_of_a_legal_form_are_one_but_other_forms_are_not():
    text = "Kestrel Marine Ltd. and Kestrel Marine Limited and KESTREL MARINE, LTD and Kestrel Marine Inc"
    first, *others = [one.key for _, one in found(text, "Organisation")]
    assert [key == first for key in others] == [True, True, False]


def test_assets_need_their_check_digit_and_plain_numbers_their_label():
    text = """BE68 5390 0754 7034 BIC GKCCBEBB, US0378331005 (US0378331006), 1HGCM82633A004352 (1HGCM82643A004352),
        IMO no. 9074729 (9074729, IMO 9074728), CSQU 305438 3, ISBN 0-306-40615-2, VAT ID: DE136695976"""
    assert [one.key[0] for _, one in found(text, "Asset")] == [
        *("iban:BE68539007547034", "isin:US0378331005", "vin:1HGCM82633A004352", "imo:9074729"),
        *("container:CSQU3054383", "isbn:9780306406157", "vat:DE136695976"),
    ]


@pytest.mark.parametrize(
    ("text", "events"),
    [
        ("Hello. On March 3rd, 2026, Dr. Brandt of Acme Inc. signed it. Bye.", ["signed 03-03"]),
        ("It was ordered on 1.2.2026 and\ndelivered on 2026-02-09.", ["ordered 02-01", "delivered 02-09"]),
        ("Paid on 25/03/2026. Paid on 03/26/2026. Paid on 03/04/2026. Paid 30 Feb 2026.", ["paid 03-25", "paid 03-26"]),
        ("We paid yesterday. We paid on 3 May. We paid. It rained on 3 May 2026.", []),
        ("It was not signed on 3 May 2026. It will be signed on 4 May 2026. Was it signed on 5 May 2026?", []),
        ("We paid the invoice dated 3 May 2026. We signed a lease that ends on 4 May 2027.", []),
    ],
)
def test_events(text, events):
    assert [f"{one.kind} {one.date:%m-%d}" for _, one in found(text, "Event")] == events


PIECES = 'Ines|Varga|Mr|van|Bank|of|the|and|&|Ltd|S.A.|A|Jr|signed|1 May 2026|Regards|"|(|)|.|,|>|İ|😀|IMO 9074729'


@settings(max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(PIECES.split("|")), st.sampled_from(["", " ", " ", "\n"])), max_size=25))
def test_names_never_overlap_and_spans_are_tight(pieces):
    content = HEADERS + "\n" + "".join(word + gap for word, gap in pieces)
    [document] = read(Raw("a", "eml", "utf-8", content.encode())).documents
    names = [one for one in document.found if one.entity != "Event"]
    assert all(a.end <= b.start for a, b in zip(names, names[1:], strict=False))  # noqa: RUF007
    assert all((span := document.text[one.start : one.end]) and span == span.strip() for one in document.found)


def test_wikigold():
    benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks/names.py")
    documents = list(benchmark["labelled_documents"](public_data("wikigold/wikigold.conll.txt")))
    labelled, ours = benchmark["compare"](documents[1::2])
    for entity, precision, recall in (("Person", 0.88, 0.55), ("Organisation", 0.75, 0.30)):
        said, true = ({span for span in spans if span[1] == entity} for spans in (ours, labelled))
        assert len(said & true) >= max(precision * len(said), recall * len(true))


@pytest.mark.parametrize("pattern", [r"\bé?\d{3}\b", r"(?m)^\S+|\d$", r"^é|\d\s\S+"])
def test_windows_change_no_match(pattern):
    text, compiled = "".join(f"é{n}" + " \n"[n % 7 == 0] for n in range(3000)), compile_pattern(pattern)
    assert [found[:2] for found in matches_in(compiled, text)] == [match.span() for match in compiled.finditer(text)]


def test_extract_marks_matches_and_no_pattern_can_hang_it(p):
    p.write("a.txt", "Dr. Brandt \x1b[2J paid INV-1001. " + "a" * 100_000)
    assert "Dr. [Brandt]{Person} \\x1b[2J paid [INV-1001]{Asset}." in p.cli(
        "extract", "a.txt", "--pattern", r"INV-\d+|(a+)+b"
    )
    assert "look-around" in p.cli("extract", "a.txt", "--pattern", "(?=a)b", status=2)
    p.write("b.pdf", "no")
    assert "b.pdf, line 1: it is damaged" in p.cli("extract", "a.txt", "b.pdf", status=1)
    assert not p.data.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("rules: [{name: r, pattern: '(', makes: Asset}]", "cannot be read"),
        ("rules: [{name: r, pattern: 'a*', makes: Asset}]", "empty text"),
        ("rules: [{name: r, pattern: a}]", "either `links` or `makes`"),
        ("rules: [{name: r, pattern: a, links: T}]", r"\(\?P<id>"),
        ("rules: [{name: r, pattern: a, links: U}]", "no entity 'U'"),
        ("rules: [{name: r, pattern: a, makes: Document}]", "must be one of"),
        ("identify: {Person.emial: T.email}", "Did you mean 'email'"),
        ("identify: {Person.email: U.email}", "no entity 'U'"),
    ],
)
def test_mistakes(options, message):
    model = f"sources: {{s: s}}\nentities: {{T: {{from: s, key: id}}}}\nextraction: {{documents: s, {options}}}"
    with pytest.raises(BadModelError, match=f"line 3.*{message}"):
        parse_model(model.encode())
