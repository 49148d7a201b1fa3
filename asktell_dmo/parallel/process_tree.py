"""Kill processes together with their descendants."""

import contextlib
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

import psutil

_MAX_SEARCH_ROUNDS = 20


def kill_process_tree(pid: int) -> None:
    """Kill process `pid` and its descendants, in whatever process group or session they are.

    A process that has exited or belongs to another user is skipped. The call does not wait, and
    reaps nothing. If `pid` is the calling process, it is killed last.
    """
    _kill_matching_trees(lambda process: process.pid == pid)


def kill_tagged_processes(
    variable: str, tags: Collection[str] | None, session_ids: Collection[int]
) -> None:
    """Kill the processes that inherited a tag or a session, and their descendants.

    An orphan is no longer a descendant of the process that started it, but it keeps the
    environment variables and the session that it inherited.

    Parameters
    ----------
    variable
        The name of the environment variable that holds the tag.
    tags
        The values of `variable` that select a process. None selects every value.
    session_ids
        The POSIX sessions whose members are selected.
    """

    def is_selected(process: psutil.Process) -> bool:
        if process.pid in (0, os.getpid()):  # getsid(0) would return the caller's session.
            return False
        if sys.platform != "win32" and os.getsid(process.pid) in session_ids:
            return True
        tag = process.environ().get(variable)
        return tag is not None and (tags is None or tag in tags)

    _kill_matching_trees(is_selected)


def find_unused_pids(pids: Iterable[int]) -> set[int]:
    """Return those of `pids` that identify no process.

    POSIX reuses the id of a reaped session leader only once its session is empty. So a session
    whose id belongs to a process again is unrelated to the earlier one.
    """
    return set(pids).difference(psutil.pids())


def _kill_matching_trees(is_root: Callable[[psutil.Process], bool]) -> None:
    """Suspend the trees until a search finds no new member, then kill them.

    A suspended process can neither start a child nor orphan one between the search and the kill.
    """
    members: dict[int, psutil.Process] = {}

    def is_member(process: psutil.Process) -> bool:
        return process.pid in members or is_root(process)

    try:
        for _ in range(_MAX_SEARCH_ROUNDS):
            discovered = _find_trees(is_member)
            new_members = {pid: each for pid, each in discovered.items() if pid not in members}
            if not new_members:
                break
            members |= new_members
            for pid, process in new_members.items():
                if pid != os.getpid():
                    with contextlib.suppress(psutil.Error, OSError):
                        process.suspend()
    finally:
        for pid in sorted(members, key=lambda pid: pid == os.getpid()):
            with contextlib.suppress(psutil.Error, OSError):
                members[pid].kill()


def _find_trees(is_root: Callable[[psutil.Process], bool]) -> dict[int, psutil.Process]:
    """Return the processes that satisfy `is_root` and their descendants, by process id."""
    processes, roots = [], []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            processes.append(process := psutil.Process(pid))
            if is_root(process):
                roots.append(process)
    if not roots:
        return {}
    children = defaultdict(list)
    for process in processes:
        with contextlib.suppress(psutil.Error, OSError):
            children[process.ppid()].append(process)
    members = {}
    while roots:
        parent = roots.pop()
        members[parent.pid] = parent
        for child in children.pop(parent.pid, ()):
            # Windows keeps the id of a dead parent, which a younger process may have reused.
            with contextlib.suppress(psutil.Error, OSError):
                if child.create_time() >= parent.create_time():
                    roots.append(child)
    return members
