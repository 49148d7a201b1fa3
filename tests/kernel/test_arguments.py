"""Bad input names the argument, the expected and the actual value, and changes nothing."""
# ruff: noqa: E501

import numpy as np
import pytest

import asktell_dmo as dmo

SPACE = dmo.Space(
    [0, 0], [1, 9], ["cost", "yield"], ["heat"], variables=["flow", "pumps"], integers="pumps"
)
STATE, BATCH = dmo.start(SPACE, "nsga2", population=4, seed=1, context=[1], time=5).ask()
F, G = np.arange(8.0).reshape(4, 2), -np.ones((4, 1))
COMPLETED = STATE.tell(BATCH, F, G)
OTHER_BRANCH = dmo.start(SPACE, "nsga2", population=4, seed=2).ask()[1]

INVALID_CALLS = {
    r"lower, upper: expected lower <= upper, got 2.0 and 1.0 for variable 'x1'": lambda: dmo.Space([0, 2], [1, 1]),
    r"lower: expected numbers, not NaN": lambda: dmo.Space([0, np.nan], [1, 1]),
    r"upper: expected finite bounds": lambda: dmo.Space([0], [np.inf]),
    r"lower: expected one value or 3, got shape \(2,\)": lambda: dmo.Space([0, 0], [1, 1, 1]),
    r"lower: expected real numbers": lambda: dmo.Space(["a"], [1]),
    r"an integer between them": lambda: dmo.Space([0.2], [0.8], integers=[0]),
    r"objectives: expected an integer from 1": lambda: dmo.Space([0], [1], 0),
    r"objectives: expected distinct names": lambda: dmo.Space([0], [1], ["a", "a"]),
    r"maximize: .* got 'yeild'; did you mean 'yield'": lambda: dmo.Space(0, 1, ["cost", "yield"], maximize=["yeild"]),
    r"integers: expected an integer from 0 to 1, got True": lambda: dmo.Space(0, [1, 1], integers=[True, False]),
    r"equality_tolerance: expected finite values": lambda: dmo.Space(0, 1, equalities=1, equality_tolerance=-1),
    r"linear: expected terms that sum to": lambda: dmo.Space(0, [9, 9], linear=([1, 1e308], 0, 1)),
    r"linear: .* an empty region": lambda: dmo.Space(0, [9, 9], linear=([1, 1], -np.inf, -1e308)),
    r"linear: expected lb <= ub, got lb\[0\]=2.0 and ub\[0\]=1.0": lambda: dmo.Space(0, [9], linear=([1], 2, 1)),
    r"feasibility_probability: expected a finite number from 0": lambda: dmo.Space(0, [1], feasibility_probability=95),
    r"origins: .* did you mean 'probe'": lambda: BATCH.has_origin("probes"),
    r"algorithm: .* got 'NSGA-2'; did you mean 'nsga2'": lambda: dmo.start(SPACE, "NSGA-2"),
    r"space: expected a Space": lambda: dmo.start([0, 1]),
    r"population: expected an integer from 2": lambda: dmo.start(SPACE, population=1),
    r"population: .* got 1000000000": lambda: dmo.start(SPACE, population=10**9),
    r"seed: expected an integer": lambda: dmo.start(SPACE, seed=-1),
    r"n: expected an integer >= 1, got 0": lambda: STATE.ask(0),
    r"f: expected shape \(4, 2\), got shape \(2, 4\)": lambda: STATE.tell(BATCH, F.T, G),
    r"f: expected shape \(4, 2\) for cost, yield, got None": lambda: STATE.tell(BATCH, None, G),
    r"f: expected real numbers": lambda: STATE.tell(BATCH, F * 1j, G),
    r"g: expected shape \(4, 1\) for heat, got None": lambda: STATE.tell(BATCH, F),
    r"h: expected shape \(4, 0\), got shape \(4, 1\)": lambda: STATE.tell(BATCH, F, G, G),
    r"x: expected shape \(4, 2\), got shape \(4, 1\)": lambda: STATE.tell(BATCH, F, G, x=G),
    r"got id 9, which this state never asked": lambda: STATE.fail([0, 9]),
    r"got id 1 twice": lambda: STATE.cancel([1, 1]),
    r"got id 0, which was already told": lambda: COMPLETED.tell(BATCH, F, G),
    r"got id 2, which was already told": lambda: COMPLETED.notify_change().fail([2]),
    r"ids: expected a batch, or a sequence": lambda: STATE.fail(BATCH.x),
    r"batch: .* with another x": lambda: STATE.tell(OTHER_BRANCH, F, G),
    r"batch: .* got id 0 with another x": lambda: STATE.notify_change().tell(OTHER_BRANCH, F, G),
    r"x: expected a number from 0.0 to 1.0 for variable 'flow', got nan": lambda: STATE.suggest([np.nan, 1]),
    r"x: expected an integer .* 'pumps', got 1.5": lambda: STATE.suggest([0.5, 1.5]),
    r"for variable 'flow' after intersection with the space": lambda: STATE.notify_change(lower=[2, 0]),
    r"upper: expected numbers, not NaN": lambda: STATE.notify_change(upper=[np.nan, 3]),
    r"context: expected 1 values, as before": lambda: STATE.notify_change(context=[1, 2]),
    r"context: expected a list of .* finite": lambda: STATE.notify_change(context=[np.inf]),
    r"time: expected a finite number >= 5": lambda: STATE.notify_change(time=4),
    r"prices: .* did you mean 'cost'": lambda: COMPLETED.choose(prices={"cots": 1}),
    r"prices: expected a number for each of cost, yield": lambda: COMPLETED.choose(prices=[1]),
    r"prices: expected finite prices": lambda: COMPLETED.choose(prices=[-1, 1]),
    r"near: expected shape \(1, 2\)": lambda: COMPLETED.choose(near=[1, 2, 3]),
}  # fmt: skip


@pytest.mark.parametrize(("message", "call"), INVALID_CALLS.items(), ids=range(len(INVALID_CALLS)))
def test_bad_input_raises_and_the_state_stays_usable(message, call):
    with pytest.raises(dmo.Error, match=message) as raised:
        call()
    assert isinstance(raised.value, ValueError)
    assert STATE.tell(BATCH, F, G) == COMPLETED


def test_results_are_accepted_in_equivalent_forms():
    assert STATE.tell(range(4), F.tolist(), G.ravel(), []) == COMPLETED
    assert STATE.tell(BATCH[:3], F[:3], G[:3]).tell(3, F[3], -1) == COMPLETED
    assert STATE.tell([], [], []) == STATE


def test_none_and_masked_results_are_failures():
    failed = STATE.fail([0]).tell(BATCH[1:], F[1:], G[1:])
    assert STATE.tell(BATCH, [None, *F[1:]], [None, *G[1:]]) == failed
    assert STATE.tell(BATCH, np.ma.masked_less(F, 1), G).front == failed.front


def test_the_callers_arrays_are_copied():
    f, context = F.copy(), np.ones(1)
    state = STATE.tell(BATCH, f, G)
    changed = state.notify_change(context=context)
    f[:], context[:] = -1, -1
    assert state == COMPLETED
    assert changed.context == 1


@pytest.mark.parametrize("output", [np.zeros((2, 2)), dmo.Proposal([[0, 0, 0]])])
def test_invalid_response_output_names_the_response(output):
    def invalid_response(history, rng):
        return output

    state, batch = dmo.start(SPACE, dmo.Algorithm(dmo.optimizers.NSGA2(), invalid_response)).ask(4)
    with pytest.raises(dmo.ContractError, match="invalid_response: expected"):
        state.tell(batch, F, G).notify_change().ask()
