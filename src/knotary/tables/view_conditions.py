"""A view's `where`, as SQL. Whatever goes wrong with it, no row is shown that it may have been meant to hide."""

from collections.abc import Iterable
from dataclasses import dataclass

import duckdb

from knotary.model.expressions import parse_expression
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.model.yaml_tree import Mistake
from knotary.tables.workbench import Workbench
from knotary.v1.view_pb2 import EntityView


@dataclass(frozen=True)
class Conditions:
    bench: Workbench
    model: Model
    view: str
    # Whether a condition that cannot be applied hides every row, in place of stopping the build.
    lenient: bool

    def sql(self, entity: EntityView, rows: str, properties: Iterable[str]) -> str:
        """The condition that picks the shown ones among some rows, which have these properties."""
        if not entity.where:
            return "true"
        expression, known = parse_expression(entity.where), set(map(fold, properties))
        if missing := [name for name in expression.properties if fold(name) not in known]:
            problem = f"{entity.entity} has no property {missing[0]!r}."
        else:
            try:
                self.bench.count(f"{rows} where {expression.sql}")
            except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError) as error:
                problem = f"the condition cannot be applied to {entity.entity}: {str(error).splitlines()[0]}"
            else:
                return expression.sql
        if self.lenient or not self.bench.row(f"from {rows}"):
            return "false"
        raise self.model.tree.error([Mistake(("views", self.view, "entities", entity.entity, "where"), problem)])
