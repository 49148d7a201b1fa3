"""Kill each command and Python loop 100 times: python -m benchmarks.coupling_kills"""

import tempfile
from pathlib import Path

import numpy as np

from tests.cli.kills import kill_controller, kill_python_run, kill_run, kill_serve, kill_tell

if __name__ == "__main__":
    for kill in (kill_run, kill_serve, kill_tell, kill_python_run, kill_controller):
        with tempfile.TemporaryDirectory() as directory:
            hit_count = kill(Path(directory), 100, np.random.default_rng(1), "tracker")
        print(f"{kill.__name__}: no result lost after {hit_count} kills", flush=True)
