"""What the rules find in files, with no ledger.

`python -m knotary_extraction.preview` reads {"model", "files", "format", "encoding"} as JSON on standard input, and
writes one JSON line for each document, and for each thing that could not be read. The model's bytes travel as Latin-1.
"""

import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from knotary.errors import KnotaryError
from knotary.model.load import parse_model
from knotary_extraction.document import Document
from knotary_extraction.formats.files import Raw, documents_in
from knotary_extraction.linking.matcher import Matcher
from knotary_extraction.rules.organisations.defined_names import DEFINED_NAME
from knotary_extraction.workers.pool import read_all


def _say(**event: object) -> None:
    print(json.dumps(event, default=lambda moment: moment.strftime("%Y-%m-%dT%H:%M:%SZ")), flush=True)


def _documents(request: dict[str, Any]) -> Iterator[tuple[tuple[str, int, str], Raw]]:
    for name in request["files"]:
        try:
            with Path(name).open("rb") as opened:
                file = opened if opened.seekable() else io.BytesIO(opened.read())
                for raw in documents_in(name, file, request["format"], request["encoding"], None):
                    yield (name, raw.line, raw.member), raw
        except OSError as error:
            _say(problem=f"{name}: {error.strerror}.")


def _described(document: Document, matcher: Matcher) -> dict[str, object]:
    return {
        "document": document.id,
        "name": document.name,
        "text": document.text,
        "people": [(field, *mailbox) for field, mailbox in document.people],
        "mentions": [mention._asdict() for mention in matcher.mentions(document) if mention.rule != DEFINED_NAME],
    }


def main() -> None:
    request = json.load(sys.stdin)
    try:
        matcher = Matcher(parse_model(request["model"].encode("latin-1")))
        for (name, line, member), outcome in read_all(_documents(request)):
            for document in outcome.documents:
                if not document.unread:
                    _say(file=name, line=line, **_described(document, matcher))
            for problem in outcome.problems:
                _say(problem=f"{name}, line {line}: {f'its file {member}: ' if member else ''}{problem}.")
    except KnotaryError as error:
        _say(problem=str(error))


if __name__ == "__main__":
    main()
