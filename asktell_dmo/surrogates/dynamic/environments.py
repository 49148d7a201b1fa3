"""Covariances between environments, from their times and contexts."""

import attrs
import numpy as np

from asktell_dmo.numerics.distances import compute_squared_distances
from asktell_dmo.values.records import Floats

# Constant, linear and quadratic in the context, white, Ornstein-Uhlenbeck in time, and squared
# exponential in time and in the context.
KERNEL_COUNT = 7
WHITE, RANDOM_WALK, SMOOTH_TIME, SMOOTH_CONTEXT = 3, 4, 5, 6
_RANDOM_WALK_STEPS = 10


@attrs.frozen(eq=False)
class EnvironmentKernels:
    """The kernels over a model's environments, of which the last is the current one.

    Attributes
    ----------
    fixed : ndarray of shape (5, n_environments, n_environments)
        The kernels without a length scale.
    squared_distances : ndarray of shape (2, n_environments, n_environments)
        In time, measured in typical steps, and in the standardised context.
    """

    fixed: Floats
    squared_distances: Floats

    @classmethod
    def create(cls, steps: Floats, contexts: Floats) -> EnvironmentKernels:
        """`steps` holds the times, and `contexts` the standardised contexts."""
        centered = (contexts - contexts.mean(axis=0)) / np.sqrt(max(contexts.shape[1], 1))
        inner, lags = centered @ centered.T, np.abs(steps[:, None] - steps)
        random_walk = np.exp(-lags / _RANDOM_WALK_STEPS)
        fixed = [np.ones_like(inner), inner, inner**2, np.eye(len(steps)), random_walk]
        distances = [lags**2, compute_squared_distances(centered, centered)]
        return cls(np.array(fixed), np.array(distances))

    def __len__(self) -> int:
        return self.fixed.shape[1]

    def evaluate(self, length_scales: Floats) -> tuple[Floats, Floats]:
        """Return all kernels, and the derivatives of the last two by their log length scales."""
        scaled = self.squared_distances / length_scales[:, None, None] ** 2
        smooth = np.exp(-0.5 * np.minimum(scaled, 200))  # Subnormal numbers are slow.
        return np.concatenate([self.fixed, smooth]), smooth * scaled
