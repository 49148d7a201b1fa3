import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asktell_dmo.coupling import SimulatorError
from asktell_dmo.coupling.external.output_parser import FORMATS, parse_outputs

NAMES = ["mass", "lift", "stress"]
EXPECTED = [12.5, -7, 0.25]
PAIRS = "mass = 12.5\nlift = -7\nstress = 0.25\n"
EARLIER_PAIRS = "mass = 80\nlift = 9\nstress = 3\n"
JSON = '{"mass": 12.5, "lift": -7, "stress": 0.25}\n'
EARLIER_JSON = '{"mass": 80, "lift": 9, "stress": 3}\n'
CSV = "t,mass,lift,stress\n1,80,9,3\n"
COLUMNS = "t mass lift stress\n1 80 9 3\n"

VALID_OUTPUTS = [
    # Numbers
    "12.5 -7 .25",
    " 1.25D+01\n -7\n 2.5d-01\n",
    "solver 2.1, ready\n12.5, -7, .25\n",
    "Simulation finished normally\n12.5 -7 0.25\n",
    "computing mass, lift and stress\n12.5 -7 0.25\n",
    "80 9 3\n12.5 -7 0.25\n",
    "[12.5, -7, 0.25]",
    "[\n  12.5,\n  -7,\n  0.25\n]\n",
    "(12.5, -7, 0.25)",
    "[1] 12.50 -7.00 0.25\n",
    # Pairs
    EARLIER_PAIRS + PAIRS,
    EARLIER_PAIRS + "MASS: 12.5 kg\r\nLift -7\r\nprestress = 4\r\nstress 0.25\r\nlift pump off",
    "mass=12.5,lift=-7,stress=0.25",
    "mass;12.5\nlift;-7\nstress;0.25",
    "name,value,unit\nmass,12.5,kg\nlift,-7,N\nstress,0.25,MPa\n",
    "mass = 12.5 kg lift = -7 kN stress = 0.25 bar",
    "iter 1 mass=80 lift=9 stress=3\riter 2 residual=1e-7 mass=12.5 lift=-7 stress=0.25\n",
    "iter 1 mass = 80\niter 2 mass = 70\nlift = -7\nmass = 12.5\nstress = 0.25\n",
    "lift = -7\nstress = 0.25\nmass = 80\nmass = 12.5\n",
    "start: mass=80 lift=9 stress=3\nmass (kg) = 12.5\nlift [N] = -7\nstress (MPa): 0.25\n",
    EARLIER_PAIRS + "Final mass = 12.5\nThe lift is -7.\nFinal stress ....... 0.25\n",
    EARLIER_PAIRS + "| mass | 12.5 |\n| lift | -7 |\n| stress | 0.25 |\n",
    EARLIER_PAIRS + "mass =\n\n   12.5000\n\nlift =\n\n   -7\n\nstress =\n\n    0.2500\n",
    EARLIER_PAIRS + "\x1b[1mmass\x1b[0m = 12.5\nlift = \N{MINUS SIGN}7\nstress = 0.25 +/- 0.01\n",
    "2030-01-01 10:00:00 INFO mass=12.5 status=fine lift=-7 stress=0.25\n",
    "yield stress = 9\n" + PAIRS + "mass_flow = 3\nmass flow = 3\nlift/mass = 2\nwing.lift = 1\n",
    "Residuals:\n  mass = 1e-7\n  lift = 1e-7\n  stress = 1e-7\n" + PAIRS,
    "results:\n  mass: 12.5\n  lift: -7\n  stress: 0.25\n",
    PAIRS + "wrote mass, lift, stress to out1.csv\n3 warnings\n",
    PAIRS + "mass balance converged in 5 iterations\n",
    "{'mass': np.float64(12.5), 'lift': -7, 'stress': 0.25}",
    "mass = 12.5\nlift = -7\nstress = 0.25\nL\u0130FT = 2",
    # JSON
    EARLIER_JSON + JSON,
    "iter 1 mass=80 lift=9 stress=3\nRESULT: " + JSON + "done\n",
    '{\n "mass": 12.5,\n "lift":\n  -7,\n "stress": "0.25"\n}',
    '{"mass": 12.5, "lift": -7, "stress": 0.25, "residuals": {"mass": 1e-8}}',
    '{"mass": 12.5, "lift": -7, "stress": 0.25, "note": "mass = 3 }", "history": [{"lift": 1}]}',
    '{"outputs": {"mass": 12.5, "lift": -7, "stress": 0.25}, "limits": {"stress": 1}}',
    '{"objectives": {"mass": 12.5, "lift": -7}, "constraints": {"stress": 0.25}}',
    '{"mass": [12.5], "lift": {"value": -7, "unit": "N"}, "stress": 0.25}',
    '{"mass": 1.25D+01, "lift": -7, "stress": .25,}',
    "{'mass': 12.5, 'lift': -7, 'stress': 0.25, 'residuals': {'mass': 1e-8}}",
    '{"mass": 12.5}\n{"lift": -7}\n{"stress": 0.25}\n{"status": "done"}\n',
    "[" + EARLIER_JSON + "," + JSON + "]",
    # Tables
    CSV + "2,12.5,-7,0.25\n\n",
    CSV + "2,12.5,-7,0.25,\nElapsed time: 3 s\n",
    COLUMNS + "2 12.5 -7 0.25\nElapsed time: 3.2 s\n2 steps completed\n",
    COLUMNS + "WARNING: step size reduced\n2 12.5 -7 0.25\n",
    COLUMNS + COLUMNS + "2 12.5 -7 0.25\n",
    COLUMNS + "2 12.5 -7 0.25\n\nnode x y z\n1 5 5 5\n",
    "stress [MPa],mass [kg],lift (N)\n0.25,12.5,-7\n",
    "# stress [MPa] mass[kg] lift (N)\n0.25 12.5 -7\n",
    "stress mass lift\n[MPa] [kg] [N]\n------ ---- ----\n0.25 12.5 -7\n",
    "stress;mass;lift\nMPa;kg;N\n0.25;12.5;-7\n",
    ",mass,lift,stress\n0,12.5,-7,0.25\n",
    "   mass  lift  stress\n0  80.0     9    3.00\n1  12.5    -7    0.25\n",
    '"case","note","mass","lift","stress"\n"a","x, y",12.5,-7,0.25\n',
    "note\tmass\tlift\tstress\n\t12.5\t-7\t0.25\n",
    "yield stress,mass,lift,stress\n9,12.5,-7,0.25\n",
    "| mass | lift | stress |\n|---|---|---|\n| 12.5 | -7 | 0.25 |\n",
    'VARIABLES = "stress" "mass" "lift"\nZONE I=1\n0.25 12.5 -7\n',
    "case mass lift stress\nfirst 80 9 3\nsecond 12.5 -7 0.25\n",
    COLUMNS + "2 12.5 -7 0.25\n" + PAIRS,
    "# stress mass lift\n0.25,12.5,-7\n",
    "# stress,mass,lift\n0.25 12.5 -7\n",
    "case mass lift stress status\na 80 9 3 -\nb 12.5 -7 0.25 ok\n",
    "mass,lift,stress\n12.5,-7,0.25\n\nx,y,z\n5,5,5\n",
    "┃ mass ┃ lift ┃ stress ┃\n┡━━━╇━━━╇━━━┩\n│ 12.5 │ -7 │ 0.25 │\n└───┴───┴───┘\n",
    # Dakota
    " 2.5e-01 stress\n 1.25e+01 mass\n -7.0e+00 lift\n[ 1 2 3 ]\n",
]

