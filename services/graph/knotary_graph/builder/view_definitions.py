"""The views that a build has: as its model defines them, or as a commit recorded them.

Which properties a view shows depends on those that there were when it was defined, so the ledger records that.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from knotary.ledger.client import LedgerClient
from knotary.model.names import ALL_KEYS, ENGINE_KEY, fold
from knotary.v1.record_pb2 import Commit
from knotary.v1.state_pb2 import EntityState, State
from knotary.v1.view_pb2 import CommittedView, EntityView, PropertyRule, ViewDefinition
from knotary_graph.snapshot.layout import graph_totals

if TYPE_CHECKING:
    from knotary.model.model import Model
    from knotary.model.views import ShownEntity


def definition_hash(definition: ViewDefinition) -> str:
    return hashlib.sha256(definition.SerializeToString(deterministic=True)).hexdigest()


def recorded_definitions(ledger: LedgerClient, commit: Commit) -> list[ViewDefinition]:
    earlier = {
        build: ledger.commit_of(build).commit for build in {one.defined_in for one in commit.views} - {commit.build}
    }
    return [
        next(same.defined for same in earlier.get(one.defined_in, commit).views if same.name == one.name)
        for one in commit.views
    ]


def committed_views(parent: Commit, definitions: Sequence[ViewDefinition], state: State) -> Iterator[CommittedView]:
    """What the next commit says of its views. Only a definition that is new is written out."""
    defined_in = {one.definition: one.defined_in for one in parent.views}
    for definition in definitions:
        view = state.views[definition.name]
        nodes, edges = graph_totals(view.graph)
        yield CommittedView(
            name=definition.name,
            definition=view.definition,
            defined_in=defined_in.get(view.definition, parent.build + 1),
            defined=None if view.definition in defined_in else definition,
            digest=view.digest,
            nodes=nodes,
            edges=edges,
        )


def modelled_definitions(model: "Model", state: State, standing: Sequence[ViewDefinition]) -> list[ViewDefinition]:
    """The model's views. One that is written as before shows no property under `hide` that it did not show then.

    Raises if a view that is new, or has changed, names a property that the rows lack.
    """
    from knotary.model.view_mistakes import unknown_shown

    definitions, before = [], {(one.name, one.written): one for one in standing}
    for name, view in model.file.views.items():
        written = json.dumps(view.model_dump(exclude_defaults=True), sort_keys=True)
        had = {one.entity: one for one in before.get((name, written), ViewDefinition()).entities}
        definition = ViewDefinition(
            name=name, written=written, documents=view.documents, proofs=view.proofs, bcc=view.bcc
        )
        for entity, shown in sorted(view.entities.items()):
            tables = state.entities.get(entity) or EntityState()
            known = [one.name for table in (tables.nodes, tables.staged) for one in table.properties]
            checked = entity not in had and (tables.nodes.rows or tables.staged.rows)
            if checked and (mistakes := list(unknown_shown(entity, shown, known, ("views", name, "entities", entity)))):
                raise model.tree.error(mistakes)
            kept = had.get(entity) if shown.hide is not None else None
            definition.entities.append(kept or _entity_view(model, entity, shown, known))
        definitions.append(definition)
    return definitions


def withheld_properties(definition: ViewDefinition, state: State) -> list[str]:
    """The properties that a view hides only because they appeared after it was defined."""
    return [
        f"{view.entity}.{one.name}"
        for view in definition.entities
        if view.rule == PropertyRule.PROPERTY_RULE_ALL_BUT and view.entity in state.entities
        for one in state.entities[view.entity].nodes.properties
        if one.name not in (ALL_KEYS, ENGINE_KEY) and fold(one.name) not in (*view.shown, *view.hidden)
    ]


def _entity_view(model: "Model", name: str, shown: "ShownEntity", known: Sequence[str]) -> EntityView:
    extracted = None if name in model.file.entities else model.kind_of(name)
    view, key = EntityView(entity=name, extracted=extracted or "", where=shown.where or ""), model.entities[name].key
    if shown.properties is not None:
        view.rule = PropertyRule.PROPERTY_RULE_LISTED
        view.shown.extend(sorted(set(map(fold, [*key, *shown.properties]))))
    elif shown.hide is not None:
        view.rule = PropertyRule.PROPERTY_RULE_ALL_BUT
        view.hidden.extend(sorted(set(map(fold, shown.hide))))
        view.shown.extend(sorted({*map(fold, [*key, *known]), *model.spelling(name)} - {ALL_KEYS, *view.hidden}))
    return view
