"""Input that exceeds a limit is rejected, even by a process with a 1 GiB address space."""

import os
import subprocess
import sys
import zlib

import pytest

from tests.cli.studies import STUDY, write_study

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
MEMORY_LIMITED_MAIN = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
from asktell_dmo.cli import main
main()
"""


def run_with_memory_limit(*arguments, stdin=b""):
    # Each BLAS thread reserves address space of its own.
    options = {"env": os.environ | {"OPENBLAS_NUM_THREADS": "1"}, "capture_output": True}
    process = subprocess.run(
        [sys.executable, "-c", MEMORY_LIMITED_MAIN, *arguments], input=stdin, **options
    )
    assert b"Traceback" not in process.stderr
    return (process.stdout + process.stderr).decode()


def make_state_file(text, array_bytes=0):
    sizes = len(text), array_bytes, zlib.crc32(text)
    return b"asktell-dmo state 1\n%d %d %d\n" % sizes + text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (make_state_file(b'{"$array": ["<f8", [1000000000], 0]}'), "damaged"),
        (make_state_file(b"{}", 8 * 10**9), "cut short"),
        (make_state_file(b"[" * 10**6), "damaged"),
    ],
    ids=["array", "header", "nesting"],
)
def test_a_small_state_file_cannot_cause_a_large_allocation(tmp_path, content, cause):
    (tmp_path / "plant.dmo").write_bytes(content)
    assert cause in run_with_memory_limit("front", tmp_path / "plant.dmo")


@pytest.mark.parametrize("name", ["study.toml", "changes.csv", "input.template"])
def test_a_huge_file_is_rejected_without_reading_all_of_it(tmp_path, name):
    study = write_study(tmp_path)
    os.truncate(tmp_path / name, 2**32)
    assert "at most 64 MiB" in run_with_memory_limit("run", study)


def test_a_huge_population_is_rejected(tmp_path):
    study = write_study(tmp_path, STUDY.replace("population = 10", "population = 1000000000"))
    assert "100,000" in run_with_memory_limit("run", study)


def test_serve_continues_after_oversized_and_deeply_nested_lines(tmp_path):
    lines = [b"x" * (2**26 + 1), b"[" * 10**6, b'{"call": "status"}']
    replies = run_with_memory_limit(
        "serve", write_study(tmp_path), stdin=b"\n".join(lines)
    ).splitlines()
    assert "at most 64 MiB" in replies[0]
    assert [reply.startswith('{"ok":true') for reply in replies] == [False, False, True]
