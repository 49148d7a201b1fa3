"""The library works in one environment with pandapower and numba."""

import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.coupling import run, to_frame

pytestmark = pytest.mark.simulators

SPACE = dmo.Space(
    0, 100, variables=["p2", "p3"], objectives=["losses", "cost"], inequalities=["line_loading"]
)


def make_simulator():
    """Return a function that solves the AC power flow of the 9-bus case for one candidate."""
    import pandapower
    from pandapower.networks import case9

    network = case9()

    def solve_power_flow(generator_power):
        network.gen["p_mw"] = generator_power
        pandapower.runpp(network, numba=True, lightsim2grid=False)
        assert network._options["numba"], "pandapower fell back to its solver without numba"
        return {
            "losses": network.res_line.pl_mw.sum(),
            "cost": network.res_ext_grid.p_mw.sum() + generator_power @ [2.0, 3.0],
            "line_loading": network.res_line.loading_percent.max() - 80,
        }

    return solve_power_flow


def test_run_optimizes_a_power_flow_and_the_state_round_trips(tmp_path):
    solve_power_flow = make_simulator()
    initial_state = dmo.start(SPACE, population=10, seed=1)

    result = run(initial_state, lambda candidate: solve_power_flow(candidate.x), budget=40)

    assert not result.failures
    assert result.state.evaluations == 40
    front = result.state.front
    assert len(front) > 1
    outputs = [solve_power_flow(x) for x in front.x]
    assert front.f == pytest.approx(np.array([[o["losses"], o["cost"]] for o in outputs]))
    assert max(output["line_loading"] for output in outputs) <= 1e-6
    assert to_frame(front, SPACE)["losses"].tolist() == front.f[:, 0].tolist()

    dmo.save(result.state, tmp_path / "network.dmo")
    assert dmo.load(tmp_path / "network.dmo") == result.state
