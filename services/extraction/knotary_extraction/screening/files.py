"""Screens one file of documents, however it is packed."""

import hashlib
import io
import itertools
import re
import shutil
import zipfile
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath

from knotary.formats.mail_start import SCREENED_MESSAGE
from knotary.formats.unpacking import PackingError, compression_of, pieces_inside
from knotary.screening.hashes import ForgottenDocuments
from knotary.screening.packing import add_member, pack
from knotary.screening.screened import Screened
from knotary.v1.record_pb2 import Forgotten
from knotary.v1.screen_pb2 import ScreenRequest
from knotary_extraction.document import Outcome, UnreadableError
from knotary_extraction.formats.archives import MAX_DEPTH, Allowance, member_pieces, open_zip
from knotary_extraction.formats.charsets import without_wide_characters
from knotary_extraction.formats.files import Raw, documents_in
from knotary_extraction.screening.verdicts import Verdicts
from knotary_extraction.workers.pool import Pool


class FileScreen:
    """Reads the documents as a build does. Only if some must go is the file unpacked again, and written anew."""

    def __init__(
        self, pool: Pool, forgotten: Forgotten, file: ScreenRequest, folder: Path, check_cancelled: Callable[[], None]
    ) -> None:
        self._pool, self._forgotten, self._file, self._folder = pool, forgotten, file, folder
        self._check_cancelled, self._numbers = check_cancelled, itertools.count()
        self._result = Screened(folder / "left")
        # What is left of each document that changes, by the hash of its bytes.
        self._left: dict[bytes, bytes] = {}

    def apply(self, content: Path) -> Screened | None:
        strict = self._file.arriving and bool(self._forgotten.persons)
        verdicts = Verdicts(ForgottenDocuments(self._forgotten), strict, self._read, self._result)
        with content.open("rb") as file:
            raws = ((raw, raw) for raw in self._documents(self._file.path, file))
            with closing(self._pool.read_all(raws, self._check_cancelled)) as outcomes:
                for raw, outcome in outcomes:
                    if (left := verdicts.left_of(raw, outcome)) is not None:
                        self._left[_hash_of(raw)] = left
        if not self._left:
            return None
        self._allowance = Allowance(content.stat().st_size)
        # If what must go cannot be found again, nothing may stay.
        rewritten = self._rewritten(PurePosixPath(self._file.path).name, content, depth=0) or self._saved([])
        rewritten.replace(self._result.path)
        return self._result

    def _documents(self, name: str, file: io.BufferedReader) -> Iterable[Raw]:
        return documents_in(name, file, self._file.format or None, self._file.encoding, self._folder)

    def _read(self, raw: Raw) -> Outcome:
        [(_, outcome)] = self._pool.read_all([(None, raw)], self._check_cancelled)
        return outcome

    def _rewritten(self, name: str, content: Path, depth: int) -> Path | None:
        """What is left of a file, or None if that is all of it."""
        self._check_cancelled()
        if compression_of(name) and depth < MAX_DEPTH:
            with suppress(PackingError):  # Then it is one document, which could not be read.
                return (self._zip if compression_of(name) == "zip" else self._packed)(name, content, depth)
        with content.open("rb") as file:
            found = [(raw.line, raw.format, self._left.get(_hash_of(raw))) for raw in self._documents(name, file)]
        if all(left is None for *_, left in found):
            return None
        if found[0][1] == "mbox" and any(left != b"" for *_, left in found):
            return self._mailbox(content, [(line, left) for line, _, left in found])
        return self._saved([found[0][2] or b""] if len(found) == 1 else [])

    def _packed(self, name: str, content: Path, depth: int) -> Path | None:
        with content.open("rb") as file:
            plain = self._saved(self._allowance.counted(pieces_inside(name, file)))
        left = self._rewritten(PurePosixPath(name).stem, plain, depth + 1)
        if left and left.stat().st_size:
            pack(left, name, "", plain)
            return plain
        return left

    def _zip(self, name: str, content: Path, depth: int) -> Path | None:
        packed, changed = self._saved([]), False
        with content.open("rb") as file, zipfile.ZipFile(packed, "w") as out:
            archive, members = open_zip(name, file, self._allowance)
            for member in members:
                try:
                    plain = self._saved(member_pieces(archive, member))
                except (PackingError, UnreadableError):
                    # What cannot be unpacked cannot be copied either. An arriving one has been counted.
                    self._result.screening.unread += not self._file.arriving
                    changed = True
                    continue
                left = self._rewritten(PurePosixPath(member.filename.replace("\\", "/")).name, plain, depth + 1)
                changed = changed or bool(left)
                if not left or left.stat().st_size:
                    with (left or plain).open("rb") as kept:
                        add_member(out, member.filename, kept)
                plain.unlink(missing_ok=True)
            is_empty = not out.filelist
        return (self._saved([]) if is_empty else packed) if changed else None

    def _mailbox(self, content: Path, messages: list[tuple[int, bytes | None]]) -> Path:
        """A mailbox in which a message that goes leaves a mark and blank lines. Each is given with its first line."""
        with content.open("rb") as file:
            start = file.read(4)
        is_wide = without_wide_characters(start) != start
        codec = ("utf-16-be" if start[0] in (0, 0xFE) else "utf-16-le") if is_wide else "latin-1"
        left, copied = self._saved([]), 0
        with (
            content.open(encoding=codec, errors="replace", newline="") as lines,
            left.open("w", encoding=codec, newline="") as out,
        ):
            for (line, message), (next_line, _) in itertools.pairwise([*messages, (0, None)]):
                if message is None:
                    continue
                # The line before a message is its separator, which names its sender.
                first = max(line - 2, 0)
                out.writelines(itertools.islice(lines, first - copied))
                old = list(itertools.islice(lines, next_line - 2 - first if next_line else None))
                copied = first + len(old)
                if message:
                    text = message.decode("utf-8-sig" if is_wide else codec)
                    new = [*old[: line - 1 - first], *io.StringIO(re.sub(r"(?m)^(>*From )", r">\1", text), newline="")]
                else:
                    new = [f"{one}\n" for one in SCREENED_MESSAGE.decode().splitlines()][-len(old) :]
                out.writelines([*new, *["\r\n"] * (len(old) - len(new))])
            shutil.copyfileobj(lines, out)
        return left

    def _saved(self, pieces: Iterable[bytes]) -> Path:
        with (path := self._folder / str(next(self._numbers))).open("wb") as out:
            out.writelines(pieces)
        return path


def _hash_of(raw: Raw) -> bytes:
    return hashlib.sha256(raw.content).digest()
