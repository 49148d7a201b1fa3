"""The writer of a state file's write-ahead log. `recovery` describes the format and reads it.

Compaction takes three durable writes: a `Snapshot` record with the digest of the new state file,
that file, and an empty journal. Whichever state file a crash leaves, the journal names it.
"""

import contextlib
import hashlib
import io
import json
import logging
import math
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asktell_dmo.io.atomic import retry_sharing_violations, sync_file, write_atomically
from asktell_dmo.kernel.state import State
from asktell_dmo.storage import journal_v1
from asktell_dmo.storage.log_writer import LogWriter
from asktell_dmo.storage.operations import JsonObject, Receipt, Record, Snapshot, unstructure_record
from asktell_dmo.storage.recovery import VERSION, JournalContent, get_journal_path
from asktell_dmo.storage.state_file import encode_state, write_state_file
from asktell_dmo.values.errors import StorageError

# Reaching any of these triggers a compaction, which bounds the duration of a replay.
MAX_OPERATIONS = 2_000
MAX_REPLAY_SECONDS = 2.0
MAX_BYTES = 64 * 2**20
_SILENT_WAIT_SECONDS = 3.0

_logger = logging.getLogger(__name__)
_ENCODER = json.JSONEncoder(separators=(",", ":"), default=lambda array: array.tolist())


def acquire_file_lock(path: Path, timeout: float) -> Any:
    """Lock ``NAME.lock`` for the one writer of the state file `path`, and return the lock."""
    from filelock import FileLock, Timeout

    lock = FileLock(get_journal_path(path).with_suffix(".lock"), thread_local=False)
    try:
        try:
            lock.acquire(min(timeout, _SILENT_WAIT_SECONDS), poll_interval=0.01)
        except Timeout:
            if timeout <= _SILENT_WAIT_SECONDS:
                raise
            print(f"asktell-dmo: waiting for another user of {path}", file=sys.stderr)
            lock.acquire(timeout - _SILENT_WAIT_SECONDS)
    except Timeout:
        raise StorageError(f"{path} is in use by another command, run or Controller") from None
    except OSError as error:
        raise StorageError(f"cannot save to {path}: {error.strerror or error}") from error
    return lock


def _encode_line(content: Any) -> bytes:
    return _ENCODER.encode(content).encode() + b"\n"


