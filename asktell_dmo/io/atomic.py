"""Durable writes and atomic file replacement, on POSIX and Windows."""

import contextlib
import errno
import os
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

# Seconds before each retry, 2.55 in total. Virus scanners and indexers release a file sooner.
_RETRY_DELAYS = tuple(0.01 * 2**attempt for attempt in range(8))
# The file system does not implement the operation, which is no evidence of lost data.
_UNSUPPORTED_ERRNOS = frozenset({errno.EINVAL, errno.ENOTSUP, errno.ENOTTY, errno.ENOSYS})
# ERROR_ACCESS_DENIED (replacing an open file), ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION.
_SHARING_WINERRORS = frozenset({5, 32, 33})


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """Replace the content of `path` with `chunks`. A crash leaves the old or the new content."""
    path = Path(os.path.realpath(path))  # Replace the target of a symbolic link, not the link.
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "it is not a regular file")
    temporary_path = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        with temporary_path.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary_path)
            file.writelines(chunks)
            file.flush()
            sync_file(file.fileno())
        retry_sharing_violations(lambda: temporary_path.replace(path))
    except BaseException:
        with contextlib.suppress(OSError):  # The first error is the one to report.
            temporary_path.unlink()
        raise
    sync_directory(path.parent)


def sync_file(descriptor: int) -> None:
    """Flush a file descriptor to permanent storage. Flush Python's own buffer first."""
    if sys.platform == "darwin":
        import fcntl

        # On macOS, fsync(2) leaves the data in the drive's volatile cache.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in _UNSUPPORTED_ERRNOS:
                raise
        else:
            return
    os.fsync(descriptor)


def sync_directory(directory: Path) -> None:
    """Make the creation or renaming of a file in `directory` durable, where that is supported."""
    try:
        descriptor = os.open(directory, os.O_RDONLY)
    except PermissionError:  # Windows, or a directory without read permission.
        return
    try:
        sync_file(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED_ERRNOS | {errno.EBADF}:
            raise
    finally:
        os.close(descriptor)


def is_sharing_violation(error: BaseException) -> bool:
    """Return whether `error` may mean that another Windows process has the file open."""
    if not isinstance(error, OSError):
        return False
    if (winerror := getattr(error, "winerror", None)) is not None:
        return winerror in _SHARING_WINERRORS
    # open() uses the C runtime, which reports a sharing violation as EACCES without `winerror`.
    return sys.platform == "win32" and isinstance(error, PermissionError)


def retry_sharing_violations[T](operation: Callable[[], T]) -> T:
    """Return `operation()`, retrying for about 2.5 s while it raises a sharing violation."""
    for delay in _RETRY_DELAYS:
        try:
            return operation()
        except OSError as error:
            if not is_sharing_violation(error):
                raise
        time.sleep(delay)
    return operation()
