"""Mistakes in checks and workflows."""

from collections.abc import Iterator

from knotary.errors import BadRequestError
from knotary.model.cards import pin_cards
from knotary.model.checks import Check
from knotary.model.model import Model
from knotary.model.unknown_names import unknown
from knotary.model.yaml_tree import Mistake, Place
from knotary.v1.build_pb2 import BuildOrder

_CONDITIONS = {"entity": {"min", "max_removed"}, "source": {"max_age"}, "relationship": {"max_unmatched"}}


def build_mistakes(model: Model) -> Iterator[Mistake]:
    """Finds the mistakes in checks and workflows. The rest of the model is known to be sound."""
    for position, check in enumerate(model.file.checks):
        yield from _check(model, check, ("checks", position))
    for name, workflow in model.file.workflows.items():
        try:
            pin_cards(model, BuildOrder(cards=[card.as_card() for card in workflow.cards]))
        except BadRequestError as error:
            yield Mistake(("workflows", name, "cards"), str(error))


def _check(model: Model, check: Check, place: Place) -> list[Mistake]:
    known = {
        "entity": list(model.entities),
        "source": list(model.file.sources),
        "relationship": [route.relationship for route in model.routes],
    }
    given = check.model_fields_set - {"name"}
    for subject, conditions in _CONDITIONS.items():
        if subject in given and set() < given - {subject} <= conditions:
            return unknown(subject, getattr(check, subject), known[subject], (*place, subject))
    shapes = "an `entity` with `min` or `max_removed`, a `source` with `max_age`, a `relationship` with `max_unmatched`"
    return [] if given == {"none"} else [Mistake(place, f"a check is {shapes}, or a `none` query.")]
