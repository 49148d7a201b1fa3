"""Open a state file for writing, without losing the results that it holds."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from asktell_dmo.kernel.state import State
from asktell_dmo.storage.journal import Journal, acquire_file_lock
from asktell_dmo.storage.recovery import (
    JournalContent,
    get_journal_path,
    parse_journal,
    read_journal_bytes,
    recover_state,
)
from asktell_dmo.storage.state_file import check_path, encode_state, write_state_file
from asktell_dmo.values.errors import StorageError

# Enough for a one-step command to finish. A second long-lived writer is a mistake.
LOCK_TIMEOUT = 3.0
# Beyond this many results the kernel may thin its archive, and drop a dominating point.
_MAX_EXACT_ARCHIVE_SIZE = 10_000


@contextlib.contextmanager
def _release_on_error(file_lock: Any) -> Iterator[Any]:
    try:
        yield file_lock
    except BaseException:
        file_lock.release()
        raise


def _create_journal(path: Path, file_lock: Any, state: State) -> Journal:
    get_journal_path(path).unlink(missing_ok=True)  # Left by a state file that was deleted.
    journal = Journal(path, file_lock, JournalContent(), state)
    journal.write_snapshot(state)
    return journal


def open_journal(
    path: Path, create_state: Callable[[], State] | None, lock_timeout: float
) -> tuple[Journal, State]:
    """Lock and recover a state file. If it is missing, create it from `create_state()`."""
    if not (path.is_file() if create_state is None else path.parent.is_dir()):
        raise StorageError(f"cannot open {path}: no such file or directory")
    path = path.resolve()
    with _release_on_error(acquire_file_lock(path, lock_timeout)) as file_lock:
        if create_state and not path.exists():
            state = create_state()
            return _create_journal(path, file_lock, state), state
        recovery = recover_state(path, None)
        state = recovery.apply_receipts()
        journal = Journal(path, file_lock, recovery.journal, state)
        if not recovery.is_compact:
            journal.write_snapshot(state)
        return journal, state


def open_checkpoint(checkpoint: object, state: State) -> Journal:
    """Lock a checkpoint and store `state` in it, provided that no result in it is lost."""
    path = check_path("checkpoint", checkpoint).resolve()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        cause = "it is not a regular file" if path.exists() else "its directory does not exist"
        raise StorageError(f"cannot save to {path}: {cause}")
    with _release_on_error(acquire_file_lock(path, LOCK_TIMEOUT)) as file_lock:
        if not (path.exists() and path.stat().st_size):
            return _create_journal(path, file_lock, state)
        try:
            recovery = recover_state(path, state.algorithm)
        except StorageError as error:
            raise StorageError(
                f"checkpoint: the existing file is not overwritten: {error}. To start again, "
                "delete it or pass another path"
            ) from error
        saved_state = recovery.apply_receipts()
        if conflict := find_lineage_conflict(saved_state, state):
            raise StorageError(
                f"checkpoint: {path} holds {saved_state.evaluations} evaluations that the state "
                f"does not follow from: {conflict}. To resume, pass state=dmo.load({str(path)!r}); "
                "to start again, delete the file or pass another path"
            )
        journal = Journal(path, file_lock, recovery.journal, saved_state)
        journal.write_snapshot(state)
        return journal


def find_lineage_conflict(saved: State, state: State) -> str | None:
    """Return why `state` cannot follow from `saved`, or None.

    A state does not record its ancestors, so this checks what every descendant satisfies.
    """
    if not saved.evaluations:
        return None
    for name in ("seed", "space", "population_size"):
        if getattr(state, name) != getattr(saved, name):
            return f"its {name} differs"
    if state.evaluations < saved.evaluations:
        return f"it has only {state.evaluations}"
    if state.environment < saved.environment or state.time < saved.time:
        return f"it is in an earlier environment, {state.environment}"
    if state.environment > saved.environment or state == saved:
        return None
    for name in ("time", "context", "lower", "upper"):
        if not np.array_equal(getattr(state, name), getattr(saved, name)):
            return f"its {name} differs in environment {state.environment}"
    return "its results differ" if _have_conflicting_results(saved, state) else None


def _have_conflicting_results(saved: State, state: State) -> bool:
    """Compare two states of one environment, of which `state` has at least as many results."""
    old, new = saved.population, state.population
    _, old_indices, new_indices = np.intersect1d(old.ids, new.ids, return_indices=True)
    if not np.array_equal(old.x[old_indices], new.x[new_indices]):
        return True
    if np.isin(state.pending.ids, old.ids).any():
        return True
    if state.space.noisy:  # Its outputs are estimates, which further results change.
        return False
    if not np.array_equal(old.f[old_indices], new.f[new_indices]):
        return True
    old_front, new_front = saved.front.f * state.space.signs, state.front.f * state.space.signs
    if state.evaluations > _MAX_EXACT_ARCHIVE_SIZE or not len(old_front):
        return False
    # No result of an environment dominates a point of its later fronts.
    return not len(new_front) or any(
        np.any(np.all(point <= new_front, axis=1) & np.any(point < new_front, axis=1))
        for point in old_front
    )


def overwrite_state(path: Path, state: State) -> None:
    """Write the state file, and discard the operations in its journal if it has one."""
    try:
        has_journal = bool(read_journal_bytes(path))
    except OSError as error:
        raise StorageError(f"cannot save to {path}: {error.strerror or error}") from error
    if not has_journal:
        write_state_file(path, encode_state(state))
        return
    try:
        file_lock = acquire_file_lock(path, 0)
    except StorageError:
        with contextlib.suppress(StorageError):
            if recover_state(path, state.algorithm).told_state == state:
                return  # The live writer has already stored this state.
        file_lock = acquire_file_lock(path, LOCK_TIMEOUT)
    with _release_on_error(file_lock):
        try:
            content = parse_journal(read_journal_bytes(path))
        except StorageError:
            content = JournalContent()
        journal = Journal(path, file_lock, content, None)
        journal.write_snapshot(state)
    journal.close(state)
