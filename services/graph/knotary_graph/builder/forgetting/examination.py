"""Works out what forgetting a node or a record comes to, before anything is changed."""

import secrets
from collections.abc import Iterator
from contextlib import suppress

from google.protobuf import text_format

from knotary.errors import BadModelError, BadRequestError, NotFoundError, suggest
from knotary.ledger.records import ERASABLE_KINDS, kind_name
from knotary.model.load import read_model_file, recorded_model
from knotary.model.model import Model
from knotary.screening.subject_words import SubjectWords
from knotary.settings import Settings
from knotary.tables.workbench import Workbench
from knotary.v1.forget_pb2 import Receipt, Remaining, StartForgetRequest
from knotary.v1.ledger_pb2 import Head
from knotary.v1.record_pb2 import Commit, Decision, Envelope, Erasure, Pin, RecordKind
from knotary.v1.staging_pb2 import ExamineRequest
from knotary.v1.state_pb2 import Property, State
from knotary_graph.builder.forgetting.decisions import without_subject
from knotary_graph.builder.forgetting.documents import documents_naming, places_of
from knotary_graph.builder.forgetting.hashing import forgotten_of, joins_in_doubt, words_of
from knotary_graph.builder.forgetting.nodes import Key, Nodes, key_in_tables
from knotary_graph.builder.forgetting.subject import Subject
from knotary_graph.builder.running_job import RunningJob
from knotary_graph.builder.states import States


