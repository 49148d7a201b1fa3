"""The working directories of a `Program`: creation, archiving and pruning."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from asktell_dmo.io.atomic import retry_sharing_violations

STDOUT_NAME, STDERR_NAME = "stdout.txt", "stderr.txt"


def create_directory(parent: Path, candidate_id: int) -> Path:
    """Create and return an empty directory. One that an earlier attempt left is never reused."""
    directory = _find_unused_path(parent, str(candidate_id))
    directory.mkdir(parents=True)
    return directory


def archive_failure(directory: Path, archive: Path, reason: str) -> Path:
    """Write `reason` into `directory`, move it into `archive`, and return its new path."""
    with contextlib.suppress(OSError):
        (directory / "failure.txt").write_text(f"{reason}\n", encoding="utf-8", errors="replace")
    return _move_directory(directory, archive)


def archive_success(directory: Path, archive: Path, retained_count: int) -> None:
    """Move `directory` into `archive`, which retains the `retained_count` highest ids."""
    if not retained_count or _move_directory(directory, archive) == directory:
        shutil.rmtree(directory, ignore_errors=True)
        return
    with contextlib.suppress(OSError):
        entries = os.listdir(archive)  # noqa: PTH208  # Paths would be slower to construct.
        names = [name for name in entries if name.replace(".", "", 1).isdecimal()]
        for name in sorted(names, key=float)[:-retained_count]:
            if (archive / name / STDERR_NAME).exists():  # Otherwise it is not a working directory.
                shutil.rmtree(archive / name, ignore_errors=True)


def _move_directory(directory: Path, archive: Path) -> Path:
    """Return the new path, or the old one if the move fails, which does not affect the result."""
    try:
        archive.mkdir(exist_ok=True)
        target = _find_unused_path(archive, directory.name.partition(".")[0])
        return retry_sharing_violations(lambda: directory.rename(target))
    except OSError:
        return directory


def _find_unused_path(parent: Path, name: str) -> Path:
    names: Iterator[str] = itertools.chain([name], (f"{name}.{n}" for n in itertools.count(2)))
    return next(path for each in names if not (path := parent / each).exists())