class Journal:
    """Appends to the journal of the state file `path`, whose lock it holds until `close`.

    Only `append_receipt` may be called from other threads.

    Attributes
    ----------
    metadata
        JSON values that are stored with the state, such as the progress of the `run` command.
    log
        The writer of the evaluation log, which gets every record.
    compaction_interval
        The seconds after which `compact_if_due` compacts even a short journal.
    """

    def __init__(
        self, path: Path, file_lock: Any, content: JournalContent, state: State | None
    ) -> None:
        self.path, self.metadata = path, dict(content.metadata)
        self.log = LogWriter(path, state, content.records)
        self.compaction_interval = math.inf
        self._journal_path, self._file_lock = get_journal_path(path), file_lock
        self._version, self._length = content.version, content.length
        self._file: io.FileIO | None = None
        self._write_lock = threading.RLock()
        self._receipt_lines: dict[int, bytes] = {}
        # Set while the files may describe another state than the caller's.
        self._needs_snapshot = False
        self._has_operations = self._is_closed = False
        self._reset_counters()

    def _reset_counters(self) -> None:
        self._operation_count, self._byte_count, self._replay_seconds = 0, 0, 0.0
        self._compaction_time = time.monotonic()

    def append(
        self,
        records: Sequence[Record],
        is_durable: bool = True,
        replay_seconds: float = 0.0,
        metadata: JsonObject | None = None,
    ) -> None:
        """Append `records`, the last one atomically with an update of the metadata.

        A record that is not durable survives a kill, and a power cut once a later one is durable.
        """
        contents = list(map(unstructure_record, records))
        if metadata:
            contents[-1]["metadata"] = metadata
        with self._write_lock:
            self._write(b"".join(map(_encode_line, contents)), is_durable)
            self.log.records += records
        self.metadata |= metadata or {}
        self._has_operations = True
        self._operation_count += len(records)
        self._replay_seconds += replay_seconds

    def append_receipt(self, receipt: Receipt) -> None:
        """Append results durably. They survive compaction until `discard_receipt`."""
        line = _encode_line(unstructure_record(receipt))
        with self._write_lock:
            self._write(line, is_durable=True)
            self._receipt_lines[int(receipt.ids[0])] = line
            self.log.records.append(receipt)

    def has_receipt(self, first_id: int) -> bool:
        return first_id in self._receipt_lines

    def discard_receipt(self, first_id: int) -> None:
        self._receipt_lines.pop(first_id, None)

    def _write(self, data: bytes, is_durable: bool) -> None:
        with self._write_lock:
            if self._is_closed:
                raise StorageError(f"cannot write {self._journal_path}: it has been closed")
            try:
                if self._file is None:
                    self._file = retry_sharing_violations(
                        lambda: io.FileIO(self._journal_path, "a")
                    )
                    self._file.truncate(self._length)  # Drops a partial line.
                written_count = 0
                while written_count < len(data):
                    written_count += self._file.write(data[written_count:])
                if is_durable:
                    sync_file(self._file.fileno())
                self._length += len(data)
                self._byte_count += len(data)
            except BaseException as error:
                if self._file is not None:
                    with contextlib.suppress(OSError):
                        self._file.truncate(self._length)
                self._close_file()
                if not isinstance(error, OSError):
                    raise
                raise self._make_write_error(error) from error

    def _make_write_error(self, error: OSError) -> StorageError:
        return StorageError(f"cannot write {self._journal_path}: {error.strerror or error}")

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with contextlib.suppress(OSError):
                file.close()

    def compact_if_due(self, state: State) -> None:
        """Compact the journal if it is long or old. `state` must include all its operations."""
        if self._needs_snapshot:
            self.write_snapshot(state)
        elif self._operation_count and (
            self._operation_count >= MAX_OPERATIONS
            or self._replay_seconds >= MAX_REPLAY_SECONDS
            or self._byte_count >= MAX_BYTES
            or time.monotonic() - self._compaction_time >= self.compaction_interval
        ):
            self._compact(state)

    def _compact(self, state: State) -> None:
        try:
            self.write_snapshot(state)
        except StorageError as error:
            # Either state file describes `state`, so the old journal stays valid.
            _logger.warning("%s; the results stay in %s", error, self._journal_path)
            self._needs_snapshot = False
            self._reset_counters()

    def write_snapshot(self, state: State) -> None:
        """Replace the state file with `state`, and start an empty journal."""
        content = encode_state(state)
        digest = hashlib.sha256(content).hexdigest()
        with self._write_lock:
            self._needs_snapshot = True
            receipts = list(self._receipt_lines.values())
            if self._length:
                is_old = self._version == 1
                marker = (
                    journal_v1.COMPACTION_MARKER if is_old else unstructure_record(Snapshot(digest))
                )
                self._write(b"".join([_encode_line(marker), *receipts]), is_durable=True)
                # Before the state file, since the journal's records are obsolete after that.
                self.log.flush_records(state)
            write_state_file(self.path, content)
            if not self._length:
                self.log.flush_records(state)
            header = {"journal": VERSION, "state": digest, "metadata": self.metadata}
            self._replace_journal(b"".join([_encode_line(header), *receipts]))
            self._needs_snapshot, self._has_operations = False, bool(receipts)
            self._reset_counters()

    def _replace_journal(self, data: bytes) -> None:
        self._close_file()  # Windows cannot replace an open file.
        try:
            try:
                self._journal_path.touch(
                    self.path.stat().st_mode & 0o666
                )  # As private as the state.
                write_atomically(self._journal_path, [data])
            finally:
                # An error can occur before or after the rename.
                if self._length:
                    self._length = self._journal_path.stat().st_size
        except OSError as error:
            raise self._make_write_error(error) from error
        self._version, self._length = VERSION, len(data)

    def close(self, state: State | None = None, has_changed: bool = False) -> None:
        """Compact the journal into `state`, if one is passed, and release the lock.

        `state` must include every receipt. `has_changed` means that it has further results.
        """
        try:
            self._receipt_lines.clear()
            if state is not None and (has_changed or self._has_operations or self._needs_snapshot):
                self._has_operations = True
                self._compact(state)
            self._close_file()
            if state is not None and not (self._has_operations or self.metadata):
                # The state file is complete, so it can be moved or copied alone.
                with contextlib.suppress(OSError):
                    self._journal_path.unlink()
        finally:
            self._is_closed = True
            self._file_lock.release()
