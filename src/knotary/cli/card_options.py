"""The options of `build` and `plan`, which fill in a card for each entity."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from knotary.cli.options import Command
from knotary.errors import BadModelError, BadRequestError

if TYPE_CHECKING:
    from knotary.v1.build_pb2 import BuildOrder

_MODES = click.Choice(["insert", "update", "preserving-merge", "merge", "delete"])
_OPTIONS = [
    click.argument("entities", nargs=-1, metavar="[ENTITY]..."),
    click.option("--mode", type=_MODES, metavar="MODE", help=f"Run the imports as one of {', '.join(_MODES.choices)}."),
    click.option("--import", "imports", multiple=True, metavar="ID", help="Run these imports, in this order."),
    click.option("--no-import", is_flag=True, help="Run no import."),
    click.option("--clear-staging", is_flag=True, help="Empty the staged rows first. No node is removed."),
    click.option("--distinct", is_flag=True, help="Count equal rows as one."),
    click.option(
        "--scope", type=click.Choice(["all", "none", "incoming", "outgoing"]), help="The relationships to make anew."
    ),
    click.option("--relationship", "relationships", multiple=True, metavar="NAME", help="Make only these anew."),
    click.option("--clear-graph", is_flag=True, help="Remove the nodes and their edges first."),
    click.option("--no-process", is_flag=True, help="Stage only, and leave the graph alone."),
    click.option("--since", metavar="TIME", help="Process only the rows that changed after this time."),
    click.option("--related", is_flag=True, help="Add the entities that are one relationship away."),
    click.option(
        "--cards",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Read the cards from a YAML or JSON file.",
    ),
    click.option("--force", is_flag=True, help="Allow the removal of over half of an entity."),
]
_CARD_FLAGS = (
    "mode",
    "imports",
    "no_import",
    "clear_staging",
    "distinct",
    "scope",
    "relationships",
    "clear_graph",
    "no_process",
    "since",
)


def with_order(command: Command) -> Command:
    """Gives a command the `order` that its options amount to."""

    @functools.wraps(command)
    def ordering(
        *target: Any, entities: tuple[str, ...], related: bool, cards: Path | None, force: bool, **rest: Any
    ) -> None:
        flags = {name: given for name in _CARD_FLAGS if (given := rest.pop(name))}
        if cards and (flags or entities):
            raise BadRequestError("--cards takes the place of entities and of their options.")
        order = _from_file(cards) if cards else _from_flags(entities, flags)
        order.related, order.force = related, force
        command(*target, order=order, **rest)

    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS), ordering)


def _from_flags(entities: tuple[str, ...], flags: dict[str, Any]) -> "BuildOrder":
    from knotary.model.workflows import WrittenCard, parse_time
    from knotary.v1.build_pb2 import BuildOrder

    if "no_import" in flags and "imports" in flags:
        raise BadRequestError("--no-import and --import exclude each other.")
    if "scope" in flags and "relationships" in flags:
        raise BadRequestError("--scope and --relationship exclude each other.")
    try:
        parse_time(flags.get("since", "2000-01-01"))
    except ValueError as error:
        raise BadRequestError(f"--since: {error}") from None
    imports = [] if flags.pop("no_import", False) else flags.pop("imports", None)
    process = not flags.pop("no_process", False)

    def card(entity: str) -> Any:
        return WrittenCard.model_construct(entity=entity, imports=imports, process=process, **flags).as_card()

    return BuildOrder(cards=map(card, dict.fromkeys(entities))) if entities else BuildOrder(every=card(""))


def _from_file(path: Path) -> "BuildOrder":
    from pydantic import TypeAdapter, ValidationError

    from knotary.model.load import mistake_from
    from knotary.model.workflows import WrittenCard
    from knotary.model.yaml_tree import YamlTree
    from knotary.v1.build_pb2 import BuildOrder

    tree = YamlTree(path.read_bytes(), str(path))
    if not tree.value:
        raise BadModelError(f"{path} has no cards.")
    try:
        return BuildOrder(cards=[card.as_card() for card in TypeAdapter(list[WrittenCard]).validate_python(tree.value)])
    except ValidationError as invalid:
        raise tree.error(map(mistake_from, invalid.errors())) from None
