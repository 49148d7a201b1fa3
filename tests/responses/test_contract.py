import numpy as np
import pytest
from hypothesis import Phase, find, settings

import asktell_dmo as dmo
from asktell_dmo.kernel.interfaces import NeedsPopulations, SupportsPrepare
from asktell_dmo.testing import check_response, histories, spaces

RESPONSES = {algorithm.response: name for name, algorithm in dmo.ALGORITHMS.items()}
for name in dmo.responses.__all__:
    if not isinstance(function := getattr(dmo.responses, name), type):
        RESPONSES.setdefault(function, name)
PROBING_RESPONSES = [
    dmo.responses.Memory(),
    dmo.responses.Mixture([dmo.responses.SteerAndRestart()]),
]
RESPONSES |= {
    dmo.responses.Restart(): "restart",
    dmo.responses.Memory(): "memory",
    dmo.responses.Memory(sentinels=0): "memory by context",
    dmo.responses.KalmanPrediction(order=2, scoring=False): "second-order filter",
    dmo.responses.CompositePrediction(delta=0.1, corruption=0.2): "composite with a delta",
    dmo.responses.Mixture([*PROBING_RESPONSES, dmo.responses.CompositePrediction()]): "mixture",
}


@pytest.mark.parametrize("response", RESPONSES, ids=RESPONSES.values())
def test_every_response_satisfies_the_contract(response):
    """Beyond the public contract, every point must also satisfy the linear constraints."""

    def respond_and_check(history, rng):
        output = response(history, rng)
        assert history.contains(output.x).all()
        return output

    if isinstance(response, NeedsPopulations):
        respond_and_check.needs = response.needs
    if isinstance(response, SupportsPrepare):
        respond_and_check.prepare = response.prepare
    check_response(respond_and_check, examples=18)


def write_to_input(history, rng):
    history.past[-1].population.x[0] = history.lower
    return dmo.Proposal([history.lower])


def make_input_writable(history, rng):
    x = history.past[-1].population.x
    x.setflags(write=True)
    x += 1
    return dmo.Proposal([history.lower])


def use_global_generator(history, rng):
    return dmo.Proposal(history.scale_unit_samples(np.random.random((3, len(history.lower)))))  # noqa: NPY002


def use_unseeded_generator(history, rng):
    return dmo.Proposal([history.lower], memo={"draw": np.random.default_rng().random()})


def ignore_current_bounds(history, rng):
    return dmo.Proposal(history.past[-1].x)


def return_nan(history, rng):
    return dmo.Proposal([history.lower * np.nan])


def probe_forever(history, rng):
    return dmo.Probe([history.lower])


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (write_to_input, "change its input"),
        (make_input_writable, "changed its input"),
        (use_global_generator, "global generator"),
        (use_unseeded_generator, "answered differently"),
        (ignore_current_bounds, "left the current bounds"),
        (return_nan, "expected finite x"),
        (probe_forever, "still probing"),
    ],
)
def test_check_response_reports_each_violation(response, message):
    with pytest.raises(dmo.ContractError, match=message):
        check_response(response)


def test_check_response_leaves_linear_constraints_to_the_kernel():
    is_valid = []

    def propose_lower_bound(history, rng):
        is_valid.append(history.contains(history.lower[None]).all())
        return dmo.Proposal([history.lower])

    check_response(propose_lower_bound, examples=30)
    assert not all(is_valid)


def test_strategies_generate_linear_and_noisy_spaces():
    no_shrinking = settings(phases=[Phase.generate], max_examples=500)
    space = find(spaces(), lambda space: space.noisy and space.linear, settings=no_shrinking)
    assert dmo.start(space, "nsga2", seed=1).space.noisy
    history = find(histories(), lambda history: history.space.linear, settings=no_shrinking)
    assert history.linear == history.space.linear
