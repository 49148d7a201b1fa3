import signal
import subprocess
import sys

import pytest

from asktell_dmo.parallel.process_tree import kill_process_tree
from tests.coupling.subprocess_helpers import has_exited, linux_only, wait_until

PARENT = """
import os, subprocess, sys
from asktell_dmo.parallel.process_tree import kill_process_tree
print(subprocess.Popen(["sleep", "60"], start_new_session=True).pid, flush=True)
input()
kill_process_tree(os.getpid())
"""


@linux_only
@pytest.mark.parametrize("kills_itself", [False, True])
def test_child_in_another_session_is_killed_with_its_parent(kills_itself):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", PARENT], **streams) as parent:
        child_pid = int(parent.stdout.readline())
        if kills_itself:
            parent.stdin.write(b"\n")
        else:
            kill_process_tree(parent.pid)
        assert parent.wait(30) == -signal.SIGKILL
    wait_until(lambda: has_exited(child_pid))
