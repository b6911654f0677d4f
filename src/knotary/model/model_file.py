"""The shape of `knotary.yaml`. The docstrings of its sections become the JSON Schema that editors show."""

from pydantic import Field

from knotary.model.checks import Check
from knotary.model.entities import Entity
from knotary.model.extraction import Extraction
from knotary.model.fields import (
    Name,
    Section,
    Text,
    WorkspaceName,
)
from knotary.model.relationships import Relationship
from knotary.model.sources import SourceOrPath
from knotary.model.views import View, ViewName
from knotary.model.workflows import Workflow


class ModelFile(Section):
    """A Knotary model."""

    name: WorkspaceName = "default"
    """The workspace."""
    sources: dict[Text, SourceOrPath]
    """Where rows and documents come from."""
    entities: dict[Name, Entity] = Field(default_factory=dict)
    """What becomes nodes."""
    relationships: dict[Name, Relationship] = Field(default_factory=dict)
    """What becomes edges."""
    extraction: Extraction | None = None
    """What is found in documents."""
    views: dict[ViewName, View] = Field(default_factory=dict)
    """Smaller graphs, each for readers who may see no more than that."""
    checks: list[Check] = Field(default_factory=list)
    """What must hold before a snapshot is served."""
    workflows: dict[Name, Workflow] = Field(default_factory=dict)
    """Builds that run on a schedule."""
