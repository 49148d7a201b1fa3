"""The writer of the evaluation log, a SQLite database beside the state file.

It copies the journal's records in one transaction before each compaction. No error of the log
reaches the caller, since the state does not depend on it.
"""

import itertools
import logging
from collections import deque
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asktell_dmo.kernel.state import State
from asktell_dmo.storage import log_tables
from asktell_dmo.storage.operations import LogEntry
from asktell_dmo.values.errors import StorageError

if TYPE_CHECKING:
    from sqlite3 import Connection

# While the database cannot be written, older records than these are dropped.
MAX_BUFFERED_RECORDS = 100_000
_BUSY_TIMEOUT = 0.05

_logger = logging.getLogger(__name__)


def read_identity(connection: Connection) -> tuple[str | None, int] | None:
    """Return the seed and evaluation count of the log's state, or None for an empty database."""
    application_id, version, table_count = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not (application_id or table_count):
        return None
    if application_id != log_tables.APPLICATION_ID:
        raise StorageError("it is a database of another program")
    if version > log_tables.VERSION:
        raise StorageError(f"it has version {version}, from a newer release")
    return connection.execute("SELECT seed, evaluations FROM identity").fetchone() or (None, 0)


class LogWriter:
    """Buffers journal records for the log of the state file `state_path`.

    Attributes
    ----------
    records
        The records that the database does not hold yet.
    current_entries
        The current layout and environment, which a newly created database needs again.
    retention
        If set, only the candidates with this many latest ids are kept, with their steps.
    """

    def __init__(self, state_path: Path, state: State | None, records: Any = ()) -> None:
        self.path, self._state_path = log_tables.get_log_path(state_path), state_path
        self.records: deque[Any] = deque(records, MAX_BUFFERED_RECORDS)
        self.current_entries: list[LogEntry] = []
        self.retention: int | None = None
        # None if the records belong to a state that is being replaced.
        self._seed = None if state is None else str(state.seed)
        self._evaluations = 0 if state is None else state.evaluations
        self._has_warned = False

    def flush_records(self, state: State) -> None:
        """Write the buffered records, which lead up to `state`."""
        import sqlite3

        try:
            try:
                self._write_records(state)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:  # Such as a lock or a full disk.
                    raise
                self._replace_database(state, error)
            except (sqlite3.DatabaseError, StorageError) as error:
                self._replace_database(state, error)
        except (sqlite3.Error, OSError, StorageError) as error:
            if not self._has_warned:
                _logger.warning("cannot write %s: %s; the state is unaffected", self.path, error)
            self._has_warned = True
        else:
            self.records.clear()
            self._evaluations, self._has_warned = state.evaluations, False

    def _replace_database(self, state: State, cause: Exception) -> None:
        names = (f"{self._state_path.name}.old{n}{log_tables.SUFFIX}" for n in itertools.count(1))
        backup = next(path for path in map(self.path.with_name, names) if not path.exists())
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").rename(f"{backup}{suffix}")
        _logger.warning("%s is moved to %s, and a new log begins: %s", self.path, backup, cause)
        self._write_records(state)

    def _write_records(self, state: State) -> None:
        import sqlite3

        try:
            rows = log_tables.collect_rows([*self.current_entries, *self.records])
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            self.records.clear()
            raise OSError(f"the journal's log entries are damaged ({error})") from error
        if not self.path.exists():
            self.path.touch(self._state_path.stat().st_mode & 0o666)  # As private as the state.
        with closing(
            sqlite3.connect(self.path, timeout=_BUSY_TIMEOUT, autocommit=True)
        ) as connection:
            if (identity := read_identity(connection)) is None:
                _create_tables(connection)
            elif self._seed and (
                identity[0] not in (None, self._seed) or identity[1] > self._evaluations
            ):
                raise StorageError("it belongs to another state")
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("BEGIN IMMEDIATE")
            for table, table_rows in rows.items():
                if table_rows:
                    marks = ", ".join("?" * len(log_tables.COLUMNS[table]))
                    statement = f"INSERT OR REPLACE INTO {table} VALUES ({marks})"
                    connection.executemany(statement, table_rows.values())
            if self._seed:
                statement = "INSERT OR REPLACE INTO identity VALUES (0, ?, ?)"
                connection.execute(statement, (self._seed, state.evaluations))
            if self.retention is not None:
                _delete_old_rows(connection, self.retention)
            connection.execute("COMMIT")


def _create_tables(connection: Connection) -> None:
    # In WAL mode, a reader never blocks the writer.
    statements = ["PRAGMA journal_mode = WAL", "BEGIN IMMEDIATE"]
    tables = log_tables.TABLES | {"identity": "id INTEGER, seed TEXT, evaluations INTEGER"}
    for table, columns in tables.items():
        statements.append(f"CREATE TABLE {table} ({columns.replace(',', ' PRIMARY KEY,', 1)})")
    statements += [
        f"PRAGMA application_id = {log_tables.APPLICATION_ID}",
        f"PRAGMA user_version = {log_tables.VERSION}",
        "COMMIT",
    ]
    for statement in statements:
        connection.execute(statement)


def _delete_old_rows(connection: Connection, retention: int) -> None:
    """Delete by primary key, in time proportional to the deleted rows. Freed pages are reused."""
    (last_id,) = connection.execute("SELECT max(id) FROM results").fetchone()
    if last_id is None or last_id < retention:
        return
    for table in ("candidates", "results"):
        connection.execute(f"DELETE FROM {table} WHERE id <= ?", (last_id - retention,))
    for table in ("environments", "steps"):
        connection.execute(
            f"DELETE FROM {table} WHERE environment < "
            "(SELECT environment FROM candidates ORDER BY id LIMIT 1)"
        )
