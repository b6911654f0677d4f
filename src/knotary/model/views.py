"""The model's `views`."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from knotary.model.fields import ExpressionText, PropertyNames, Section, Texts, refusing


def view_name(name: str) -> str:
    """The name, if a view may have it, or else ValueError. It goes into headers and into KNOTARY_OPEN_READS."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise ValueError(f"{name[:80]!r} cannot name a view. Start with a letter, and use up to 64 of A-Z a-z 0-9 _ -")
    return name


class ShownEntity(Section):
    where: ExpressionText | None = None
    """A condition over the entity's properties. A row is hidden if it is false or null."""
    hide: PropertyNames | None = None
    """The properties to hide. Those that appear later are hidden too, until the view is next changed."""
    properties: PropertyNames | None = None
    """In place of `hide`: the only properties to show, besides the key."""


def _whole_if_empty(given: object) -> object:
    return {} if given == "" else given


class View(Section):
    entities: dict[str, Annotated[ShownEntity, BeforeValidator(_whole_if_empty, ShownEntity | None)]] = Field(
        default_factory=dict
    )
    """The entities that it has. What is not listed is not there."""
    documents: Texts = Field(default_factory=list)
    """The sources whose documents it has, with all that is extracted from them."""
    bcc: bool = False
    """Show who got a blind copy of its mail."""
    proofs: bool = False
    """Give its readers proofs. Those hold the hashes and sizes of whole files, against which a guess can be tested."""


ViewName = Annotated[str, refusing(view_name)]
