import attrs
import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.kernel import denoising

NOISE_STD = 0.05


def make_noisy_state(seed, constraint, algorithm="nsga2", count=60, **options):
    """The objective prefers a small x0, and the constraint is x0 >= 0.5 or abs(x0 - 0.7) <= 0.2."""
    rng = np.random.default_rng(seed)
    space = dmo.Space(
        0, [1, 1], 1, noisy=True, equality_tolerance=0.2, **{constraint: 1}, **options
    )
    state, batch = dmo.start(space, algorithm, seed=1).suggest(rng.random((count, 2))).ask()
    x0, noise = batch.x[:, 0], rng.normal(0, NOISE_STD, count)
    values = {"g": 0.5 - x0 + noise} if space.inequalities else {"h": x0 - 0.7 + noise}
    return state.tell(batch, x0, **values)


@pytest.mark.parametrize("constraint", ["inequalities", "equalities"])
@pytest.mark.parametrize("algorithm", ["nsga2", "tracker"])
def test_choices_are_truly_feasible_and_near_the_boundary(algorithm, constraint):
    x0 = np.array(
        [make_noisy_state(seed, constraint, algorithm).choose().x[0] for seed in range(20)]
    )
    assert np.count_nonzero(x0 < 0.5) <= 1
    assert np.median(x0) < 0.5 + 1.5 * NOISE_STD


def test_probability_zero_requires_only_a_feasible_estimate():
    states = [make_noisy_state(s, "inequalities", feasibility_probability=0) for s in range(20)]
    assert sum(state.choose().x[0] < 0.5 for state in states) > 1


def test_an_uncertain_solution_is_explained():
    state, batch = dmo.start(dmo.Space(0, [1], 1, 1, noisy=True), "nsga2", seed=1).ask(1)
    state = state.tell(batch, [1], [-0.01])
    assert state.least_violating.id == 0
    with pytest.raises(dmo.NoFeasibleSolution, match=r"probability 0\.95"):
        state.choose()


def test_reading_a_state_fits_no_model_twice(monkeypatch):
    calls = []

    def record_calls(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: calls.append(name) or function(*args))

    state = make_noisy_state(0, "inequalities", "tracker")
    record_calls(dmo.optimizers.Tracker, "select")
    record_calls(denoising, "_fit_model")
    for _ in range(2):
        str((state, state.population, state.report, state.least_violating, state.choose([1])))
    assert calls == ["select", "_fit_model"]


def test_without_a_simultaneous_bound_only_the_safest_solution_remains(monkeypatch):
    def bound_constraints(estimates, results, space):
        g = 0.5 - estimates.x[:, :1]
        return attrs.evolve(estimates, g=g + 1), attrs.evolve(estimates, g=g)

    monkeypatch.setattr("asktell_dmo.kernel.front.bound_constraints", bound_constraints)
    state = make_noisy_state(0, "inequalities")
    assert state.front.x[:, 0].tolist() == [state.population.x[:, 0].max()]
