import subprocess
import sys

IMPORTS = "from asktell_dmo.study.cache_keys import compute_cache_key"
SCRIPT = """
import attrs, numpy as np, asktell_dmo as dmo
{unrelated_code}
GAIN = {gain}
@attrs.frozen
class ScaleResponse:
    names: frozenset = frozenset("abcdef")
    def __call__(self, history, rng):
        return dmo.Proposal(np.array([GAIN * x for x in history.past[-1].x]))
print(compute_cache_key(dmo.Algorithm(dmo.optimizers.NSGA2(), ScaleResponse())))
"""


def test_key_of_script_depends_only_on_the_code_that_it_uses():
    def compute_key(unrelated_code, gain):
        script = IMPORTS + SCRIPT.format(unrelated_code=unrelated_code, gain=gain)
        return subprocess.check_output([sys.executable, "-c", script])

    assert compute_key("", 1) == compute_key("\n\nunrelated = 3", 1) != compute_key("", 2)


def test_key_depends_on_transitively_imported_files(tmp_path):
    (tmp_path / "plant.py").write_text("from gains import GAIN\ndef f(x, k): return GAIN * x")

    def compute_key(gain):
        (tmp_path / "gains.py").write_text(f"GAIN = {gain}")
        script = f"{IMPORTS}; import plant; print(compute_cache_key(plant.f))"
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path)

    assert compute_key(1) == compute_key(1) != compute_key(2)
