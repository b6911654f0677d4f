"""Which files a source's path names, and whether the model may read them."""

import glob
import os
from functools import cache
from pathlib import Path

from knotary.errors import BadInputError, suggest
from knotary.model.model import Model
from knotary.model.yaml_tree import Mistake
from knotary.settings import Settings


def matching_files(settings: Settings, model: Model, source: str) -> dict[str, Path]:
    """The files that a source names, by path from the project folder, in the order of those paths' bytes."""
    pattern = model.file.sources[source].path

    def refusal(message: str) -> Exception:
        return model.tree.error([Mistake(("sources", source, "path"), message)])

    roots, data = settings.roots, _real(settings.data)

    def check_reach(path: Path, name: str) -> None:
        if not any(_is_within(path, root) for root in roots):
            raise refusal(f"{name} is outside the project folder. The operator can allow a folder in KNOTARY_ROOTS.")

    # First, so that a model can neither walk nor probe what it may not read.
    fixed_parts = [part for part in Path(pattern).parts if part == glob.escape(part) or _exists(settings, pattern)]
    check_reach(_real(settings.project.joinpath(*fixed_parts)), pattern)
    if unlisted := _unlisted_folder(settings, pattern):
        raise BadInputError(f"{unlisted}, so files of the source {source} may be missing.")
    files = {}

    # Many files share a folder, and resolving a path takes longer than reading a small file.
    @cache
    def located(folder: str) -> tuple[Path, str]:
        """Where a folder really is, and what its files' names start with."""
        relative = os.path.relpath(settings.project / folder, settings.project)
        return _real(settings.project / folder), "" if relative == "." else f"{relative}/"

    for name in _names(settings, pattern):
        folder, last = os.path.split(name)
        real_folder, start = located(folder)
        path = real_folder / last
        path = _real(path) if last == ".." or os.path.islink(path) else path  # noqa: PTH114 Path's raises if it is barred.
        check_reach(path, name)
        if path.is_file() and not _is_within(path, data):
            files[os.fsencode(start + last).decode(errors="backslashreplace")] = path
    if not files:
        raise refusal(f"no file matches {pattern!r}.{_advice(settings, pattern)}")
    return dict(sorted(files.items(), key=lambda item: item[0].encode()))


def is_maildir(folder: Path) -> bool:
    return all(os.path.isdir(folder / part) for part in ("cur", "new"))  # noqa: PTH112 Path's raises if it is barred.


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_within(path: Path, folder: Path) -> bool:
    """As `is_relative_to`, which is many times slower."""
    return path.parts[: len(folder.parts)] == folder.parts


def _exists(settings: Settings, pattern: str) -> bool:
    return os.path.lexists(settings.project / pattern)


def _names(settings: Settings, pattern: str) -> list[str]:
    if is_maildir(settings.project / pattern):
        # A Maildir and its subfolders. What lies in tmp/ is still being written.
        folders = [
            f"{glob.escape(pattern)}/{folder}{part}/*" for folder in ("", "*/", ".*/") for part in ("cur", "new")
        ]
        return [name for folder in folders for name in glob.glob(folder, root_dir=settings.project)]  # noqa: PTH207
    if _exists(settings, pattern):
        return [pattern]
    names = glob.glob(pattern, root_dir=settings.project, recursive=True)  # noqa: PTH207 Path.glob takes hidden files.
    return [name for name in names if not Path(name).name.startswith("~$")]  # Office's lock files.


def _unlisted_folder(settings: Settings, pattern: str) -> str | None:
    """Says which folder on a pattern's way cannot be listed or entered, if any. A glob would take it for empty."""
    maildir = is_maildir(settings.project / pattern)
    if _exists(settings, pattern) and not maildir:
        return None
    parts = Path(f"{glob.escape(pattern)}/**/*" if maildir else pattern).parts
    for depth, part in enumerate(parts):
        above = Path(*parts[: depth + (part == "**")])
        for folder in glob.glob(f"{above}/", root_dir=settings.project, recursive=True):  # noqa: PTH207
            path = settings.project / folder
            needed = os.X_OK if part == glob.escape(part) else os.R_OK | os.X_OK
            if not (os.access(path, needed) or _real(path).is_relative_to(_real(settings.data))):
                return f"The folder {folder} cannot be listed: permission denied"
    return None


def _advice(settings: Settings, pattern: str) -> str:
    path = settings.project / pattern
    if path.is_dir():
        return f" It is a folder: write {pattern.rstrip('/') + '/*'!r}."
    if path.parent.is_dir() and not _real(path).is_relative_to(_real(settings.data)):
        return suggest(path.name, sorted(one.name for one in path.parent.glob("[!.]*") if one.is_file()))
    return ""
