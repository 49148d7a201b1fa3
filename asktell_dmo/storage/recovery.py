"""Read a state file and replay its journal. It takes no lock, and works beside a live writer.

The journal of ``NAME`` is ``NAME.journal``, in JSON lines. The header holds the format version,
the SHA-256 of the state file that the journal continues, and the metadata. Each further line is
one record of `operations`. A last line without a newline was never acknowledged, and is ignored.
"""

import errno
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from asktell_dmo.io.atomic import retry_sharing_violations
from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.kernel.state import State
from asktell_dmo.storage import journal_v1
from asktell_dmo.storage.operations import (
    Ask,
    JsonObject,
    Receipt,
    Record,
    Snapshot,
    Tell,
    structure_record,
)
from asktell_dmo.storage.state_file import read_state_file
from asktell_dmo.values.errors import Error, StorageError

VERSION = 2
_PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def get_journal_path(path: Path) -> Path:
    path = Path(os.path.realpath(path))
    return path.with_name(f"{path.name}.journal")


@attrs.frozen
class JournalContent:
    """A parsed journal. `length` is the size in bytes of its complete lines."""

    version: int = VERSION
    state_digest: str | None = None
    metadata: JsonObject = attrs.Factory(dict)
    records: Sequence[Any] = ()
    length: int = 0


@attrs.frozen
class Recovery:
    """The result of `recover_state`.

    Attributes
    ----------
    told_state
        The state after every operation, without the `receipts` that the writer had not told yet.
    is_compact
        Whether the journal is an empty one of the current version that continues the state file.
    """

    told_state: State
    receipts: Sequence[Receipt] = ()
    journal: JournalContent = attrs.Factory(JournalContent)
    is_compact: bool = False

    def apply_receipts(self) -> State:
        """Return the state with every result that the writer had received."""
        state = self.told_state
        for receipt in self.receipts:
            if state.is_pending(receipt.ids).all():
                state = Tell(receipt.ids, receipt.values).apply_to(state)
        return state


def recover_state(path: Path, algorithm: Algorithm | None) -> Recovery:
    """Load the state file at `path`, and replay its journal if it has one."""
    try:
        while True:
            with retry_sharing_violations(lambda: path.open("rb")) as file:
                journal_bytes = read_journal_bytes(path)
                # A compaction in between would pair this state file with a later journal.
                if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    continue
                state = read_state_file(file, algorithm)
                if not journal_bytes:
                    return Recovery(state)
                file.seek(0)
                digest = hashlib.file_digest(file, "sha256").hexdigest()
                break
    except OSError as error:
        name = error.filename or path
        raise StorageError(f"cannot load {name}: {error.strerror or error}") from error
    try:
        journal = parse_journal(journal_bytes)
        replay = _replay_version_1 if journal.version == 1 else _replay_version_2
        return replay(state, digest, journal)
    except (Error, *_PARSE_ERRORS) as error:
        cause = error if isinstance(error, StorageError) else f"it is damaged ({error})"
        raise StorageError(f"cannot use {get_journal_path(path)}: {cause}") from error


def read_journal_bytes(path: Path) -> bytes:
    """Return the journal of the state file `path`, or no bytes if there is none."""
    journal_path = get_journal_path(path)
    try:
        return retry_sharing_violations(journal_path.read_bytes)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
            return b""
        raise


def parse_journal(data: bytes) -> JournalContent:
    """Parse a journal of any version. Raise `StorageError` if it is damaged or too new."""
    if not data:
        return JournalContent()
    length = data.rfind(b"\n") + 1
    try:
        header, *lines = map(json.loads, data[:length].splitlines())
        version = header["journal"]
        if version > VERSION:
            raise StorageError(f"it has version {version}, from a newer release")
        if version == 1:
            operations = [line for line in lines if line != journal_v1.COMPACTION_MARKER]
            metadata, records = journal_v1.read_metadata(header, operations), lines
        else:
            metadata, records = dict(header["metadata"]), list(map(structure_record, lines))
            for line in lines:
                metadata |= line.get("metadata", {})
        return JournalContent(version, header["state"], metadata, records, length)
    except _PARSE_ERRORS as error:
        raise StorageError(f"it is damaged ({error})") from error


def _replay_version_1(state: State, digest: str, journal: JournalContent) -> Recovery:
    records = [record for record in journal.records if record != journal_v1.COMPACTION_MARKER]
    if journal.state_digest == digest:
        state = journal_v1.replay_records(state, records) if records else state
    elif records and journal.records[-1] != journal_v1.COMPACTION_MARKER:
        raise _make_replaced_error(len(records))
    return Recovery(state, (), journal)


def _replay_version_2(state: State, digest: str, journal: JournalContent) -> Recovery:
    records: list[Record] = [Snapshot(journal.state_digest or ""), *journal.records]
    snapshots = {r.digest: index for index, r in enumerate(records) if isinstance(r, Snapshot)}
    if digest not in snapshots:
        if operation_count := len(records) - 1 - max(snapshots.values()):
            raise _make_replaced_error(operation_count)
        return Recovery(state, (), journal)
    receipts: dict[int, Receipt] = {}
    has_diverged = False
    for record in records[snapshots[digest] :]:
        match record:
            case Snapshot():
                pass
            case Receipt():
                receipts[record.ids[0]] = record
            case Ask():
                # After one mismatch, every later ask would be computed only to be discarded.
                repeated = None if has_diverged else record.repeat_on(state)
                has_diverged = repeated is None
                state = record.reissue_on(state) if repeated is None else repeated
            case _:
                state = record.apply_to(state)
                if isinstance(record, Tell) and record.ids:
                    receipts.pop(record.ids[0], None)
    return Recovery(state, list(receipts.values()), journal, is_compact=not journal.records)


def _make_replaced_error(operation_count: int) -> StorageError:
    return StorageError(
        f"it holds {operation_count} operations, but its state file has since been replaced; "
        "restore the old file, or delete the journal to drop them"
    )
