"""Reads a source's rows afresh, without staging them."""

from collections.abc import Sequence
from functools import partial

from knotary.formats.file import File
from knotary.pipeline.steps import Step
from knotary.v1.record_pb2 import RecordKind
from knotary_staging.importing.recipe import Recipe
from knotary_staging.importing.typed_rows import Rows, typed_rows
from knotary_staging.readers.tables import read_tables


def read_rows(step: Step, recipe: Recipe, records: Sequence[int], required: Sequence[str]) -> list[Rows]:
    """The rows of some records, each of which must have the required properties. Bad rows are set aside in them."""
    files = (
        File(
            entry.envelope.index,
            entry.envelope.path,
            recipe.rules.source,
            partial(step.records.pieces, entry),
            entry.envelope.kind == RecordKind.RECORD_KIND_ROWS,
            entry.envelope.size,
        )
        for entry in step.records.entries(records)
    )
    tables = read_tables(step.bench, files, recipe.source, recipe.rules, recipe.wanted(required, tolerant=True))
    return [typed_rows(step.bench, cells, recipe) for cells in tables]
