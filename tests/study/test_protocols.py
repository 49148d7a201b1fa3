import pytest

from asktell_dmo.study import PROTOCOLS


@pytest.mark.parametrize(
    ("protocol", "problem", "expected"),
    [
        ("default", "DF3", (1, 100, 5000, 1000, 1, 30)),
        ("default", "FDA4", (3, 150, 1500, 1500, 0, 19)),
        ("default", "FDA2:2004", (3, 100, 1000, 1000, 0, 19)),
        ("default", "DCMOP2", (1, 100, 5000, 1500, 1, 20)),
        ("default", "DCF2", (1, 100, 6000, 1000, 1, 30)),
        ("default", "generated:bent", (1, 50, 1500, 500, 1, 24)),
        ("scarce", "generated:bent", (1, 20, 500, 100, 1, 24)),
        ("crtl", "CRTL", (42, 100, 1000, 1000, 0, 19)),
        ("guo-wei", "DCMOP", (8, 100, 5000, 1500, 1, 20)),
        ("cec2018", "df", (14, 100, 5000, 1000, 0, 30)),
    ],
)
def test_protocol_budgets(protocol, problem, expected):
    cases = PROTOCOLS[protocol].build_cases(problem)
    case = cases[0]
    budget = case.population, case.first_budget, case.budget
    assert (len(cases), *budget, case.first_scored, case.last) == expected