INVALID_OUTPUTS = [
    ("", "empty output"),
    ("1 2", "no number for mass, lift, stress"),
    ("1.0.0 2 3", "no number"),
    ("12,5 -7", "no number"),
    ("12.5,,-7,0.25", "no number"),
    ("80 9 3\n12.5 -7\n", "no number"),
    ("1.0e+03 *\n\n 0.0125 -0.007 0.00025\n", "scale factor"),
    ("t,mass,lift\n2,12.5,-7\n", "header"),
    ("time weight force\n2 12.5 -7\n", "header"),
    ("time weight force\n-----------\n2 12.5 -7\n", "header"),
    ("stress_MPa,mass_kg,lift_N\n0.25,12.5,-7\n", "header"),
    ("stress, lift and mass:\n0.25 -7 12.5\n", "header"),
    ("mass = 1\n3 4 5", "no number for lift, stress"),
    (EARLIER_PAIRS + "12.5 -7 0.25\n", "disagree"),
    ("mass=12,5 lift=2 stress=1", "decimal point"),
    ("mass=1 lift=2x stress=1", "one number for lift"),
    (EARLIER_PAIRS + "mass = N/A\n", "one number for mass"),
    (EARLIER_PAIRS + "mass failed\n", "one number for mass"),
    (EARLIER_PAIRS + "mass =\n", "one number for mass"),
    (EARLIER_PAIRS + "mass = 12.5\n", "incomplete"),
    ("it 1 mass=80 lift=9 stress=3\nfinal lift=-7 stress=0.25", "incomplete"),
    ("mass = 1 250.5\nlift = 1\nstress = 1", "one number for mass"),
    ("mass = 1.25 x 10^3\nlift = 1\nstress = 1", "one number for mass"),
    ("mass = [80, 12.5]\nlift = 1\nstress = 1", "one number for mass"),
    ("mass =\n 80\n 12.5\nlift = 1\nstress = 1", "one number for mass"),
    ("mass =\n\n 1.0e+03 *\n\n 0.0125\nlift = 1\nstress = 1", "one number for mass"),
    ("name initial final\nmass 80 12.5\nlift 9 -7\nstress 3 0.25\n", "one number for mass"),
    ("mass = 12.5\nlift = -7\nyield stress = 9\n", "another quantity"),
    ("initial: mass=80 lift=9 stress=3\n", "another quantity"),
    (PAIRS + "yield stress = 9\n", "stress is ambiguous"),
    (PAIRS + "stress (wing) = 9\n", "stress is ambiguous"),
    (PAIRS + "stress: 12 iterations\n", "stress is ambiguous"),
    (PAIRS + "residuals: mass=1e-7 lift=1e-7 stress=1e-7\n", "mass is ambiguous"),
    (PAIRS + "[tolerances]\nmass=1e-7\nlift=1e-7\nstress=1e-7\n", "mass is ambiguous"),
    (PAIRS + "wing:\n  mass: 2\n  lift: 3\n  stress: 4\n", "mass is ambiguous"),
    ("lift = -7\nstress = 0.25\nmass (kg) = 12.5\nmass (%) = 40\n", "mass is ambiguous"),
    (EARLIER_PAIRS + "<mass>12.5</mass><lift>-7</lift><stress>0.25</stress>", "unknown layout"),
    (EARLIER_JSON + '{"mass": 12.5, "lift": -7, "stress": 0.2', "truncated JSON"),
    (EARLIER_JSON + '{"mass": 12.5, "lift": -7}', "incomplete"),
    ('{"mass": 12.5, "lift": -7, "residuals": {"stress": 1e-8}}', "another quantity"),
    ('{"mass": 12.5, "lift": -7, "stress": true}', "one number for stress"),
    ('{"mass": 12.5, "lift": -7, "stress": [3, 0.25]}', "one number for stress"),
    ('{"mass": 12.5, "lift": -7, "a": {"stress": 1}, "b": {"stress": 2}}', "stress"),
    ("t,mass,lift,stress\n2,12.5,-7,\n", "one number for stress"),
    (CSV + "2,,,\n", "one number for mass"),
    (CSV + "2,NA,NA,NA\n", "one number for mass"),
    (CSV + "2,12.5", "expected 4 cells"),
    (CSV + "ERR,ERR,ERR,ERR\n", "one number for mass"),
    (EARLIER_JSON + '{"ma', "truncated JSON"),
    (EARLIER_JSON + '{"error": "diverged"}', "diverged"),
    (EARLIER_PAIRS + "final_mass=12.5 final_lift=-7 final_stress=0.25", "unknown layout"),
    (CSV + "2", "expected 4 cells"),
    (CSV + "mean,80,9,3\n", "statistic"),
    (CSV + "t,mass,lift,stress\n", "no row"),
    (CSV + "t,mass,lift\n2,12.5,-7\n", "cannot tell"),
    (COLUMNS + "2 diverged\n", "expected 4 cells"),
    (COLUMNS + "2 1.25E+01-7.00E+00 2.50E-01\n", "expected 4 cells"),
    (COLUMNS + "node x y z\n2 5 5 5\n", "cannot tell"),
    (COLUMNS + "Residuals\n" + COLUMNS, "its title"),
    (COLUMNS + PAIRS, "disagree"),
    ("mass;lift;stress\n12,5;-7;0,25\n", "decimal point"),
    ("mass,lift,stress,mass\n1,2,3,4\n", "2 columns are named mass"),
    ("80 mass\n9 lift\n3 stress\n12.5 mass\n", "incomplete"),
    (PAIRS.encode("utf-16-le").decode(), "UTF-16"),
]


