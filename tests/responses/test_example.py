import runpy
from pathlib import Path


def test_own_response_example_tracks_the_front(capsys):
    example = Path(__file__).parents[2] / "examples" / "own_response.py"
    runpy.run_path(str(example), run_name="__main__")
    errors = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert len(errors) == 8
    assert max(errors[4:]) < 0.03
