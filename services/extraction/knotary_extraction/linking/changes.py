"""Which documents and nodes a build must work out again. What the others gave before is kept.

Each document has a fingerprint of its evidence, taken after the rules that span documents. So an old mail counts as
changed when a later one defines a name in it, or shows that its sender's address is shared.
"""

from dataclasses import replace

from knotary.model.extraction import ExtractedKind
from knotary.model.model import Model
from knotary.tables.sql import commas, literal
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import ExtractionState, Table
from knotary_extraction.linking.evidence import ORDERED_PLACE, Evidence
from knotary_extraction.linking.namesakes import namesakes


class Changes:
    """What is redone. `earlier` is what the last build found; with an empty one, that is everything."""

    def __init__(self, bench: Workbench, model: Model, evidence: Evidence, earlier: ExtractionState) -> None:
        self._bench, self._model, self._evidence, self.earlier = bench, model, evidence, earlier
        self.is_everything = not earlier.linked.fingerprints.rows
        # The current versions of the files that had others before. Only these give a citation its `latest`.
        self._reissued = bench.temporary(f"""
            select distinct _record from {evidence.copies} semi join {evidence.current} using (_record)
            semi join (from {evidence.copies} anti join {evidence.current} using (_record)) using (source, path)""")
        self.fingerprints = bench.save(self._fingerprints())
        if not self.is_everything:
            self._changed = bench.temporary(f"""
                select id from {bench.scan(self.fingerprints)} now
                full join {bench.scan(earlier.linked.fingerprints)} was using (id)
                where now.fingerprint is distinct from was.fingerprint""")
            self._choose()

    def has(self, kind: ExtractedKind, column: str = "id") -> str:
        """SQL for whether the node or document with this id is redone. All kinds but Document share one set of ids."""
        if self.is_everything:
            return "true"
        return f"({column} in (from {self._documents if kind == 'Document' else self._nodes}))"

    def kept(self, table: Table, redone: str) -> list[str]:
        """A query for the rows of an earlier table that are not redone, or none if there can be no such rows."""
        return [f"from {self._bench.scan(table)} where not {redone}"] if table.rows and not self.is_everything else []

    def add_reidentified(self, identified: str) -> bool:
        """Adds the documents whose edges lead elsewhere, since `identify` now decides otherwise. False if none do."""
        if self.is_everything:
            return False
        bench, before, now = self._bench, self.earlier.linked.identified, f"from {identified}"
        was = f"from {bench.scan(before)}" if before.rows else f"{now} where false"
        moved = f"select id from (({now} except {was}) union ({was} except {now}))"
        [(added,)] = bench.rows(f"""insert into {self._changed}
            select document from {self._evidence.sightings} where id in ({moved}) except from {self._changed}""")
        if added:
            self._choose()
        return bool(added)

    def narrowed(self) -> Evidence:
        """Enough of the evidence to cite all that is redone. Someone who is in every mail needs only a few of them.

        Its `sightings` and `persons` stay whole.
        """
        bench, evidence = self._bench, self._evidence
        if self.is_everything:
            return evidence
        needed = bench.temporary(f"from {self._documents} union {self._first_to_say()} union {self._first_and_last()}")

        def sightings(rows: str, node: str) -> str:
            return f"""(from {rows} where document in (from {needed})
                and ({self.has("Document", "document")} or {self._is_of_a_node(node)}))"""

        copies, chosen = (f"(from {rows} semi join {needed} using (id))" for rows in (evidence.parsed, evidence.chosen))
        copies = bench.temporary(copies)
        people, matches = sightings(evidence.people, "id"), sightings(evidence.matches, "key[1]")
        return replace(evidence, parsed=copies, copies=copies, chosen=chosen, people=people, matches=matches)

    def _fingerprints(self) -> str:
        evidence = self._evidence
        copies = f"(select *, _record in (from {self._reissued}) as is_reissued from {evidence.copies})"
        parts = [("id", one) for one in (copies, evidence.chosen, evidence.overwritten)]
        parts += [("document", one) for one in (evidence.people, evidence.matches)]
        # Hashed twice, so that two rows cannot make up for each other in the sum.
        hashes = " union all ".join(
            f"select {key} as id, hash(hash(one)) as one from {rows} one" for key, rows in parts
        )
        return f"select id, (sum(one) % {2**63})::bigint as fingerprint from ({hashes}) group by id order by id"

    def _choose(self) -> None:
        """From the changed documents, chooses the nodes that they show or showed, and the documents to go over."""
        bench, evidence, earlier = self._bench, self._evidence, self.earlier
        changed, showed = f"(from {self._changed})", _rows(bench, earlier.statements, "id", "property", "item")
        # A node that was identified has no row to keep.
        identified = _rows(bench, earlier.linked.identified, "id")
        self._nodes = bench.temporary(f"""select id from {evidence.sightings} where document in {changed}
            union select id from {showed} where property = 'documents' and item in {changed}
            union select id from {identified}""")
        bench.run(f"""insert into {self._nodes} select distinct id from {namesakes(bench, evidence.persons)}
            where namesake in (from {self._nodes})""")
        # What an event involves is found in all of its documents.
        self._documents = bench.temporary(f"""from {self._changed}
            union select document from {evidence.matches}
                where entity = {literal(self._model.extracted["Event"])} and {self.has("Event", "key[1]")}""")

    def _is_of_a_node(self, column: str) -> str:
        """Whether a sighting is of a node that is redone. An address also shows its organisation."""
        return f"({self.has('Person', column)} or {self.has('Organisation', 'domain')})"

    def _first_to_say(self) -> str:
        """The documents that are the first to say something of a node, or the first in a reissued file."""
        evidence = self._evidence
        said = f"name, email, domain, member, if(_record in (from {self._reissued}), _record, 0)"
        more = "role, phone, kind, date, list_transform(written, lambda one: one.value)"
        firsts = f"""
            select min({ORDERED_PLACE}) from {evidence.people} where {self._is_of_a_node("id")}
                group by hash(id, {said})
            union all select min({ORDERED_PLACE}) from {evidence.matches} where {self._is_of_a_node("key[1]")}
                group by hash(entity, key, {said}, {more})"""
        return f"select id from {evidence.copies} where {ORDERED_PLACE} in ({firsts})"

    def _first_and_last(self) -> str:
        """The documents that have a node's first and last dates."""
        dated = self._bench.temporary(f"""select entity, seen.id, document, date from {self._evidence.sightings} seen
            join {self._evidence.chosen} chosen on chosen.id = document where {self.has("Person", "seen.id")}""")
        ends = f"(select entity, id, unnest([min(date), max(date)]) as date from {dated} group by entity, id)"
        return f"select document from {dated} semi join {ends} using (entity, id, date)"


def _rows(bench: Workbench, table: Table, *columns: str) -> str:
    """A stored table, or if it is empty a relation with only these columns of text."""
    nulls = commas(f"null::varchar as {one}" for one in columns)
    return bench.scan(table) if table.rows else f"(select {nulls} where false)"