@pytest.mark.parametrize("text", VALID_OUTPUTS)
def test_valid_output_is_parsed(text):
    assert parse_outputs(text, NAMES) == EXPECTED


@pytest.mark.parametrize(("text", "message"), INVALID_OUTPUTS)
def test_invalid_or_ambiguous_output_raises_with_the_cause(text, message):
    with pytest.raises(SimulatorError, match=message):
        parse_outputs(text, NAMES)


@pytest.mark.parametrize(
    "text",
    [
        "heat = 9\r\nTotal Cost: 1000 EUR\r\npreheat = 4\r\nheat 0.5\r\nheat exchanger off",
        "heat=0.5,total cost=1000",
        '{"heat": 0.5, "total cost": 1000, "n": 3}',
        "t heat total cost\n1 0.5 1000\n",
        "1000 total cost\n0.5 heat\n",
    ],
)
def test_name_may_contain_spaces(text):
    assert parse_outputs(text, ["total cost", "heat"]) == [1000, 0.5]


def test_exact_case_has_priority():
    assert parse_outputs("t,T,p\n1,300,2\n", ["T", "p"]) == [300, 2]
    assert parse_outputs("t = 1\nT = 300\np = 2\n", ["T", "p"]) == [300, 2]


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("pairs", COLUMNS + PAIRS + "yield stress = 9\n"),
        ("table", COLUMNS + "2 12.5 -7 0.25\n" + EARLIER_PAIRS),
        ("json", JSON + EARLIER_PAIRS),
        ("numbers", "a b c\n12.5 -7 0.25\n"),
        ("dakota", "12.5 obj_fn_1\n-7 obj_fn_2\n0.25\n[ 1 2 ]\n"),
        ("dakota", "0.25 stress 12.5 mass -7 lift"),
    ],
)
def test_explicit_format_resolves_an_ambiguity(format, text):
    with pytest.raises(SimulatorError):
        parse_outputs(text, NAMES)
    assert parse_outputs(text, NAMES, format=format) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [("FAIL\n", "reported 'FAIL'"), ("1 a\n2 b\n", "expected 3 values"), ("1 lift\n2\n3", "mass")],
)
def test_invalid_dakota_results_raise(text, message):
    with pytest.raises(SimulatorError, match=message):
        parse_outputs(text, NAMES, format="dakota")


