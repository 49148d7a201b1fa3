import subprocess
import sys

import numpy as np
import pytest
from gest_api.vocs import VOCS, ContinuousVariable

import asktell_dmo as dmo
from asktell_dmo.coupling.gest import GestGenerator


def make_generator(**changes):
    fields = {
        "variables": {"flow": [0, 2], "pumps": {1, 2, 3}, "load": "CONTEXTUAL"},
        "objectives": {"cost": "MINIMIZE", "output": "MAXIMIZE"},
        "constraints": {"heat": ["BOUNDS", 0.5, 1.5], "output": ["GREATER_THAN", 0.7]},
        "constants": {"site": "north"},
    }
    return GestGenerator(VOCS(**fields | changes), "nsga2", population=20, seed=1, context=[4])


def evaluate_point(point):
    return point | {"cost": point["flow"], "output": point["flow"], "heat": point["flow"]}


def test_generator_follows_the_standard():
    gest = make_generator()
    points = gest.suggest(25)
    assert len({point["_id"] for point in points}) == 25
    assert {(p["site"], p["load"], type(p["pumps"])) for p in points} == {("north", 4, int)}
    gest.ingest([evaluate_point(point) for point in reversed(points)])
    feasible = [point["flow"] for point in points if 0.7 <= point["flow"] <= 1.5]
    assert sorted(gest.state.front.x[:, 0]) == sorted(feasible)
    with pytest.raises(ValueError, match="never asked"):
        gest.ingest([evaluate_point(points[0]) | {"_id": 999}])
    gest.notify_change(context=[5])
    gest.ingest([evaluate_point({"flow": 1.25, "pumps": 2})])
    assert gest.state.front.x.tolist() == [[1.25, 2]]
    assert gest.suggest()[0]["load"] == 5


@pytest.mark.parametrize(
    "constraint", [["LESS_THAN", 0], ["GREATER_THAN", 1], ["BOUNDS", 0, 1], ["BOUNDS", 0, np.inf]]
)
@pytest.mark.parametrize("heat", [-1e-300, 0, 1, 1 + 1e-15])
def test_feasibility_agrees_with_the_standard(constraint, heat):
    gest = make_generator(constraints={"heat": constraint})
    gest.ingest([evaluate_point(gest.suggest(1)[0]) | {"heat": heat}])
    assert len(gest.state.front) == gest.vocs.constraints["heat"].check(heat)


def test_ingest_uses_the_reported_variables_and_checks_the_context():
    gest = make_generator(constraints={})
    points = gest.suggest(3)
    flows = [0.25, 2.0000001, 2.1]
    results = [evaluate_point(p | {"flow": flow}) for p, flow in zip(points, flows, strict=True)]
    with pytest.warns(dmo.AdjustmentWarning, match="got 2.1"):
        gest.ingest(results)
    assert sorted(gest.state.front.x[:, 0]) == [0.25, 2]
    (point,) = gest.suggest(1)
    gest.ingest([{"_id": point["_id"], "cost": -1, "output": 9}])
    assert gest.state.front.x[:, 0].tolist() == [point["flow"]]
    with pytest.raises(ValueError, match="'load'"):
        gest.ingest([evaluate_point({"flow": 1, "pumps": 2, "load": 3})])


def test_result_without_an_id_may_exceed_a_bound_by_rounding():
    gest = make_generator(constraints={})
    gest.ingest([evaluate_point({"flow": 2.0000001, "pumps": 2})])
    assert gest.state.front.x.tolist() == [[2, 2]]


def test_integer_dtype_yields_integer_values():
    gest = make_generator(variables={"n": ContinuousVariable(domain=[0, 99], dtype=int)})
    assert {type(point["n"]) for point in gest.suggest()} == {int}


def test_discrete_variables_keep_their_values():
    gest = make_generator(variables={"flow": {0.8, 1, 4}, "fuel": {"gas", "oil", "coal"}})
    points = gest.suggest()
    assert {point["fuel"] for point in points} == {"gas", "oil", "coal"}
    assert {point["flow"] for point in points} == {0.8, 1, 4}
    gest.ingest([evaluate_point({"flow": 1, "fuel": "oil"})])
    assert gest.state.choose()["fuel"] == "oil"
    gest.ingest(list(map(evaluate_point, points)))
    assert gest.state.evaluations == len(points) + 1


@pytest.mark.parametrize(
    "fields",
    [
        {"objectives": {"f": "EXPLORE"}},
        {"variables": {"x": ContinuousVariable(domain=[0, 1], dtype=(float, 3))}},
    ],
)
def test_unsupported_vocs_raises(fields):
    with pytest.raises(ValueError, match="expected"):
        make_generator(**fields)


LIBENSEMBLE_SCRIPT = """
from gest_api.vocs import VOCS
from libensemble import Ensemble
from libensemble.alloc_funcs.start_only_persistent import only_persistent_gens
from libensemble.specs import AllocSpecs, ExitCriteria, GenSpecs, LibeSpecs, SimSpecs
from asktell_dmo.coupling.gest import GestGenerator

def simulator(point, **_):
    return {"near": point["a"] ** 2 + point["b"], "far": (point["a"] - 2) ** 2 + point["b"]}

objectives = {"near": "MINIMIZE", "far": "MINIMIZE"}
vocs = VOCS(variables={"a": [-5, 5], "b": [0, 1]}, objectives=objectives)
generator = GestGenerator(vocs, population=20, seed=1)
Ensemble(
    libE_specs=LibeSpecs(comms="threads", nworkers=2, gen_on_manager=True),
    sim_specs=SimSpecs(simulator=simulator, vocs=vocs),
    gen_specs=GenSpecs(generator=generator, vocs=vocs, batch_size=10),
    alloc_specs=AllocSpecs(alloc_f=only_persistent_gens),
    exit_criteria=ExitCriteria(sim_max=200),
).run()
assert generator.state.evaluations >= 190, generator.state
assert generator.state.choose(prices=[1, 1]).f.sum() < 2.3
"""


def test_generator_runs_under_libensemble(tmp_path):
    subprocess.run(
        [sys.executable, "-c", LIBENSEMBLE_SCRIPT], cwd=tmp_path, check=True, timeout=120
    )
