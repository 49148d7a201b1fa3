"""The integrated predictor, which estimates one displacement for the entire feasible region.

The paper merges the simple predictors of a class. Weighting them by their counters and testing
several lengths are our choices. The lagged displacements (`hindsight`) are our addition: if no old
solution is near the new boundary, no simple predictor can be built, but the last displacements of
the Pareto set are still known.
"""

import numpy as np
from numpy.random import Generator

from asktell_dmo.responses.composite.simple import SimplePredictors
from asktell_dmo.values.records import Floats

TEST_POINT_COUNT = 5
_PREDICTOR_MULTIPLES = (1.0, 2.0, 4.0)
# The region may continue along a past displacement, or reverse.
_LAGGED_MULTIPLES = (0.5, 1.0, 2.0, -0.5, -1.0, -2.0)
_MAX_SELECTED = 3


def generate_displacements(predictors: SimplePredictors, lagged_displacements: Floats) -> Floats:
    """Return the displacements to test. The first is zero, and serves as the baseline."""
    displacements = [np.zeros(predictors.steps.shape[1])]
    for label in np.unique(predictors.classes):
        in_class = predictors.classes == label
        mean = np.average(predictors.steps[in_class], axis=0, weights=predictors.counters[in_class])
        displacements += [multiple * mean for multiple in _PREDICTOR_MULTIPLES]
    for lagged in lagged_displacements:
        if lagged.any():
            displacements += [multiple * lagged for multiple in _LAGGED_MULTIPLES]
    return np.array(displacements)


def select_displacements(displacements: Floats, violations: Floats) -> Floats:
    """Return up to three displacements with the lowest mean violation below the baseline's.

    `violations` has shape (n_displacements, n_test_points), with NaN for failed evaluations.
    Several are kept because only the objectives can rank those that reach the feasible region.
    """
    counts = np.isfinite(violations).sum(axis=1)
    means = np.where(counts, np.nansum(violations, axis=1) / np.maximum(counts, 1), np.inf)
    best = means.argsort(kind="stable")[:_MAX_SELECTED]
    return displacements[best[means[best] < means[0]]]


def sample_steps(displacements: Floats, count: int, rng: Generator) -> Floats:
    """Cycle through `displacements` for `count` steps, adding noise of about half their length."""
    steps = displacements[np.arange(count) % len(displacements)]
    std = np.linalg.norm(steps, axis=1, keepdims=True) / (2 * np.sqrt(steps.shape[1]))
    return steps + std * rng.normal(size=steps.shape)