def test_pattern_uses_its_last_match_and_leaves_other_outputs_to_the_format():
    text = "<s>3</s>\r\nmass = 12.5\r\nlift = -7\r\n<s>2.5D-01</s>\r\n"
    patterns = {"stress": r"^<s>(.*)</s>$"}
    assert parse_outputs(text, NAMES, patterns=patterns) == EXPECTED
    with pytest.raises(SimulatorError, match="one number for stress"):
        parse_outputs(text + "<s>N/A</s>", NAMES, patterns=patterns)
    with pytest.raises(SimulatorError, match="pattern for stress has no match"):
        parse_outputs(PAIRS, NAMES, patterns=patterns)


def test_optional_outputs_may_be_missing_but_not_unnamed():
    mass, lift, stress = parse_outputs("stress = 0.25", NAMES, ["mass", "lift"])
    assert (math.isnan(mass), math.isnan(lift), stress) == (True, True, 0.25)
    with pytest.raises(SimulatorError):
        parse_outputs("12.5", NAMES, ["mass", "lift"])


def test_rows_whose_header_may_be_cut_off_raise():
    with pytest.raises(SimulatorError, match="too long"):
        parse_outputs("3 9 80\n0.25 -7 12.5\n", NAMES, is_tail=True)
    assert parse_outputs("step 9 done\n12.5 -7 0.25\n", NAMES, is_tail=True) == EXPECTED


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*NAMES, *'\n\n ,;|=:"{}[]()#-', "1", "2.5", "nan", "and", "\t"])),
    st.sampled_from(FORMATS),
)
def test_arbitrary_text_yields_values_or_a_simulator_error(tokens, format):
    try:
        values = parse_outputs("".join(tokens), NAMES, format=format)
    except SimulatorError:
        return
    assert len(values) == len(NAMES)
