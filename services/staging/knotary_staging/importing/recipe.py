"""How one import turns files into rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from knotary.formats.layout import Wanted
from knotary.model.entities import Entity, Import
from knotary.model.names import fold
from knotary.model.sources import Source
from knotary_staging.readers.tables import Cells


@dataclass(frozen=True)
class Recipe:
    entity: Entity
    source: Source
    rules: Import
    # The types that the entity's properties have so far, by folded name. Each table that is read adds to them.
    types: dict[str, str] = field(default_factory=dict)
    # To remove a row, its key is enough.
    keys_only: bool = False
    # By folded name: the options that the source leaves open, as its files have settled them for that column.
    settled: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # As `ImportState.names_in_keys`.
    names_in_keys: Mapping[str, str] = field(default_factory=dict)

    def source_of(self, name: str) -> Source:
        return self.source.model_copy(update=self.settled.get(fold(name)))

    def wanted(self, required: Sequence[str], expected: Sequence[str] = (), *, tolerant: bool = False) -> Wanted:
        rules = self.rules
        return Wanted(
            rules.columns_behind(required),
            [rules.column_names(name)[0] for name in expected],
            tolerant or bool(rules.where) or rules.max_rejects != "0",
        )

    def needs(self, name: str) -> bool:
        """Whether a property read from a column matters."""
        if not (self.keys_only and self.entity.key):
            return True
        return fold(name) in map(fold, self.rules.inputs_of([*self.entity.key, *self.rules.filtered_by]))

    def column_type(self, name: str, cells: Cells) -> str:
        own = cells.types.get(fold(name))
        if fold(name) in map(fold, self.rules.compute):
            return self.declared(name) or own or "text"
        kind = self.result_type(name, own or "text")
        if kind == "text" and own not in (None, "text") and not self.declared(name):
            raise cells.first_file.error(
                None,
                f"the column {name} is {own} here, but the property is text from what was read before."
                " Give it one type under the entity's `types`.",
            )
        return kind

    def result_type(self, name: str, own: str) -> str:
        """The type of a property that a source or an expression gives.

        A property has one type, so rows that come later are read as the earlier ones were.
        """
        return self.declared(name) or self.types.setdefault(fold(name), own)

    def declared(self, name: str) -> str | None:
        return self.entity.type_of(name) if fold(name) in map(fold, self.entity.types) else None
