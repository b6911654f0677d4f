"""Makes sure that a CSV file's quoting is sound. Every line keeps its number."""

import re
from pathlib import Path

from knotary.model.sources import Source
from knotary_staging.readers.decoding import line_at, mapped
from knotary_staging.readers.files import File


def tidy_quotes(path: Path, start: int, delimiter: str, file: File, source: Source) -> None:
    """From the byte `start` on, blanks comments and drops spaces before quotes; then refuses broken quoting.

    Arrow's reader would take the rest of the file for the value of a quote that is never closed.
    """
    if not (source.comment or any(text.find(source.quote.encode(), start) >= 0 for text in mapped(path))):
        return
    mark, ends = re.escape(source.quote.encode()), re.escape(delimiter.encode()) + rb"\r\n"
    cell_start = rb"(?<![^%b])" % ends
    quoted = rb"%b(?:[^%b]++|%b%b)*+%b(?= *+(?:[%b]|\Z))" % (mark, mark, mark, mark, mark, ends) if mark else b"(?!)"
    padding = b"" if delimiter == " " else b" *+"
    comment = rb"(?<![^\r\n])%b[^\r\n]*+" % re.escape(source.comment.encode()) if source.comment else b"(?!)"

    tidied = None
    for text in mapped(path):
        if source.comment or (mark and padding and text.find(b" " + source.quote.encode(), start) >= 0):
            tidied = text[:start] + re.sub(
                rb"%b|%b%b(%b)" % (comment, cell_start, padding, quoted), rb"\1", text[start:]
            )
    if tidied is not None:
        path.write_bytes(tidied)
    for text in mapped(path):
        if mark and text.find(source.quote.encode(), start) >= 0:
            sound = re.compile(rb"(?:[^%b]++|%b%b|(?<=[^%b])%b)*+" % (mark, cell_start, quoted, ends, mark))
            if (match := sound.match(text, start)) and (end := match.end()) < len(text):
                raise file.error(
                    line_at(text, end),
                    f"a value opens with {source.quote} but does not close with it. Double each {source.quote} inside"
                    f""" a quoted value; if the file uses no quoting, set {file.option('quote: ""')}.""",
                )
