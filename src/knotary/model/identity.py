"""The options of an entity that make one node of several rows."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from knotary.model.fields import ExpressionText, PropertyName, PropertyNames, PropertyType, Section, Texts


def _flat(given: object) -> object:
    """Keys of several parts may be written as lists of their own."""
    return (
        [part for key in given for part in (key if isinstance(key, list) else [key])]
        if isinstance(given, list)
        else [given]
    )


class Same(Section):
    by: PropertyNames = Field(default_factory=list)
    """Rows are one if these properties are all equal, and none is null. With `from`, they are that source's columns."""
    match: Literal["exact", "caseless"] = "exact"
    """Whether the text of `by` must agree in letter case."""
    max_shared: int = Field(20, ge=2)
    """A value that more rows than this share joins none of them."""
    source: str = Field("", alias="from")
    """A crosswalk: a source whose rows pair keys, or with `by`, group them."""
    keys: Annotated[list[PropertyName], BeforeValidator(_flat, json_schema_input_type=str | list[str | list[str]])] = (
        Field(default_factory=list)
    )
    """The crosswalk's columns that hold keys. A key of several parts is a list of columns."""
    compute: dict[PropertyName, ExpressionText] = Field(default_factory=dict)
    """Column of the crosswalk: a DuckDB expression, as in an import."""
    where: ExpressionText | None = None
    """A condition over the crosswalk's columns. Rows that fail it join nothing."""
    types: dict[PropertyName, PropertyType] = Field(default_factory=dict)
    """The types of the crosswalk's other columns, for `compute` and `where`."""

    @property
    def label(self) -> str:
        """What a trace and a note call the rule."""
        source, by = self.source and f"from {self.source}", self.by and f"by {', '.join(self.by)}"
        return " ".join(part for part in (source, by) if part)


def _as_list(given: object) -> object:
    return [given] if isinstance(given, dict) else given


class IdentityOptions(Section):
    same: Annotated[list[Same], BeforeValidator(_as_list, json_schema_input_type=Same | list[Same])] = Field(
        default_factory=list
    )
    """Rules that make one node of several rows."""
    prefer: dict[PropertyName, Texts] = Field(default_factory=dict)
    """Property: the imports whose value a joined node takes first. By default, the last import that has a value."""

    @property
    def crosswalks(self) -> list[str]:
        return [rule.source for rule in self.same if rule.source]
