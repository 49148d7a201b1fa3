"""Save and load states."""

import os

from asktell_dmo.algorithms import resolve_algorithm
from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.kernel.state import State
from asktell_dmo.storage.checkpoint import overwrite_state
from asktell_dmo.storage.recovery import recover_state
from asktell_dmo.storage.state_file import check_path
from asktell_dmo.values.validation import make_argument_error

__all__ = ["load", "save"]


def save(state: State, path: str | os.PathLike[str]) -> None:
    """Write a state to disk, atomically and durably: a crash leaves the old state or the new one.

    Parameters
    ----------
    state : State
    path : path
        The file to create or replace. The operations in its journal, if any, are discarded.

    Raises
    ------
    StorageError
        If the file cannot be written, or a command, `run` or a `Controller` is writing another
        state to it. The previous content is then unchanged.
    """
    if not isinstance(state, State):
        raise make_argument_error("state", "a State", state)
    overwrite_state(check_path("path", path), state)


def load(path: str | os.PathLike[str], algorithm: str | Algorithm | None = None) -> State:
    """Read a saved state or a checkpoint. No code in the file is run, and no file is changed.

    If the file has a journal, the state includes every result in it, also while it is written.

    Parameters
    ----------
    path : path
    algorithm : str or Algorithm, optional
        The algorithm that was saved. It is required only if it has a component of your own.

    Returns
    -------
    State

    Raises
    ------
    StorageError
        If the file is missing, empty, damaged, of another kind, or from a newer release, or if
        its journal is damaged or belongs to another file.
    """
    source = check_path("path", path)
    resolved_algorithm = None if algorithm is None else resolve_algorithm(algorithm)
    return recover_state(source, resolved_algorithm).apply_receipts()
