"""Call SciPy's mixed-integer solver, HiGHS, with a work limit and without its console output."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import attrs

from asktell_dmo.values.records import Floats

# Counted in branch-and-bound nodes, since a time limit would make results depend on the machine.
MAX_NODES = 10_000
_INFEASIBLE_STATUS = 2
_SOLVER_LINE = re.compile(rb"Highs\w*::.*\n")
_STDOUT_LOCK = threading.Lock()


@attrs.define
class MilpSolver:
    """Solves a sequence of programs, which share a budget of nodes."""

    remaining_nodes: int
    relative_gap: float = 0.2

    def solve(self, cost: Floats, **problem: Any) -> Floats | None:
        """Return the best solution that `scipy.optimize.milp` finds within the budget, if any."""
        from scipy.optimize import milp

        node_limit = min(self.remaining_nodes, MAX_NODES)
        if node_limit <= 0:
            return None
        with _suppress_solver_output():
            options = {"mip_rel_gap": self.relative_gap, "node_limit": node_limit}
            result = milp(cost, **problem, options=options)
        is_infeasible = result.status == _INFEASIBLE_STATUS
        # SciPy reports no node count without a solution.
        is_exhausted = result.x is None and not is_infeasible
        self.remaining_nodes -= node_limit if is_exhausted else result.mip_node_count or 0
        return result.x


@contextmanager
def _suppress_solver_output() -> Iterator[None]:
    """Capture file descriptor 1: HiGHS prints debugging lines there that no option disables."""
    import ctypes
    import tempfile

    flush_c_streams = ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush
    with _STDOUT_LOCK:
        try:
            stdout_descriptor = os.dup(1)
        except OSError:  # A process without standard output, such as a daemon.
            yield
            return
        with os.fdopen(stdout_descriptor, "wb") as stdout, tempfile.TemporaryFile() as capture:
            flush_c_streams(None)
            os.dup2(capture.fileno(), 1)
            try:
                yield
            finally:
                flush_c_streams(None)
                os.dup2(stdout_descriptor, 1)
                if threading.active_count() > 1:  # Other threads' output must not be lost.
                    capture.seek(0)
                    stdout.write(_SOLVER_LINE.sub(b"", capture.read()))
