"""What forgetting erased or, in a preview, would erase."""

from collections.abc import Sequence

from knotary.errors import counted
from knotary.v1.forget_pb2 import GetReceiptRequest, Receipt, Remaining
from knotary_console.advice import note, problem
from knotary_console.api import Api
from knotary_console.widgets import table, text, titled


async def show_receipt_of(api: Api, job: str) -> Receipt:
    receipt = (await api.call(api.builds.GetReceipt, GetReceiptRequest(job=job))).receipt
    records = counted(len(receipt.records), "record")
    if receipt.dry_run:
        note(f"Nothing has been changed. Forgetting would erase content from {records}.")
    else:
        build = f", and build {receipt.build} followed it" if receipt.build else ""
        done = f"Content was erased from {records}. The erasure is record {receipt.erasure}{build}."
        note(done).classes("" if receipt.unconfirmed else "good")
    for sentence in receipt.unconfirmed:
        problem(sentence)
    if receipt.records:
        rows = (
            [
                one.path or one.source,
                str(one.record),
                *(["All", "", "", ""] if one.removed else ["Part", one.rows, one.cells, one.documents]),
            ]
            for one in receipt.records
        )
        table(["File", "Record", "Erased", "Rows", "Cells", "Documents"], rows)
    if taken := [(one.path or one.source, part) for one in receipt.records for part in one.taken]:
        titled("h3", "What would go")
        lines = ([", ".join(filter(None, [file, one.within])), one.line, one.column, one.text] for file, one in taken)
        table(["File", "Line", "Column", "Text"], lines)
    _show_places("Documents that name only a namesake, and stay", receipt.namesakes)
    _show_places("Where the subject can still be read", receipt.remaining)
    if receipt.not_reached:
        titled("h3", "What forgetting cannot reach")
    for sentence in receipt.not_reached:
        text(sentence)
    return receipt


def _show_places(title: str, places: Sequence[Remaining]) -> None:
    if places:
        titled("h3", title)
        table(["File", "Record", "Line", "What"], ([p.path, str(p.record), p.line or "", p.what] for p in places))
