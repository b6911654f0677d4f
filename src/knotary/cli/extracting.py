"""The command that shows what the extraction rules find in files."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from knotary.cli.highlight import show_document
from knotary.cli.options import json_option
from knotary.cli.terminal import say, show_json
from knotary.errors import BadRequestError, UnavailableError
from knotary.settings import MODEL_FILE

_FORMATS = ["eml", "msg", "mbox", "text", "markdown", "html", "pdf", "docx", "pptx", "odt", "rtf", "ics"]
_DETAILS = ("name", "email", "role", "phone", "kind", "date")


def _model(patterns: Sequence[str]) -> str:
    """This folder's model if it extracts, unless patterns are being tried."""
    from knotary.model.load import parse_model, read_model_file
    from knotary.model.patterns import compile_pattern

    if not patterns and Path(MODEL_FILE).exists():
        content = read_model_file(Path.cwd())
        if parse_model(content).file.extraction:
            return content.decode("latin-1")
    for pattern in patterns:
        try:
            compile_pattern(pattern)
        except ValueError as error:
            raise BadRequestError(f"--pattern: {error}") from None
    rules = [{"name": f"pattern-{n}", "pattern": pattern, "makes": "Asset"} for n, pattern in enumerate(patterns, 1)]
    model = {"sources": {"files": "*"}, "extraction": {"documents": "files", "rules": rules}}
    return json.dumps(model, ensure_ascii=False).encode().decode("latin-1")


def _preview(request: dict[str, object]) -> Iterator[dict[str, Any]]:
    command = [sys.executable, "-P", "-m", "knotary_extraction.preview"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdin
        assert process.stdout
        try:
            with process.stdin:
                json.dump(request, process.stdin)
            yield from map(json.loads, process.stdout)
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise UnavailableError(f"The process that reads documents ended with status {process.returncode}.")


def _as_json(document: dict[str, Any]) -> Iterator[dict[str, object]]:
    for mention in document["mentions"]:
        text = document[mention["property"]][mention["start"] : mention["end"]]
        yield (
            {"file": document["file"], "entity": mention["entity"], "text": text}
            | {field: mention[field] for field in ("start", "end", "rule", "key", "property")}
            | {field: document[field] for field in ("document", "line")}
            | {field: mention[field] for field in _DETAILS if mention[field]}
        )


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@click.option("--pattern", "patterns", multiple=True, help="Try this pattern in place of the model's rules.")
@click.option("--format", "chosen", type=click.Choice(_FORMATS), help="By default, from each file's extension.")
@click.option("--encoding", default="utf-8", help="That of text files without a byte-order mark.")
@json_option
def extract(
    files: tuple[str, ...], patterns: tuple[str, ...], chosen: str | None, encoding: str, as_json: bool
) -> None:
    """Show what the rules find in files. Needs no project, and appends nothing.

    In a project folder, the model's rules apply too. Dictionaries, keywords and `identify` need the tables, so only a
    build applies them.

    \b
    knotary extract mail/recall.eml
    knotary extract contract.pdf --pattern 'INV-\\d{4,}' --json
    """
    import webencodings

    if not webencodings.lookup(encoding):
        raise BadRequestError(f"--encoding: unknown encoding {encoding!r}.")
    found, failed = list[dict[str, object]](), False
    for event in _preview({"model": _model(patterns), "files": files, "format": chosen, "encoding": encoding}):
        if "problem" in event:
            failed = True
            say(f"Error: {event['problem']}")
        elif as_json:
            found += _as_json(event)
        else:
            show_document(event, list(_as_json(event)))
    if as_json:
        show_json(found)
    sys.exit(int(failed))


COMMANDS = [extract]
