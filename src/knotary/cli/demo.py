"""The demo: an example project, built and shown."""

import itertools
import shlex
import shutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from knotary.cli.deciding import record_decision
from knotary.cli.reading import run_query
from knotary.cli.running import port_option, serve_until_stopped, shared_services
from knotary.cli.session import Session
from knotary.cli.summary import show_totals
from knotary.cli.terminal import say, show, show_table
from knotary.errors import BadRequestError
from knotary.settings import DATA_FOLDER, FRONTS

if TYPE_CHECKING:
    from knotary.v1.build_pb2 import BuildSummary

_PACKAGE = Path(__file__).parent.parent
# The wheel carries the example inside the package; a checkout keeps it in examples/.
_EXAMPLE_FOLDERS = (_PACKAGE / "example", _PACKAGE.parent.parent / "examples" / "saltmarsh")


def build_example(session: Session, tour: Mapping[str, Any]) -> "BuildSummary":
    """Builds the example, makes its tour's decision, which needs nodes to name, and builds it again."""
    from knotary.cli.follow import run_build
    from knotary.v1.build_pb2 import BuildOrder

    run_build(session, BuildOrder())
    record_decision(session, "MERGE", **tour["merge"])
    return run_build(session, BuildOrder())


@click.command()
@click.argument("folder", required=False, type=click.Path(path_type=Path, file_okay=False))
@click.option("--no-serve", is_flag=True, help="Stop after the build.")
@port_option
def demo(folder: Path | None, no_serve: bool, port: int | None) -> None:
    """Copy the example project to a new folder, build it, show what it made, and serve it."""
    names = (Path(f"knotary-demo-{n}" if n > 1 else "knotary-demo") for n in itertools.count(1))
    folder = folder or next(name for name in names if not name.exists())
    if folder.exists() and any(folder.iterdir()):
        raise BadRequestError(f"{folder} is not empty. Name a new folder.")
    example = next(path for path in _EXAMPLE_FOLDERS if path.is_dir())
    shutil.copytree(example, folder, ignore=shutil.ignore_patterns(DATA_FOLDER), dirs_exist_ok=True)
    tour = tomllib.loads((folder / "tour.toml").read_text(encoding="utf-8"))
    say(f"{tour['introduction']}\nIts files are now in {folder}.\n")

    with shared_services(folder.resolve(), port, () if no_serve else FRONTS) as (stack, session):
        show_totals(build_example(session, tour))
        for stop in tour["questions"]:
            show(f"\n{stop['question']}", bold=True)
            show(stop["cypher"].rstrip() + "\n", dim=True)
            show_table(*run_query(session, stop["cypher"]))
        show(f"\nTry it yourself{'' if no_serve else ', in another terminal'}:", bold=True)
        show(f"  cd {shlex.quote(str(folder))}")
        for command in tour["next"]:
            show(f"  {command}")
        if not no_serve:
            show()
            serve_until_stopped(stack)


COMMANDS = [demo]
