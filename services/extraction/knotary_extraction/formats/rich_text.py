"""The text of an RTF file, as it reads with its tracked changes accepted."""

import re
from collections.abc import Iterator

from striprtf.striprtf import rtf_to_text

from knotary_extraction.document import UnreadableError
from knotary_extraction.formats.content import Content, Section, content_of, reading
from knotary_extraction.formats.tables import table_text

_TOKEN = re.compile(r"\\([a-z]{1,32})(-?\d{1,10})? ?|\\'[0-9a-f]{2}|\\.|[{}]|[^\\{}]+", re.IGNORECASE | re.DOTALL)
# striprtf writes a bar for a cell, as text may too, and nothing for the start of one. These pass through it instead.
_IN_TABLE, _CELL_END, _ROW_END = "\ufdd0", "\ufdd1", "\ufdd2"
_RENAMED = {
    "intbl": _IN_TABLE,
    "cell": _CELL_END,
    "row": _ROW_END,
    "par": r"\par\par ",
    "nestcell": r"\par ",
    # striprtf passes over these groups, though they hold text.
    **dict.fromkeys(["header", "headerl", "headerr", "headerf", "footer", "footerl", "footerr", "footerf"], r"\par "),
    "footnote": " ",
    "listtext": "",
    "pntext": "",
}
_HIDING = ("v", "deleted")
_SETS_UP = re.compile(r"\\(?:[a-z]+-?\d* ?|\*)", re.IGNORECASE)
_TITLE = re.compile(r"\{\\title ([^{}]*)\}")
_CODE_PAGE = re.compile(r"\\ansicpg\d+")


def read_rich_text(content: bytes) -> Content:
    if not content.lstrip().startswith(b"{\\rtf"):
        raise UnreadableError("it is not an RTF file")
    source = content.decode("latin-1")
    with reading("an RTF file"):
        text = _with_tables(_decoded("".join(_shown(source))))
        title, code_page = _TITLE.search(source), _CODE_PAGE.search(source)
        stated = title and _decoded(f"{{\\rtf1{code_page[0] if code_page else ''} {_escaped(title[1])}}}")
    return content_of([Section(re.sub(r"\n{3,}", "\n\n", text))], stated)


def _decoded(source: str) -> str:
    text = str(rtf_to_text(source, errors="replace"))
    # RTF writes a character beyond U+FFFF as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\xad", "").replace("\u2011", "-").replace("\r", "\n")


def _escaped(text: str) -> str:
    """Escapes the bytes beyond ASCII, which are in the file's code page as escaped ones are."""
    return re.sub(r"[\x80-\xff]", lambda byte: f"\\'{ord(byte[0]):02x}", text)


def _shown(source: str) -> Iterator[str]:
    """The file without its hidden or deleted text and its binary data, and with its tables marked."""
    hiding: list[frozenset[str]] = [frozenset()]
    position = 0
    while token := _TOKEN.match(source, position):
        written, word, number, position = token[0], token[1], token[2], token.end()
        if written == "{":
            hiding.append(hiding[-1])
        elif written == "}":
            del hiding[max(len(hiding) - 1, 1) :]
        elif word in _HIDING:
            hiding[-1] = hiding[-1] - {word} if number == "0" else hiding[-1] | {word}
        elif word == "plain":
            hiding[-1] = frozenset()
        elif word == "bin":
            position += max(int(number or 0), 0)
            continue
        elif hiding[-1] and (word == "u" or not _SETS_UP.fullmatch(written)):
            continue
        if word:
            # The space also keeps a link from striprtf's pattern for links, which takes cubic time and loses text.
            yield _RENAMED.get(word, f"\\{word}{number or ''} ")
        else:
            yield _escaped(written)


def _with_tables(text: str) -> str:
    blocks, rows = [], list[list[str]]()
    *ended, rest = text.split(_ROW_END)
    for piece in ended:
        first, *others = piece.split(_CELL_END)
        before, marked, cell = first.partition(_IN_TABLE)
        if not marked:
            before, _, cell = first.rpartition("\n")
        if before.strip():
            blocks += [table_text(rows), before]
            rows = []
        # What follows the last cell of a row is blank, unless that cell was never closed.
        cells = [one.replace(_IN_TABLE, "") for one in (cell, *others)]
        rows.append(cells if cells[-1].strip() else cells[:-1])
    return "\n\n".join([*blocks, table_text(rows), rest]).replace(_IN_TABLE, "").replace(_CELL_END, "\t")


def html_inside(content: bytes) -> str:
    """The HTML that Outlook wrapped in RTF. Its tags are in `htmltag` groups, and `htmlrtf` fences what is RTF only."""
    source = content.decode("latin-1").replace("\\*\\htmltag", "\\htmltag")
    kept, fenced = [], [False]
    for token in _TOKEN.finditer(source):
        written, word = token[0], token[1]
        if written == "{":
            fenced.append(fenced[-1])
        elif written == "}":
            del fenced[max(len(fenced) - 1, 1) :]
        elif word == "htmlrtf":
            fenced[-1] = token[2] != "0"
        elif word == "htmltag" or (fenced[-1] and word != "f"):
            continue
        kept.append(f"\\{word}{token[2] or ''} " if word else _escaped(written))
    return _decoded("".join(kept))
