"""Shows what forgetting did, or would do."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from google.protobuf.message import Message

from knotary.cli.terminal import show
from knotary.errors import counted
from knotary.v1.forget_pb2 import ErasedRecord, Receipt, Remaining, Taken

_BRIEF_LINES = 20


def receipt_json(receipt: Receipt) -> dict[str, Any]:
    records = [_fields(one) | {"taken": list(map(_fields, one.taken))} for one in receipt.records]
    places = {name: list(map(_fields, getattr(receipt, name))) for name in ("namesakes", "remaining")}
    sentences = {name: list(getattr(receipt, name)) for name in ("not_reached", "unconfirmed")}
    return _fields(receipt) | {"keys": dict(sorted(receipt.keys.items())), "records": records} | places | sentences


def show_receipt(receipt: Receipt, write: Callable[[str], None] = show, *, brief: bool = False) -> None:
    """Writes a receipt for people. If `brief`, each of its lists is cut short."""
    stay = "would stay" if receipt.dry_run else "stay"
    sections = {
        _heading(receipt): [line for one in receipt.records for line in _erased(one)],
        f"These documents {stay}, since they name only a namesake. `--with NAMESAKE_OF` takes them:": _places(
            receipt.namesakes
        ),
        f"These places {'would still have' if receipt.dry_run else 'still have'} words of the subject:": _places(
            receipt.remaining
        ),
        "Forgetting does not reach:": list(receipt.not_reached),
        "Not confirmed:": list(receipt.unconfirmed),
    }
    for number, (heading, lines) in enumerate(sections.items()):
        if brief and len(lines) > _BRIEF_LINES:
            lines = [*lines[:_BRIEF_LINES], f"and {len(lines) - _BRIEF_LINES:,} more lines, which --dry-run shows"]
        if lines or not number:
            write("\n".join([f"\n{heading}" if number else heading, *(f"  {line}" for line in lines)]))


def _heading(receipt: Receipt) -> str:
    records = counted(len(receipt.records), "record")
    keys = ", ".join(f"{count:,} of {entity}" for entity, count in sorted(receipt.keys.items()))
    keys = f" (keys: {keys})" if keys else ""
    if receipt.dry_run:
        return f"This would go from {records}{keys}:" if receipt.records else f"No record has any of it{keys}."
    if not receipt.erasure:
        return "Nothing has been forgotten in this ledger."
    if not receipt.records:
        return f"No record has any of it. The erasure in record {receipt.erasure} keeps it out."
    build = f", and build {receipt.build} has none of it" if receipt.build else ""
    return f"Record {receipt.erasure} erased this from {records}{keys}{build}:"


def _erased(one: ErasedRecord) -> Iterator[str]:
    counts = {"row": one.rows, "cell": one.cells, "document": one.documents}
    taken = ", ".join(counted(count, what) for what, count in counts.items() if count)
    yield f"Record {one.record}, {one.path}: {'all of it' if one.removed else taken or 'what it says of the subject'}"
    yield from (f"  {_where(taken)}{' '.join(taken.text.splitlines())}" for taken in one.taken)


def _where(taken: Taken) -> str:
    parts = filter(None, [taken.within, taken.line and f"line {taken.line}", taken.column, taken.document])
    return f"{place}: " if (place := ", ".join(map(str, parts))) else ""


def _places(places: Sequence[Remaining]) -> list[str]:
    return [
        f"Record {one.record}, {one.path}{f', line {one.line}' if one.line else ''}: {one.what}"
        + (f" ({one.document})" if one.document else "")
        for one in places
    ]


def _fields(message: Message) -> dict[str, Any]:
    return {field.name: getattr(message, field.name) for field in message.DESCRIPTOR.fields}
