"""The simulator, against an independent solution of the power-flow equations."""

import numpy as np
import pytest
from scipy.optimize import fsolve

from asktell_dmo.problems.power.ac_network import ACNetwork
from asktell_dmo.problems.power.units import load_data

CASE = load_data("ieee30_network")
BUS, GEN, BRANCH = (np.array(CASE[key], dtype=float) for key in ("bus", "gen", "branch"))
X = np.array([35, 60, 75, 55, 40, 1.03, 1.08, 1.0, 0.97, 1.04, 1.02])


def solve_reference_flow(load, outage):
    """Return the units' complex power, the voltages and the lines' loading."""
    from_buses, to_buses = BRANCH[:, :2].T.astype(int) - 1
    in_service = np.array(
        [(i + 1, j + 1) != outage for i, j in zip(from_buses, to_buses, strict=True)]
    )
    series, charging = (
        in_service / (BRANCH[:, 2] + 1j * BRANCH[:, 3]),
        in_service * 0.5j * BRANCH[:, 4],
    )
    generator_buses = GEN[:, 0].astype(int) - 1
    load_buses = np.setdiff1d(np.arange(30), generator_buses)

    def compute_flows(unknowns):
        magnitudes = np.empty(30)
        magnitudes[generator_buses], magnitudes[load_buses] = X[5:], unknowns[29:]
        v = magnitudes * np.exp(1j * np.append(0, unknowns[:29]))
        end_flows = [
            100 * v[i] * np.conj((v[i] - v[j]) * series + v[i] * charging)
            for i, j in ((from_buses, to_buses), (to_buses, from_buses))
        ]
        injections = load * (BUS[:, 2] + 1j * BUS[:, 3]) - 1j * BUS[:, 5] * magnitudes**2
        np.add.at(injections, np.append(from_buses, to_buses), np.concatenate(end_flows))
        return injections, magnitudes, np.abs(end_flows).max(axis=0)

    def compute_mismatch(unknowns):
        injections = compute_flows(unknowns)[0]
        injections[generator_buses[1:]] -= X[:5]
        return np.append(injections.real[1:], injections.imag[load_buses])

    injections, magnitudes, loading = compute_flows(
        fsolve(compute_mismatch, np.repeat([0.0, 1.0], [29, 24]))
    )
    return injections[generator_buses], magnitudes, loading


def test_outputs_match_the_reference_flow_across_outages():
    """Some units exceed their reactive limits, which must be reported and not clipped."""
    network = ACNetwork()
    for load, outage in [(1.0, None), (0.8, (6, 7)), (1.05, (2, 5)), (1.0, None)]:
        network.set_conditions(load, outage)
        g = dict(zip(network.space.inequalities, network.evaluate(X)[1][0], strict=True))
        unit_power, voltages, loading = solve_reference_flow(load, outage)
        assert [g["p1_min"], g["p1_max"]] == pytest.approx(
            [5 - unit_power[0].real, unit_power[0].real - 50], abs=1e-5
        )
        assert [g[f"q{n}_max"] for n in network.unit_buses] == pytest.approx(
            unit_power.imag - GEN[:, 3], abs=1e-5
        )
        assert g["q2_max"] > 0
        assert g["v30_min"] == pytest.approx(0.95 - voltages[29], abs=1e-7)
        assert [g[f"line_{i}_{j}"] for i, j in network.lines] == pytest.approx(
            loading - BRANCH[:, 5], abs=1e-5
        )


@pytest.mark.parametrize(("load", "outage"), [(30, None), (1, (25, 26))])
def test_divergent_flow_returns_nan_and_does_not_affect_later_flows(load, outage):
    network = ACNetwork()
    before = np.hstack(network.evaluate(X))
    network.set_conditions(load, outage)
    assert np.isnan(np.hstack(network.evaluate(X))).all()
    network.set_conditions(1.0)
    assert np.hstack(network.evaluate(X)) == pytest.approx(before, abs=1e-9)


def test_result_is_independent_of_a_nearly_equal_previous_point():
    network, unused_network = ACNetwork(), ACNetwork()
    network.evaluate(X)
    assert np.array_equal(network.evaluate(X + 5e-8)[1], unused_network.evaluate(X + 5e-8)[1])
