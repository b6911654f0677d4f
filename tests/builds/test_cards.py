import pytest

from knotary.errors import BadRequestError
from knotary.model.cards import pin_cards, with_restaging
from knotary.model.load import parse_model
from knotary.v1.build_pb2 import BuildOrder, Card, Scope
from knotary.v1.record_pb2 import ImportMode

MODEL = parse_model(b"""
sources: {a: a.csv, feed: {push: true}}
entities:
  A: {key: id, imports: [{from: a}, {from: feed}]}
  B: {from: a, key: id}
  C: {from: a, key: id}
  Link: {from: a}
relationships:
  AB: {through: Link, from: {entity: A, via: x}, to: {entity: B, via: y}}
  BC: {from: B.c, to: C}
""")


def test_a_mode_or_a_clear_never_reaches_an_entity_that_was_not_named():
    named = Card(entity="C", mode=ImportMode.IMPORT_MODE_DELETE, clear_staging=True, clear_graph=True)
    first, *brought = pin_cards(MODEL, BuildOrder(cards=[named], related=True))
    assert (first.clear_staging, [card.entity for card in brought]) == (True, ["B", "Link"])
    assert {(c.clear_staging, c.clear_graph, c.imports[0].mode) for c in brought} == {
        (False, False, ImportMode.IMPORT_MODE_PRESERVING_MERGE)
    }


def test_a_brought_link_entity_does_not_widen_the_scope():
    cards = pin_cards(MODEL, BuildOrder(cards=[Card(entity="B", scope=Scope.SCOPE_OUTGOING)]))
    assert {card.entity: list(card.relationships) for card in cards} == {"B": ["BC"], "Link": []}


def test_a_retraction_replaces_a_link_entitys_edges_whatever_the_scope():
    cards = pin_cards(MODEL, BuildOrder(cards=[Card(entity="B", scope=Scope.SCOPE_NONE)]))
    covered = {card.entity: list(card.relationships) for card in with_restaging(MODEL, cards, {"a"})}
    assert covered == {"B": [], "Link": ["AB"], "A": ["AB"], "C": ["BC"]}


@pytest.mark.parametrize(
    ("card", "words"),
    [
        (Card(entity="A", imports=["fed"]), "Did you mean 'feed'"),
        (Card(entity="A", relationships=["BC"]), "relationship 'BC'"),
        (Card(entity="A", mode=ImportMode.IMPORT_MODE_MERGE), "pushed"),
    ],
)
def test_a_wrong_card_is_refused(card, words):
    with pytest.raises(BadRequestError, match=words):
        pin_cards(MODEL, BuildOrder(cards=[card]))


def test_flags_and_a_file_of_cards_mean_the_same(p):
    p.depots()
    p.build()
    p.write("vans.csv", "id,depot\nV1,D2\nV1,D2\n")
    p.write("cards.yaml", "- {entity: Van, mode: merge, distinct: true, scope: none}\n")
    planned = p.json("plan", "Van", "--mode", "merge", "--distinct", "--scope", "none")
    built = p.json("build", "--cards", "cards.yaml")
    assert (built["imports"], built["edges"]) == (planned["imports"], {"BASED_AT": 1, "DRIVES": 1})
    assert [built["imports"][0][count] for count in ("read", "updated", "skipped", "removed")] == [2, 1, 1, 1]
    p.write("cards.yaml", "- entity: Van\n  scoop: none\n")
    assert "cards.yaml, line 2" in p.cli("build", "--cards", "cards.yaml", status=1)
    assert "--since" in p.cli("build", "--since", "yesterday", status=2)
    assert "--yes" in p.cli("clear-graph", status=2)
