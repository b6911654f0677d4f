"""Precision and recall of the rules for persons and organisations, by exact span, on a corpus in CoNLL format.

    python benchmarks/names.py wikigold.conll.txt [--half odd|even] [--mistakes]

Each document becomes a text file, with spaces between tokens and a sentence to a line, for `knotary extract`.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

ENTITIES = {"PER": "Person", "ORG": "Organisation"}


def labelled_documents(corpus):
    """Each document's text, and its spans as (entity, start, end)."""
    for document in corpus.read_text(encoding="utf-8").split("-DOCSTART-"):
        text, spans = "", set()
        for sentence in document.strip().split("\n\n"):
            tokens = [(fields[0], fields[-1]) for line in sentence.splitlines() if len(fields := line.split()) > 1]
            for label, group in itertools.groupby(tokens, key=lambda token: token[1][2:]):
                words = " ".join(word for word, _ in group)
                if label in ENTITIES:
                    spans.add((ENTITIES[label], len(text), len(text) + len(words)))
                text += words + " "
            text = text[:-1] + "\n" if tokens else text
        if text:
            yield text, spans


def compare(documents):
    """The spans that were labelled, and the rule of each that was found; both as (document, entity, start, end)."""
    with tempfile.TemporaryDirectory() as folder:
        for number, (text, _) in enumerate(documents):
            Path(folder, f"{number}.txt").write_text(text, encoding="utf-8")
        command = [Path(sys.executable).with_name("knotary"), "extract", "--json"]
        output = subprocess.check_output([*command, *(f"{n}.txt" for n in range(len(documents)))], cwd=folder)
    found = {(int(Path(m["file"]).stem), m["entity"], m["start"], m["end"]): m["rule"] for m in json.loads(output)}
    return {(number, *span) for number, (_, spans) in enumerate(documents) for span in spans}, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--half", choices=["odd", "even"], default="even", help="documents count from 1")
    parser.add_argument("--mistakes", action="store_true", help="list what was found wrongly, and what was missed")
    options = parser.parse_args()
    documents = list(labelled_documents(options.corpus))[options.half == "even" :: 2]
    labelled, found = compare(documents)
    for entity in ENTITIES.values():
        ours, theirs = ({span for span in spans if span[1] == entity} for spans in (found, labelled))
        right = len(ours & theirs)
        print(f"{entity}: precision {right / max(len(ours), 1):.3f}, recall {right / len(theirs):.3f} of {len(theirs)}")
        for span in sorted(ours ^ theirs) if options.mistakes else ():
            text, start, end = documents[span[0]][0].replace("\n", " "), *span[2:]
            before, after = text[max(0, start - 15) : start], text[end : end + 15]
            print(f"  {found.get(span, 'missed')}: {before}[{text[start:end]}]{after}")


if __name__ == "__main__":
    main()
