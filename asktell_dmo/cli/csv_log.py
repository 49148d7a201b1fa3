"""An append-only CSV file that survives a kill, a full disk, and being open in Excel."""

import contextlib
import errno
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from asktell_dmo.io.atomic import (
    is_sharing_violation,
    retry_sharing_violations,
    sync_file,
    write_atomically,
)
from asktell_dmo.io.csv_writer import encode_csv, format_csv
from asktell_dmo.values.errors import StorageError

type Key = tuple[bytes, ...]

_logger = logging.getLogger(__name__)


def is_lock_error(error: OSError) -> bool:
    """Return whether another program may hold the file, also on a Windows share under POSIX."""
    return is_sharing_violation(error) or error.errno in (errno.EACCES, errno.EBUSY)


class CsvLog:
    """A CSV file with one line for each key, which consists of the first `key_width` cells.

    While another program locks the file, lines go to ``NAME.pending``, and are merged later. Of
    two lines with one key, the later wins, so a merge that a kill interrupts can be repeated.
    """

    def __init__(self, path: Path, header: Sequence[str], key_width: int) -> None:
        self.path = path
        self._pending_path = path.with_name(f"{path.name}.pending")
        self._header_line = encode_csv(format_csv([header]))
        self._key_width = key_width
        self._needs_merge = False

    def restore(self, row_count: int, is_valid_key: Callable[[Key], bool]) -> None:
        """Create the file, or reduce it to the first `row_count` rows with a valid key."""
        self._needs_merge = True
        with self._handle_errors():
            lines = self.read_lines()
            if len(lines) > row_count:
                lines = [line for line in lines if is_valid_key(self._get_key(line))][:row_count]
            self._replace_lines(lines)

    def read_lines(self) -> list[bytes]:
        """Return the complete lines below the header, the pending ones included."""
        lines_by_key: dict[Key, bytes] = {}
        for line in _read_complete_lines(self.path)[1:] + _read_complete_lines(self._pending_path):
            key = self._get_key(line)
            lines_by_key.pop(key, None)
            lines_by_key[key] = line
        return list(lines_by_key.values())

    def _get_key(self, line: bytes) -> Key:
        return tuple(line.split(b",", self._key_width)[: self._key_width])

    def _replace_lines(self, lines: list[bytes]) -> None:
        header = _read_complete_lines(self.path)[:1] or [self._header_line]
        content = b"".join(header + lines)
        if not self.path.exists() or self.path.read_bytes() != content:
            write_atomically(self.path, [content])
        retry_sharing_violations(lambda: self._pending_path.unlink(missing_ok=True))
        self._needs_merge = False

    def append_rows(self, rows: Iterable[Iterable[Any]], is_durable: bool = False) -> None:
        """Append all of `rows`, or raise `StorageError` and append none."""
        data = format_csv(rows).encode(errors="replace")
        self.merge_pending_lines()
        if not self._needs_merge:
            with self._handle_errors():
                _append_bytes(self.path, data, is_durable)
                return
        with self._handle_errors(tolerates_locks=False):
            retry_sharing_violations(lambda: _append_bytes(self._pending_path, data, is_durable))

    def merge_pending_lines(self) -> None:
        """Move the pending lines into the file, unless it is still locked."""
        if self._needs_merge:
            with self._handle_errors():
                self.path.open("ab").close()  # Fails at once, whereas a replacement retries.
                self._replace_lines(self.read_lines())

    def close(self) -> None:
        """Merge the pending lines, waiting briefly for a lock, or report where they are."""
        if self._needs_merge:
            with self._handle_errors():
                retry_sharing_violations(lambda: self.path.open("ab")).close()
                self._replace_lines(self.read_lines())
        if self._needs_merge:
            _logger.warning(
                "%s is open in another program, so its last lines are in %s; "
                "close it and run again to merge them",
                self.path,
                self._pending_path.name,
            )

    @contextlib.contextmanager
    def _handle_errors(self, tolerates_locks: bool = True) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not (tolerates_locks and is_lock_error(error)):
                raise StorageError(f"cannot write {self.path}: {error.strerror}") from error
            self._needs_merge = True


def _read_complete_lines(path: Path) -> list[bytes]:
    try:
        with path.open("rb") as file:
            return [line for line in file if line.endswith(b"\n")]
    except FileNotFoundError:
        return []


def _append_bytes(path: Path, data: bytes, is_durable: bool) -> None:
    with path.open("ab", buffering=0) as file:
        length = file.tell()
        try:
            while data:
                data = data[file.write(data) :]
            if is_durable:
                sync_file(file.fileno())
        except OSError:
            file.truncate(length)  # A full disk can leave a partial line.
            raise
