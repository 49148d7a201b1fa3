import numpy as np
import pytest

from asktell_dmo.surrogates.transforms import InputTransform, fit_output_transform


@pytest.mark.parametrize("scale", [1e-250, 1, 1.7e308])
def test_standardization_round_trips_at_any_scale(scale):
    y = np.column_stack([np.linspace(-1, 1, 9), np.ones(9)]) * scale
    transform, is_inlier = fit_output_transform(y, np.ones(9, dtype=bool))
    standardized = transform.standardize_outputs(y)
    assert is_inlier.all()
    assert standardized == pytest.approx(np.column_stack([np.linspace(-2, 2, 9), np.zeros(9)]))
    assert transform.restore_outputs(standardized) / scale == pytest.approx(y / scale)


@pytest.mark.parametrize(("current_count", "is_kept"), [(5, False), (1, True)])
def test_outlier_is_dropped_unless_it_is_the_only_current_observation(current_count, is_kept):
    y = np.append(1e20, np.arange(8.0))[:, None]
    _, is_inlier = fit_output_transform(y, np.arange(9) < current_count)
    assert is_inlier.tolist() == [is_kept] + [True] * 8


def test_subspace_is_orthonormal_and_contains_the_gradient():
    rng = np.random.default_rng(0)
    x, gradient = rng.random((300, 60)), rng.normal(size=60)
    transform = InputTransform.fit_subspace(x, (x @ gradient)[:, None])
    assert transform.basis.T @ transform.basis == pytest.approx(np.eye(24))
    restored = transform.lift_vectors(transform.project_vectors(gradient))
    assert restored == pytest.approx(gradient, abs=0.05)
