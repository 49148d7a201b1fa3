import numpy as np
import pytest

from asktell_dmo.optimizers.tracker.constraints import LinearizedConstraints, ModeledConstraints
from tests.optimizers.tracker.helpers import SphereSurrogate, make_scene, measure_peak_memory

START_X = np.array([[0.5, 0.5, 0.5], [0.5, 0.55, 0.5]])


def make_surrogate(radii):
    """Return two objectives, and for each radius the constraint |x - (0.5, 0, 0.5)| <= radius."""
    offsets = np.append([0, 0], -np.square(radii))
    return SphereSurrogate(np.tile([0.5, 0, 0.5], (len(offsets), 1)), offsets)


def select_working_set(surrogate, scene, start_x=START_X, max_step=0.2):
    inputs = start_x - 0.5
    posterior = surrogate.compute_posterior(inputs)
    modeled = ModeledConstraints.from_posterior(surrogate, posterior, inputs, scene.space)
    max_steps = np.full(len(start_x), max_step)
    return LinearizedConstraints.select_working_set(
        surrogate, modeled, posterior.mean, start_x, max_steps, scene
    )


def test_jacobians_match_finite_differences_and_have_unit_norm():
    surrogate = make_surrogate([0.45, 0.55])
    scene = make_scene(inequalities=1, equalities=1, linear=([[1, 2, 0]], [-np.inf], [1.7]))
    constraints = select_working_set(surrogate, scene)

    def linearize(step):
        steps = np.tile(step, (2, 1))
        posterior = surrogate.compute_posterior(START_X - 0.5 + steps, constraints.output_indices)
        return constraints.linearize(posterior, steps, np.zeros(2))

    values, jacobians = linearize(np.zeros(3))
    expected = np.stack([linearize(h)[0] - linearize(-h)[0] for h in 1e-6 * np.eye(3)], 2) / 2e-6
    assert jacobians == pytest.approx(expected, abs=1e-6)
    assert np.linalg.norm(jacobians, axis=2) == pytest.approx(np.ones((2, 4)), abs=1e-5)
    assert values[0] == pytest.approx([0.0475, -0.0525, 0.0525, -0.2 / 5**0.5], abs=1e-4)


def test_unreachable_constraints_are_dropped():
    constraints = select_working_set(make_surrogate([2, 0.6, 3]), make_scene(inequalities=3))
    assert constraints.output_indices.tolist() == [0, 1, 3]
    assert constraints.compute_output_weights(np.ones((2, 1)))[0] == pytest.approx([0, 0, 1], 1e-5)


def test_working_set_of_many_equalities_is_bounded():
    surrogate = make_surrogate(np.linspace(0.4, 0.6, 3000))
    constraints = select_working_set(surrogate, make_scene(equalities=3000))
    assert len(constraints.modeled.output_indices) == 416
    assert {2, 3001} <= set(constraints.output_indices)  # The most violated on each side.


def test_nearest_linear_constraints_are_found_in_bounded_memory():
    rng, row_count, start_count = np.random.default_rng(0), 100_000, 300
    upper_bounds = rng.uniform(0.6, 0.7, row_count)
    matrix = np.tile([1, 0, 0], (row_count, 1))
    scene = make_scene(linear=(matrix, np.full(row_count, -np.inf), upper_bounds))
    with measure_peak_memory() as peak:
        constraints = select_working_set(make_surrogate([]), scene, np.full((start_count, 3), 0.5))
    assert np.sort(constraints.known.slack[0]) == pytest.approx(np.sort(upper_bounds)[:16] - 0.5)
    assert peak.bytes < 0.5 * (8 * row_count * start_count)
