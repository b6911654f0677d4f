"""The signature of a mail: a name on a line of its own near the end, with a role and a telephone number below it."""

import itertools
import re
from collections import deque
from collections.abc import Sequence

from knotary_extraction.document import Document, Mailbox, Mention, one_line
from knotary_extraction.rules.name_lists import name_lists
from knotary_extraction.rules.person_names import as_mention, looks_personal, name_parts
from knotary_extraction.rules.quoting import before_any_other_message
from knotary_extraction.rules.vocabulary import JOB_WORDS, THINGS, TITLES

# Room for a disclaimer and a list's footer after the signature.
_LAST_LINES = 30
_LINES_BELOW = 7
_MAX_LINE = 120
_SIGN_OFF = re.compile(
    r"--|(?:(?:with )?(?:best|kind|kindest|warm|many) )?(?:regards|wishes|thanks)|best|cheers|thank you"
    r"|thanks (?:and|&) regards|(?:yours )?(?:sincerely|faithfully|truly)|yours"
    r"|cordialement|saludos|(?:mit freundlichen|viele|beste) grü(?:ß|ss)en?",
    re.IGNORECASE,
)
_LINE = re.compile(r"[^\s\0][^\n\0]*")
_SEPARATOR = re.compile(r" ?[,|\u2022\u00b7] | [-\u2013\u2014/@] | at |\t")
_PHONE = re.compile(r"(?<![\w/.=-])(?:\+|\()?\d[\d ()./-]{5,22}\d(?![\w/])")
_PHONE_LABEL = re.compile(r"\b(?:tel\w*|phone|ph|mobile?|mob|cell|direct|office|work|[tmpdoc])\W{0,4}\Z", re.IGNORECASE)


def find_signature(document: Document) -> Mention | None:
    senders = [mailbox for field, mailbox in document.people if field == "from"]
    if len(senders) != 1:
        return None
    lines = list(deque(_LINE.finditer(before_any_other_message(document.text)), _LAST_LINES))
    own = [word.casefold() for word in (*name_parts(senders[0].name or ""), *_local_words(senders[0]))]
    found = []
    for number, line in enumerate(lines):
        signed_off = number > 0 and bool(_SIGN_OFF.fullmatch(lines[number - 1][0].strip(" ,.!\r")))
        if len(line[0]) > _MAX_LINE or not (signed_off or any(map(line[0].casefold().__contains__, own))):
            continue
        name, *beside = _SEPARATOR.split(line[0].rstrip())
        start = next((word.start() for word in re.finditer(r"\w+", name) if word[0].lower() not in TITLES), 0)
        name = name[start:].rstrip("*_ ")
        if signer := _signer(senders[0], name, signed_off):
            below = [*beside, *_block(document.text, lines[number : number + 1 + _LINES_BELOW])]
            start += line.start()
            mention = as_mention(document.id, signer, start, start + len(name), "signature")
            found.append(mention._replace(role=_role(below), phone=_phone(below)))
    # "Ines" may stand above "Ines Varga".
    return max(reversed(found), key=lambda one: (bool(one.role or one.phone), one.end - one.start), default=None)


def _signer(sender: Mailbox, name: str, signed_off: bool) -> Mailbox | None:
    if not (name[:1].isupper() and re.fullmatch(r"[\w .'\u2019-]+", name)) or any(map(str.isdigit, name)):
        return None
    parts, own = name_parts(name), name_parts(sender.name or "")
    if not parts:
        return None
    if len(parts) > 1 and own and (parts[0], parts[-1]) in ((own[0], own[-1]), (own[-1], own[0])):
        return Mailbox(sender.address, name if sender.address else sender.name) if _is_a_name(parts, name) else None
    if signed_off and parts == own[:1] and looks_personal(own):
        return sender
    if not (looks_personal(parts) and _is_a_name(parts, name)):
        return None
    local = _local_words(sender)
    spelled = {parts[0], parts[-1], parts[0] + parts[-1], parts[0][0] + parts[-1]}
    if len(own) < 2 and local & spelled and (signed_off or local >= {parts[0], parts[-1]}):
        return Mailbox(sender.address, name)
    # Whoever signs for a shared address is not that address.
    return Mailbox(None, name) if signed_off and set(parts).isdisjoint(own) and parts[0] in name_lists().given else None


def _local_words(sender: Mailbox) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", (sender.address or "").partition("@")[0]))


def _is_a_name(parts: Sequence[str], written: str) -> bool:
    return written.split()[-1][0].isupper() and JOB_WORDS.isdisjoint(parts) and THINGS.isdisjoint(parts)


def _block(text: str, lines: Sequence[re.Match[str]]) -> list[str]:
    """The short lines below the first, up to a quote, a rule or running text."""
    block = []
    for above, line in itertools.pairwise(lines):
        quoted = ">" in text[above.end() : line.start()]
        if quoted or len(line[0]) > _MAX_LINE or re.match(r"[-_=]{5}|P\.?S\b", line[0]) or _is_prose(line[0]):
            break
        block.append(line[0].strip(" *_\r"))
    return block


def _is_prose(line: str) -> bool:
    return len(re.findall(r"(?<!\S)[a-z]{2,}", line)) > 4 or bool(
        re.search(r"\b(?:I|[Ww]e|[Yy]ou|[Pp]lease|is|our|my)\b", line)
    )


def _role(lines: Sequence[str]) -> str | None:
    for piece in (piece for line in lines[:3] for piece in _SEPARATOR.split(line)):
        said = re.findall(r"[\w-]+", piece.lower())
        if not JOB_WORDS.isdisjoint(said) and not re.search(r"[\d@:]|\bhead office\b", piece.lower()):
            return one_line(piece).strip(" ,.")
    return None


def _phone(lines: Sequence[str]) -> str | None:
    for line in lines:
        for number in _PHONE.finditer(line):
            before, digits = line[: number.start()], re.sub(r"[^\d+]", "", number[0].replace("(0)", ""))
            bare = not before.strip() and not re.search(
                r"\d\d[./-]\d\d[./-]\d{4}|\d{4}-\d\d-\d\d|\d{5}-\d{4}", number[0]
            )
            fax = re.search(r"(?:fax|\bf)\W{0,4}\Z", before, re.I) or re.match(
                r" ?\(?fax\)?(?!\W*\d)", line[number.end() :], re.I
            )
            if (
                7 <= len(digits) <= 16
                and not fax
                and (digits[0] == "+" or _PHONE_LABEL.search(before) or (bare and len(digits) > 8))
            ):
                return digits
    return None
