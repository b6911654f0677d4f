"""Office formats, tables and archives."""

import gzip
import zipfile
from email.message import EmailMessage

import compressed_rtf
import docx
import openpyxl
import pptx
import pytest

from document_samples import compound_file, documents_of, odt, only, outlook_item, pdf_of, rewritten, saved, zip_of

ROWS = [["Firm", "Paid", "Owes"], ["Alpha", "500", ""], ["Beta", "", "500"]]
TABLE = "| Firm | Paid | Owes |\n| Alpha | 500 | |\n| Beta | | 500 |"


def marked_up(row, cell):
    return "".join(row.replace("@", "".join(cell.replace("@", text) for text in cells)) for cells in ROWS)


def filled(table):
    for number, row in enumerate(ROWS):
        for column, text in enumerate(row):
            table.cell(number, column).text = text


def word_table():
    filled((document := docx.Document()).add_table(3, 3))
    return saved(document)


def slide_table():
    slide = (deck := pptx.Presentation()).slides.add_slide(deck.slide_layouts[6])
    filled(slide.shapes.add_table(3, 3, 0, 0, 9000, 9000).table)
    return saved(deck)


def sheet_table():
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append([int(text) if text.isdigit() else text or None for text in row])
    hidden = book.create_sheet("Secret")
    hidden["A1"], hidden.sheet_state = "Unseen", "hidden"
    return saved(book)


def pdf_table(shift):
    """With a shift, the numbers stand at the right of their columns, and their headings at the left."""
    cells = [(x, y, text) for y, row in enumerate(ROWS) for x, text in enumerate(row) if text]
    return pdf_of(*((50 + 150 * x + shift * text.isdigit(), 700 - 20 * y, text) for x, y, text in cells))


def strict(package):
    kinds = ("wordprocessingml", "presentationml", "drawingml", "officeDocument")
    pairs = [(f"schemas.openxmlformats.org/{kind}/2006/", f"purl.oclc.org/ooxml/{kind}/") for kind in kinds]
    return rewritten(package, *pairs)


ODT_ROWS = marked_up("<table:table-row>@</table:table-row>", "<table:table-cell><text:p>@</text:p></table:table-cell>")
RTF_ROWS = marked_up(r"\trowd\cellx1\cellx2\cellx3 @\row ", r"\pard\intbl @\cell ")
TABLES = {
    "a.html": lambda: f"<table>{marked_up('<tr>@', '<td><p>@</p>')}</table>".encode(),
    "framed.html": lambda: f"<table><tr><td><td><table>{marked_up('<tr>@', '<td>@')}</table></table>".encode(),
    "a.docx": word_table,
    "strict.docx": lambda: strict(word_table()),
    "misnamed.doc": word_table,
    "a.pptx": slide_table,
    "strict.pptx": lambda: strict(slide_table()),
    "a.odt": lambda: odt(f"<table:table>{ODT_ROWS}</table:table>"),
    "a.rtf": lambda: f"{{\\rtf1 {RTF_ROWS}}}".encode(),
    "a.xlsx": sheet_table,
    "a.pdf": lambda: pdf_table(0),
    "right.pdf": lambda: pdf_table(80),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_reads_the_same_in_every_format(name):
    assert only(name, TABLES[name]()).text.removeprefix("Sheet\n\n") == TABLE


def test_spanning_cells_keep_the_others_in_their_columns():
    html = b"<table><tr><td rowspan=2>a<td colspan=2>b|c<tr><td>d<br>e<td>f</table>"
    assert only("a.html", html).text == "| a | b\\|c | |\n| | d / e | f |"
    table = (document := docx.Document()).add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text, table.cell(0, 2).text, table.cell(1, 1).text = "a", "b", "c"
    assert only("a.docx", saved(document)).text == "| a | | b |\n| | c | |"


def test_word_keeps_comments_and_drops_hidden_text():
    document = docx.Document()
    document.add_heading("Terms of sale")
    paragraph = document.add_paragraph("Pay now.")
    paragraph.add_run(" Unseen.").font.hidden = True
    document.add_comment(paragraph.runs[0], "Too soon?", author="Ines Varga")
    read = only("a.docx", saved(document))
    assert (read.title, read.text) == ("Terms of sale", "Terms of sale\n\nPay now.\n\nComment by Ines Varga: Too soon?")


def test_slides_keep_their_notes_and_hidden_ones_are_left_out():
    deck = pptx.Presentation()
    for title in ("Unseen", "Results"):
        (slide := deck.slides.add_slide(deck.slide_layouts[5])).shapes.title.text = title
    deck.slides[0].element.set("show", "0")
    slide.notes_slide.notes_text_frame.text = "Speak slowly."
    read = only("a.pptx", saved(deck))
    assert (read.title, read.text) == ("Results", "Results\n\nSpeak slowly.")


def test_odt_reads_as_it_is_shown():
    body = (
        "<text:tracked-changes><text:p>Deleted</text:p></text:tracked-changes><text:h>Terms</text:h>"
        "<text:p>Pay<text:s/><text:span>now</text:span><text:note><text:note-body><text:p>A note.</text:p>"
        '</text:note-body></text:note>.<text:span text:style-name="H">Unseen</text:span>'
        "<office:annotation><text:p>Why?</text:p></office:annotation></text:p>"
    )
    hidden = '<style:style style:name="H"><style:text-properties text:display="none"/></style:style>'
    read = only("a.odt", odt(body, hidden))
    assert (read.title, read.text) == ("Terms", "Terms\n\nPay now.\n\nA note.\n\nComment: Why?")


def test_rtf_reads_as_it_is_shown():
    link = r'{\field{\*\fldinst{HYPERLINK "http://a.example"}}{\fldrslt here}}'
    body = rf"\'c4\'e0 {{\v unseen}}{{\deleted gone}}\v\u233?\v0 a|b \u-10179?\u-8704? {link} and {link}"
    read = only("a.rtf", rf"{{\rtf1\ansi\ansicpg1251{{\info{{\title \'c4\'e0}}}}{body}}}".encode())
    assert (read.title, read.text) == ("Да", "Да a|b \U0001f600 here and here")


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["the agree-", "ment holds"], "the agreement holds"),
        (["ask Rolls-", "Royce now"], "ask Rolls-Royce now"),
        (["ask ROLLS-", "ROYCE now"], "ask ROLLS-ROYCE now"),
        (["Ki-moon met Ki-", "moon"], "Ki-moon met Ki-moon"),
        (["McDonald met Mc-", "Donald"], "McDonald met McDonald"),
    ],
)
def test_a_pdf_s_broken_words_are_joined(lines, text):
    assert only("a.pdf", pdf_of(*((50, 700 - 14 * n, line) for n, line in enumerate(lines)))).text == text