class Examination:
    """Gathers an erasure and its receipt."""

    def __init__(
        self, settings: Settings, states: States, job: RunningJob, asked: StartForgetRequest, head: Head
    ) -> None:
        self._states, self._ledger, self._job, self._asked, self._head = states, states.ledger, job, asked, head
        self._state = states.recover(head.commit, job)
        self._model = (
            self._ledger.content(self._state.model) if self._state.model else read_model_file(settings.project)
        )
        self.erasure, self.receipt = Erasure(), Receipt(dry_run=asked.dry_run)
        self.words = SubjectWords([])
        self._subject: Subject | None = None
        # How many records have been examined, and whether a node has been found.
        self.examined, self.found_node = 0, False
        self.erasure.forgotten.salt = self._ledger.erasures().forgotten.salt or secrets.token_hex(16)
        if asked.record:
            self._find_record()
        else:
            with states.steps.bench(job) as bench:
                self._subject = self._find_node(bench)
        self.erasure.reason = self.words.blanked(asked.reason.strip(), parts=True)

    def examine(self, end: int) -> None:
        """Examines the records that are new since the last call, up to an index."""
        request = ExamineRequest(
            forgotten=self.erasure.forgotten,
            words=self.words.words,
            first=self.examined,
            end=end,
            model=self._model,
            dry_run=self._asked.dry_run,
        )
        examined = self._states.steps.examine(self._job, request)
        self.receipt.records.extend(examined.records)
        self.receipt.remaining.extend(examined.remaining)
        self.erasure.replacements.extend(examined.replacements)
        self._examine_decisions(end)
        self.receipt.records.sort(key=lambda one: one.record)
        self.erasure.replacements.sort(key=lambda one: one.record)
        self.examined = end

    def documents_with_words(self, state: State) -> list[Remaining]:
        """The documents that stay and have the subject's words. Their records may hold those encoded."""
        going = {one.document for record in self.receipt.records for one in record.taken}
        with self._states.steps.bench(self._job) as bench:
            found = documents_naming(bench, state, self.words)
        return [one for one in found if one.document not in going]

    def _find_record(self) -> None:
        if (index := self._asked.record) >= self._head.size:
            raise NotFoundError(f"There is no record {index}. `knotary log` lists them.")
        if (envelope := self._ledger.envelope(index)).kind not in ERASABLE_KINDS:
            raise BadRequestError(
                f"Record {index} is a {kind_name(envelope.kind)}. Only files, batches and decisions can be forgotten."
            )
        self.erasure.forgotten.files.extend(filter(None, [envelope.sha256, envelope.screening.original_sha256]))

    def _find_node(self, bench: Workbench) -> Subject:
        model, entity = recorded_model(self._model), self._asked.entity
        if entity not in model.entities:
            raise NotFoundError(f"There is no entity {entity!r}.{suggest(entity, model.entities)}")
        nodes, definition = Nodes(bench, self._state), model.entities[entity]
        parts = nodes.key_parts(entity) or [
            Property(name=one, type=definition.type_of(one)) for one in definition.row_key
        ]
        key = key_in_tables(bench, entity, parts, self._asked.key)
        if model.kind_of(entity) == "Person" and "@" in key[0]:
            key = (key[0].lower(),)
        having = next((one for one in self._candidates(bench, nodes, entity, key) if one.has(entity, key)), None)
        self.found_node = having is not None
        subject = Subject(model, having or nodes, [one.decision for one in self._ledger.decisions(self._state.pin)])
        subject.find(entity, key, self._asked.with_relationships)
        self.words = SubjectWords(words_of(subject))
        self.erasure.forgotten.CopyFrom(forgotten_of(subject, self.erasure.forgotten.salt, self._earlier_models()))
        self.receipt.keys.update({name: len(keys) for name, keys in subject.keys.items() if keys})
        self.receipt.not_reached.extend(joins_in_doubt(subject))
        self.receipt.namesakes.extend(places_of(bench, subject.nodes.state, subject.documents_of_namesakes()))
        return subject

    def _candidates(self, bench: Workbench, now: Nodes, entity: str, key: Key) -> Iterator[Nodes]:
        """The builds that may have a node: the latest, the one before it was removed, and the others that are kept."""
        yield now
        if pin := now.removed_by(entity, key):
            parent = Pin.FromString(self._ledger.content(pin)).parent
            yield Nodes(bench, self._states.recover(Commit.FromString(self._ledger.content(parent)), self._job))
        for commits in self._states.retention.commits():
            yield from (Nodes(bench, state) for state in map(self._states.whole, commits) if state is not None)

    def _earlier_models(self) -> Iterator[Model]:
        """Those of builds that committed. One that failed may have had any key."""
        before, records = 0, set[int]()
        while page := self._ledger.commits(before):
            records |= {Pin.FromString(self._ledger.content(one.commit.pin)).model for one in page}
            before = page[-1].commit.build
        for record in sorted(records - {0, self._state.model}):
            with suppress(BadModelError):
                yield recorded_model(self._ledger.content(record))

    def _examine_decisions(self, end: int) -> None:
        for envelope in self._ledger.of_kind(RecordKind.RECORD_KIND_DECISION, self.examined):
            if envelope.index >= end or not (content := self._ledger.content(envelope.index)):
                continue
            decision, forgotten = Decision.FromString(content), self.erasure.forgotten
            kept = without_subject(decision, self._subject, forgotten, self.words) if self._subject else decision
            if kept is None or envelope.sha256 in forgotten.files:
                self._replace(envelope, decision, b"")
            elif kept != decision:
                self._replace(envelope, decision, kept.SerializeToString(deterministic=True))
            if kept and self.words.found_in("\n".join(one.value for one in kept.corrections)):
                self.receipt.remaining.add(record=envelope.index, path=envelope.path, what="in a corrected value")

    def _replace(self, envelope: Envelope, decision: Decision, stand_in: bytes) -> None:
        erased = self.receipt.records.add(record=envelope.index, path=envelope.path, removed=not stand_in)
        if self._asked.dry_run:
            erased.taken.add(text=text_format.MessageToString(decision, as_one_line=True, as_utf8=True))
        else:
            replacement = self._ledger.put_stand_in([stand_in])
            replacement.record = envelope.index
            self.erasure.replacements.append(replacement)
