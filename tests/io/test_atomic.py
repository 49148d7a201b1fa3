import errno
import os
import stat
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from asktell_dmo.io.atomic import retry_sharing_violations, sync_file, write_atomically

posix_only = pytest.mark.skipif(os.name != "posix", reason="opens a directory")


def make_sharing_violation():
    error = PermissionError(errno.EACCES, "the file is being used by another process")
    error.winerror = 32
    return error


def fail_directory_fsync(monkeypatch, error_number):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(error_number, os.strerror(error_number))

    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(os, "fsync", fsync)


@pytest.fixture
def delays(monkeypatch):
    recorded = []
    monkeypatch.setattr(time, "sleep", recorded.append)
    return recorded


@posix_only
@pytest.mark.parametrize("error_number", [errno.EINVAL, errno.ENOTSUP])
def test_unsupported_directory_fsync_is_ignored(tmp_path, monkeypatch, error_number):
    fail_directory_fsync(monkeypatch, error_number)
    write_atomically(tmp_path / "state", [b"new"])
    assert (tmp_path / "state").read_bytes() == b"new"


@posix_only
def test_io_error_in_directory_fsync_is_raised(tmp_path, monkeypatch):
    fail_directory_fsync(monkeypatch, errno.EIO)
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        write_atomically(tmp_path / "state", [b"new"])


@pytest.mark.parametrize(
    ("error_number", "expected_calls"),
    [(None, [51]), (errno.ENOTSUP, [51, "fsync"]), (errno.EIO, [51, "error"])],
)
def test_macos_uses_full_fsync(monkeypatch, error_number, expected_calls):
    calls = []

    def fcntl(descriptor, command):
        calls.append(command)
        if error_number:
            raise OSError(error_number, "failed")

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC=51))
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    try:
        sync_file(3)
    except OSError:
        calls.append("error")
    assert calls == expected_calls


def test_replacement_is_retried_after_sharing_violations(tmp_path, monkeypatch, delays):
    replace = Path.replace

    def replace_on_third_attempt(source, target):
        if len(delays) < 2:
            raise make_sharing_violation()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_on_third_attempt)
    write_atomically(tmp_path / "state", [b"new"])
    assert (tmp_path / "state").read_bytes() == b"new"


def test_permanent_sharing_violation_keeps_the_old_file(tmp_path, monkeypatch, delays):
    def replace(*_):
        raise make_sharing_violation()

    (tmp_path / "state").write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(PermissionError):
        write_atomically(tmp_path / "state", [b"new"])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
    assert 2 < sum(delays) < 3


@pytest.mark.parametrize(("platform", "is_retried"), [("linux", False), ("win32", True)])
def test_plain_permission_error_is_retried_only_on_windows(
    monkeypatch, delays, platform, is_retried
):
    def open_file():
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(PermissionError):
        retry_sharing_violations(open_file)
    assert bool(delays) == is_retried
