"""Distinguish a failure of the machine or the job from a failure of one candidate."""

import errno
import os
import shutil
import tempfile
from pathlib import Path

_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT)
_RESOURCE_ERRNOS = frozenset(
    {
        *_DISK_FULL_ERRNOS,
        errno.EMFILE,
        errno.ENFILE,
        errno.ENOMEM,
        errno.EAGAIN,  # From fork(), at the process limit.
        errno.EROFS,
        errno.EIO,
        errno.ESTALE,
    }
)
# ERROR_NO_SYSTEM_RESOURCES, ERROR_COMMITMENT_LIMIT, ERROR_DISK_QUOTA_EXCEEDED,
# ERROR_HANDLE_DISK_FULL. Python maps none of them to a specific errno.
_RESOURCE_WINERRORS = frozenset({1450, 1455, 1295, 39})
_TERMINATION_SIGNALS = {1: "SIGHUP", 2: "SIGINT", 15: "SIGTERM"}
_STATUS_CONTROL_C_EXIT = 0xC000013A
# Larger than the data that a file system can store inline, in its metadata.
_PROBE_BYTES = 2**13
_LOW_SPACE_BYTES = 2**20


def is_resource_error(error: BaseException) -> bool:
    """Return whether `error` reports a lack of disk, memory, file descriptors or processes."""
    return isinstance(error, OSError) and (
        error.errno in _RESOURCE_ERRNOS or getattr(error, "winerror", None) in _RESOURCE_WINERRORS
    )


def get_termination_signal(exit_status: int) -> str | None:
    """Return the name of the termination request that `exit_status` reports, if any.

    This library sends only SIGKILL, so such a request came from a user or a job scheduler.

    >>> [get_termination_signal(status) for status in (-15, 129, -9, 2)]
    ['SIGTERM', 'SIGHUP', None, None]
    """
    if exit_status == _STATUS_CONTROL_C_EXIT:
        return "Ctrl-C"
    # A shell reports a child that was killed by signal n as status 128 + n.
    return _TERMINATION_SIGNALS.get(-exit_status if exit_status < 0 else exit_status - 128)


def mentions_full_disk(message: str) -> bool:
    """Return whether a program's error message quotes ENOSPC or EDQUOT."""
    return any(os.strerror(number) in message for number in _DISK_FULL_ERRNOS)


def find_disk_outage(directory: Path, is_output_suspect: bool) -> str | None:
    """Return the reason why `directory` cannot store more data, or None if it can.

    Free space does not reflect quotas, so a suspect output is always checked by a trial write.
    """
    try:
        free_bytes = shutil.disk_usage(directory).free
        if is_output_suspect and not free_bytes and shutil.disk_usage(directory).total:
            return os.strerror(errno.ENOSPC)
        if is_output_suspect or free_bytes < _LOW_SPACE_BYTES:
            with tempfile.TemporaryFile(dir=directory) as file:
                file.write(os.urandom(_PROBE_BYTES))  # Random data cannot be compressed.
    except OSError as error:
        if is_resource_error(error):
            return error.strerror or str(error)
    return None
