"""Who wrote a message. To pass DMARC, a mailing list may put its own address in From."""

import re

from knotary_extraction.document import Mailbox
from knotary_extraction.formats.headers import VIA, Headers

_LIST_HEADERS = ("list-id", "list-post", "mailing-list", "x-beenthere", "x-mailing-list", "x-original-from")
# Some lists keep the address inside one of their own.
_WRAPPED = re.compile(r"(.+)=(?:40)?([\w-]+(?:\.[\w-]+)+)@(?:dmarc\.[\w.-]+|groups\.io|lists\.[\w.-]+)")


def senders(headers: Headers) -> list[Mailbox]:
    written = headers.mailboxes("from", keep_via=True)
    if not written:
        name = headers.text("from").strip("\"' ")
        return [Mailbox(None, name)] if re.fullmatch(r"[^\W\d_][\w .,'-]{0,100}", name) and " " in name else []
    return [author for sender in written if any(author := _author(headers, sender))]


def _author(headers: Headers, sender: Mailbox) -> Mailbox:
    via = VIA.fullmatch(sender.name or "")
    name = via[1].strip("'\" ") if via else sender.name
    name = None if name and "@" in name else name
    if wrapped := _WRAPPED.fullmatch(sender.address or ""):
        return Mailbox(f"{wrapped[1]}@{wrapped[2]}", name)
    own = {*re.findall(r"mailto:([^\s<>?]+)", headers.text("list-post").lower()), headers.text("x-beenthere").lower()}
    others = {
        field: [one for one in headers.mailboxes(field) if one.address not in (*own, sender.address)]
        for field in ("x-original-from", "x-original-sender", "reply-to", "cc")
    }
    namesakes = [one for one in [*others["reply-to"], *others["cc"]] if name and one.name == name]
    if not (sender.address in own or (via and (namesakes or headers.has_any(*_LIST_HEADERS)))):
        return Mailbox(sender.address, name and sender.name)
    recipients = {one.address for one in headers.mailboxes("to")}
    replies = [one for one in others["reply-to"] if via and not one.name and one.address not in recipients]
    if found := [*others["x-original-from"], *namesakes, *others["x-original-sender"], *replies]:
        return Mailbox(found[0].address, name or found[0].name)
    return Mailbox(None, name) if via else sender
