"""Makes tables of the arrays of objects inside a table's rows, and says what other structure stays as text."""

from collections.abc import Iterator

from knotary.errors import BadInputError, listed
from knotary.formats.json_children import PARENT
from knotary.formats.layout import Wanted
from knotary.model.entities import Import
from knotary.tables.sql import value
from knotary.tables.workbench import Workbench
from knotary.types.parsing.column import matches
from knotary_staging.init.table import Table
from knotary_staging.init.words import noun_of
from knotary_staging.readers.tables import read_tables

_STRUCTURE = r'(?s)\[\s*[\[{"\d].*\]|\{\s*".*\}|\[\]|\{\}'
_OBJECTS = r"(?s)\[(\{.*\})?\]"


def find_arrays(bench: Workbench, table: Table) -> None:
    """Notes the columns that hold arrays of objects."""
    nests, unread = table.cells.layouts[0].format in ("json", "parquet"), []
    for column in (one for one in table.columns if table.own_type(one) == "text"):
        cell = value(column)
        if not bench.row(f"select 1 from {table.cells.table} where {cell}[1] in ('[', '{{')"):
            continue
        tests = f"bool_and({matches(cell, _OBJECTS)}), bool_or({matches(cell, _STRUCTURE)})"
        [(objects, structure)] = bench.rows(f"select {tests} from {table.cells.table}")
        if objects and nests:
            table.arrays.append(column)
        elif structure:
            unread.append(column)
    if unread:
        table.doubts.append(f"the structure in {listed(unread)} is not read, and stays JSON text.")


def child_tables(bench: Workbench, parent: Table) -> Iterator[Table]:
    """A table for each of a table's arrays. Its rows have their parent's key or, if there is none, all its values."""
    inherited = [PARENT + column for column in parent.key or parent.columns if column not in parent.arrays]
    files = [file for file in parent.cells.files.values() if file.path in parent.paths]
    for array in parent.arrays:
        each = f"{parent.each}.{array}" if parent.each else array
        try:
            cells, *_ = read_tables(bench, files, parent.source(), Import.model_construct(each=each), Wanted())
        except BadInputError as error:
            parent.doubts.append(f"the array {array} is not read, and stays JSON text. {error}")
            continue
        cells.names = [name for name in cells.names if not name.startswith(PARENT) or name in inherited]
        title = array if len(noun_of(array)) > 1 else " ".join([*parent.noun, array])
        child = Table(
            title, parent.options, cells, bench.count(cells.table), paths=parent.paths, parent=parent, each=each
        )
        if not parent.key:
            child.doubts.append(f"{parent.entity} has no key to join on, so each row has its parent's values instead.")
        yield child
