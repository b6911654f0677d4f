"""What a ledger's erasures come to: which content is replaced, and what is kept out."""

from collections.abc import Mapping

from knotary.errors import DamagedError
from knotary.ledger.records import Entry
from knotary.v1.record_pb2 import Erasure, Forgotten, Replacement, Retracted, StandIn


class Erasures:
    def __init__(self, by_record: Mapping[int, Erasure] = {}) -> None:
        self.by_record = dict(sorted(by_record.items()))
        # The record of the last one; 0 if there is none.
        self.latest = max(by_record, default=0)
        self.forgotten = Forgotten()
        # By the record that it is for: the last replacement, with the record of its erasure.
        self.replacements: dict[int, tuple[int, Replacement]] = {}
        for index, erasure in self.by_record.items():
            self.forgotten.MergeFrom(erasure.forgotten)
            self.replacements |= {one.record: (index, one) for one in erasure.replacements}
        # The records that have no content left, which builds take as never appended.
        self.removed = [
            Retracted(record=one.record, standing=one.standing) for _, one in self.replacements.values() if not one.size
        ]

    def stand_in_for(self, record: int) -> StandIn | None:
        """How a record must describe its content; None if that is its own."""
        if record not in self.replacements:
            return None
        erasure, replacement = self.replacements[record]
        return StandIn(erasure=erasure, size=replacement.size, sha256=replacement.sha256)

    def is_outdated(self, entry: Entry) -> bool:
        """Whether a record still has content that an erasure has replaced."""
        due = self.replacements.get(entry.envelope.index)
        return due is not None and entry.record.stand_in.erasure < due[0]

    def accounts_for(self, entry: Entry) -> bool:
        """Whether a record has its own content, or the stand-in that it should."""
        return not entry.record.HasField("stand_in") or entry.record.stand_in == self.stand_in_for(entry.envelope.index)

    def check(self, entry: Entry) -> None:
        """Raises unless a record's content is replaced just as the erasures say."""
        index = entry.envelope.index
        if self.is_outdated(entry):
            raise DamagedError(f"Record {index} still has content that record {self.replacements[index][0]} erased.")
        if not self.accounts_for(entry):
            raise DamagedError(f"The content of record {index} was replaced, and no erasure records that.")
