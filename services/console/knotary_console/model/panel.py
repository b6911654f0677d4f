"""One entity, beside the canvas."""

from functools import partial

from knotary.errors import NotFoundError
from knotary.model.modes import name_of_mode
from knotary.v1.build_pb2 import EntitySummary
from knotary.v1.model_pb2 import DescribeModelResponse, EntityDescription, RelationshipDescription
from knotary.v1.staging_pb2 import ListStagedRequest, ListStagedResponse
from knotary_console.api import Api
from knotary_console.region import Region
from knotary_console.widgets import box, button, dialog, figure, table, text, titled
from knotary_console.wording import NOT_BUILT, NOTHING, time_text, value_text

# By a relationship's name and its two entities. One that was never built has no entry.
EdgeCounts = dict[tuple[str, str, str], int]

_SAMPLE_ROWS = 5
_PAGE_ROWS = 25


async def show_entity(
    api: Api,
    entity: EntityDescription,
    totals: EntitySummary,
    model: DescribeModelResponse,
    edges: EdgeCounts,
) -> None:
    titled("h2", entity.name)
    if entity.link or entity.extracted:
        text("Its rows become edges, and no nodes." if entity.link else "Extraction finds it in documents.", "muted")
    with box("line"):
        figure(f"{totals.nodes:,}", "nodes")
        figure(f"{totals.staged:,}", "staged rows")
        figure(", ".join(entity.key) or "none", "key")
    try:
        staged = await api.call(api.staging.ListStaged, ListStagedRequest(entity=entity.name, page_size=_SAMPLE_ROWS))
    except NotFoundError:
        staged = ListStagedResponse()

    table(["Property", "Type"], ([one.name, one.type or NOTHING] for one in staged.properties or entity.properties))
    table(
        ["Import", "Source", "Mode"],
        (
            [one.id, f"{one.source} (pushed)" if one.pushed else one.source, name_of_mode(one.mode)]
            for one in entity.imports
        ),
    )
    routes = [
        [one.name, _other_end(entity.name, one), NOT_BUILT if count is None else count]
        for one in model.relationships
        if entity.name in (one.from_entity, one.to_entity, one.through)
        and ((count := edges.get((one.name, one.from_entity, one.to_entity))) or one.written)
    ]
    if routes:
        table(["Relationship", "With", "Edges"], routes)
    with box("line"):
        titled("h3", "Staged rows").classes("grow")
        if staged.rows:
            button("Browse all", partial(_browse, api, entity.name), kind="quiet")
    if staged.rows:
        _show_rows(staged)
    else:
        text("None. A build imports them.", "muted")


def _other_end(entity: str, one: RelationshipDescription) -> str:
    if entity == one.through:
        return f"{one.from_entity} to {one.to_entity}"
    return f"to {one.to_entity}" if entity == one.from_entity else f"from {one.from_entity}"


def _show_rows(staged: ListStagedResponse) -> None:
    rows = ([*map(value_text, row.values.values), time_text(row.import_time)] for row in staged.rows)
    with box("one-line"):
        table([*(one.name for one in staged.properties), "Import time"], rows)


def _browse(api: Api, entity: str) -> None:
    async def show_page(tokens: list[str]) -> None:
        request = ListStagedRequest(entity=entity, page_size=_PAGE_ROWS, page_token=tokens[-1])
        staged = await api.call(api.staging.ListStaged, request)
        _show_rows(staged)
        before, later = (len(tokens) - 1) * _PAGE_ROWS, staged.next_page_token
        with box("line"):
            text(f"Rows {before + 1:,} to {before + len(staged.rows):,} of {staged.total:,}", "muted grow")
            button("Previous", lambda: rows.show(partial(show_page, tokens[:-1]))).set_enabled(len(tokens) > 1)
            button("Next", lambda: rows.show(partial(show_page, [*tokens, later]))).set_enabled(bool(later))
            button("Close", browsing.close)

    with dialog(f"Staged rows of {entity}", "wide") as browsing:
        rows = Region()
        rows.show(partial(show_page, [""]))
