"""The directory of stored runs, from which a comparison resumes."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import attrs

from asktell_dmo.io.atomic import write_atomically
from asktell_dmo.storage.container import pack, unpack
from asktell_dmo.study.recording import EnvironmentRecord
from asktell_dmo.study.runs import RunResult
from asktell_dmo.values.errors import StorageError


@attrs.frozen(eq=False)
class CacheEntry:
    """A run's result. A user's problem also has `records`, which are verified before reuse."""

    result: RunResult
    records: Sequence[EnvironmentRecord] = ()


@attrs.frozen
class RunCache:
    """Stores one file per run.

    Keys include a digest of this package, so the files of another version are never opened and
    the format needs no migrations.
    """

    directory: Path

    def read_entry(self, key: str) -> CacheEntry | None:
        """Return the entry for `key`, or None if its file is missing or corrupt."""
        try:
            with self._get_path(key).open("rb") as file:
                tree = unpack(file)
            records = [EnvironmentRecord(**record) for record in tree["records"]]
            return CacheEntry(RunResult(**tree["result"]), records)
        except FileNotFoundError, StorageError, KeyError, TypeError:
            return None

    def write_entry(self, key: str, entry: CacheEntry) -> None:
        write_atomically(self._get_path(key), pack(attrs.asdict(entry)))

    def _get_path(self, key: str) -> Path:
        return self.directory / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.run"