def test_a_pdf_s_unseen_text_is_left_out():
    unseen = [(50, 650, "white", "1 g"), (50, 600, "clear", "3 Tr"), (50, -99, "off"), (50, 500, "tiny", "/F1 0.2 Tf")]
    assert only("a.pdf", pdf_of((50, 700, "Paid."), *unseen)).text == "Paid."


def test_an_outlook_message_is_mail_with_its_attachments():
    html = rb"{\rtf1\ansi\fromhtml1 {\*\htmltag1 <p>}\htmlrtf x\htmlrtf0 Caf\'e9{\*\htmltag2 </p><p hidden>}no}"
    inner = outlook_item(24, {0x0037: "Inner", 0x1035: "<2@a.example>", 0x1009: compressed_rtf.compress(html)})
    sender = {0x0C1A: "Varga, Inés", 0x0C1F: "/O=HARBOUR/CN=IV", 0x5D01: "ines@a.example"}
    sent = {0x0039: (0x40, 116444736000000000 + 86400 * 10**7)}
    storages = {
        "__recip_version1.0_#00000000": outlook_item(8, {0x3001: "Omar Reed", 0x3003: "o@b.example", 0x0C15: (3, 2)}),
        "__attach_version1.0_#00000000": outlook_item(8, {0x3707: "owed.csv", 0x3701: b"a,b\n1,\n"}),
        "__attach_version1.0_#00000001": outlook_item(8, {}, **{"__substg1.0_3701000D": inner}),
    }
    top = outlook_item(32, {0x0037: "Grüße", 0x1035: "<1@a.example>", 0x1000: "Hello.", **sender, **sent}, **storages)
    mail, *attached = documents_of("a.msg", compound_file(top))
    assert (mail.id, mail.title, mail.text, f"{mail.date:%F}") == ("1@a.example", "Grüße", "Hello.", "1970-01-02")
    assert [(field, *who[:2]) for field, who in mail.people] == [
        ("from", "ines@a.example", "Varga, Inés"),
        ("cc", "o@b.example", "Omar Reed"),
    ]
    assert [(one.name, one.text, one.attached_to) for one in attached] == [
        ("owed.csv", "a,b\n1,\n", mail.id),
        ("Inner", "Café", mail.id),
    ]


def test_a_zip_gives_each_of_its_files_also_when_attached():
    inner = zip_of({"c.txt.gz": gzip.compress(b"Third")})
    packed = zip_of({"x/a.txt": "First", "b.doc": b"\xd0\xcf", "in.zip": inner, "__MACOSX/._a.txt": "litter"})
    expected = [("a.txt", "First", False), ("b.doc", "", True), ("c.txt", "Third", False)]
    assert [(one.name, one.text, bool(one.unread)) for one in documents_of("a.zip", packed)] == expected
    mail = EmailMessage()
    mail["Message-ID"] = "<1@a.example>"
    mail.add_attachment(packed, "application", "zip", filename="a.zip")
    _, *attached = documents_of("a.eml", mail.as_bytes())
    assert [(one.name, one.text, bool(one.unread)) for one in attached] == expected
    assert {one.attached_to for one in attached} == {"1@a.example"}


def nested(depth):
    return zip_of({"in.zip": nested(depth - 1)} if depth else {"a.txt": "Deep"})


def overstated(package):
    """The zip, with its last file said to be 1 GiB."""
    at = package.rindex(b"PK\x01\x02") + 24
    return package[:at] + (2**30).to_bytes(4, "little") + package[at + 4 :]


REPEATED = '<table:table><table:table-row><table:table-cell table:number-columns-repeated="999999999"/>'
BEYOND_LIMITS = {
    "deep.zip": (lambda: nested(6), "nest more than 5"),
    "large.zip": (lambda: overstated(zip_of({"a.txt": "", "b.txt": ""})), "unpacks to more"),
    "method.zip": (lambda: zip_of({"a.txt": "a"}, zipfile.ZIP_BZIP2), "unusual method"),
    "large.pptx": (lambda: overstated(slide_table()), "larger than 256"),
    "entity.docx": (
        lambda: rewritten(word_table(), ("<w:document ", '<!DOCTYPE a [<!ENTITY b "c">]><w:document ')),
        "entities",
    ),
    "repeats.odt": (lambda: odt(f"{REPEATED}</table:table-row></table:table>"), "longer than"),
    **{name: (lambda: b"\xd0\xcf\x11\xe0", "damaged") for name in ("a.msg", "a.odt", "a.pptx", "a.xlsx")},
}


@pytest.mark.parametrize("name", BEYOND_LIMITS)
def test_a_file_that_is_damaged_or_beyond_a_limit_is_a_node_with_the_reason(name):
    make, reason = BEYOND_LIMITS[name]
    assert reason in only(name, make()).unread
