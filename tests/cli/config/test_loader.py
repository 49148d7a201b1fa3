import pytest

from asktell_dmo.cli.config.loader import read_study
from asktell_dmo.values.errors import ArgumentError
from tests.cli.studies import STUDY, write_study


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed = 1", 'seed = "1"', "seed: expected an integer, got '1'"),
        ("seed = 1", "seed = true", "seed: expected an integer, got True"),
        ("seed = 1", 'detector = "sentinel"', "did you mean 'sentinels'"),
        ("[0, 2]", "[0, 1, 2]", "variables.flow: expected [lower, upper]"),
        ("[0, 2]", "2", "variables.flow: expected a list or a table"),
        ("[0, 2]", "[0, inf]", "variables.flow[1]: expected a finite number"),
        ("lower = 1, ", "", "variables.pumps.lower is missing"),
        ("lower = 1", "lowr = 1", "key in variables.pumps: expected one of lower, upper, integer"),
        ("max = 80", "max = 80, tolerance = 1", "tolerance requires equals"),
        ("max = 80", "max = 80, min = 90", "expected min < max"),
        ("[context]", "[[linear]]\nterms = {flo = 1}\nmax = 1\n[context]", "linear[0].terms"),
        ("[simulator]", '[simulator]\nfiles = "a.txt"', "simulator.files: expected a list"),
        ('"changes.csv"', "\u201cchanges.csv\u201d", "straight quotation marks"),
        ('"changes.csv"', r'"C:\Users\changes.csv"', "Windows path"),
        ("load = 10", "load = 10,5", "decimal point"),
        ("load = 10", "CO₂ = 10", "in quotes"),
    ],
)
def test_an_error_names_the_key_or_the_remedy(tmp_path, old, new, message):
    with pytest.raises(ArgumentError) as error:
        read_study(write_study(tmp_path, STUDY.replace(old, new)))
    assert message in str(error.value)


def test_format_and_patterns_reach_the_simulator_and_its_digest(tmp_path):
    digests = set()
    for settings in ["", 'format = "json"', "format = 'json'\npatterns = {cost = 'J=(.+)'}"]:
        text = STUDY.replace("[simulator]", f"[simulator]\n{settings}")
        study = read_study(write_study(tmp_path, text))
        simulator = study.build_simulator(tmp_path / "work")
        digests.add(study.compute_simulator_digest(simulator))
    assert (simulator.format, simulator.patterns) == ("json", {"cost": "J=(.+)"})
    assert len(digests) == 3
