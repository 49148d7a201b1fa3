"""The covariance function over pairs of a point and an environment:

    k((z, e), (z', e')) = t0 + t1 p + t2 p^2 + t3 m(z, z'),   p = c z . z',

where m is the Matern 5/2 kernel with automatic relevance determination (ARD), and each t_i(e, e')
is a weighted sum of the `EnvironmentKernels`. So the level, the slopes, the curvature and the
residual shape of an output can each stay constant, follow the context, drift or jump.
"""

import attrs
import numpy as np

from asktell_dmo.numerics.distances import compute_squared_distances
from asktell_dmo.values.records import Floats


@attrs.frozen(eq=False)
class CrossCovariance:
    """The covariances of `points` with `training_points`, and the factors of their derivatives.

    `weights` holds the t_i. It broadcasts to the shape (4, n_points, n_training_points).
    """

    points: Floats
    training_points: Floats
    weights: Floats
    inverse_scales: Floats
    inner: Floats  # p
    decay: Floats  # exp(-r), for r = sqrt(5) times the scaled distance
    slope: Floats  # (1 + r) exp(-r)
    matern: Floats
    total: Floats

    @classmethod
    def evaluate(
        cls, points: Floats, training_points: Floats, weights: Floats, inverse_scales: Floats
    ) -> CrossCovariance:
        factors = np.sqrt(5) * inverse_scales
        squared = compute_squared_distances(points * factors, training_points * factors)
        distances = np.sqrt(squared)
        decay = np.exp(-np.minimum(distances, 100))  # Subnormal numbers are slow.
        distances += 1
        slope = np.multiply(distances, decay, out=distances)
        matern = np.multiply(squared, decay / 3, out=squared)
        matern += slope
        inner = (get_inner_scale(points) * points) @ training_points.T
        total = weights[2] * inner
        total += weights[1]
        total *= inner
        total += weights[3] * matern
        total += weights[0]
        inputs = (points, training_points, weights, inverse_scales)
        return cls(*inputs, inner, decay, slope, matern, total)

    def compute_gradient(self, alpha: Floats) -> Floats:
        """Return the gradient of ``total @ alpha``, of shape (n_points, n_outputs, n_variables)."""
        polynomial = self.weights[1] + 2 * self.weights[2] * self.inner
        radial = (5 / 3) * self.weights[3] * self.slope
        products = (alpha[:, :, None] * self.training_points[:, None]).reshape(len(alpha), -1)
        shape = (len(self.points), alpha.shape[1], self.points.shape[1])
        offsets = (radial @ products).reshape(shape)
        offsets -= (radial @ alpha)[:, :, None] * self.points[:, None]
        polynomial_gradient = get_inner_scale(self.points) * (polynomial @ products).reshape(shape)
        return polynomial_gradient + offsets * self.inverse_scales**2

    def compute_hessian(self, alpha: Floats) -> Floats:
        """Return the Hessian of ``total[i] @ alpha[i]`` at each point i."""
        points, training_points, precisions = (
            self.points,
            self.training_points,
            self.inverse_scales**2,
        )
        transposed = np.ascontiguousarray(training_points.T)
        quadratic = 2 * get_inner_scale(points) ** 2 * self.weights[2] * alpha
        radial = (25 / 3) * self.weights[3] * self.decay * alpha
        # The sum over j of radial_j (z - z_j) (z - z_j)', expanded into matrix products.
        mixed = (radial @ training_points)[:, :, None] * points[:, None]
        outer = (transposed * radial[:, None]) @ training_points - mixed - mixed.transpose(0, 2, 1)
        outer += radial.sum(axis=1)[:, None, None] * points[:, :, None] * points[:, None]
        diagonal = (5 / 3) * (self.weights[3] * self.slope * alpha).sum(axis=1)
        return (
            (transposed * quadratic[:, None]) @ training_points
            + outer * np.outer(precisions, precisions)
            - diagonal[:, None, None] * np.diag(precisions)
        )


def compute_prior_variance(points: Floats, weights: Floats) -> Floats:
    """Return k(z, z) in one environment, whose t_i are the four `weights`."""
    inner = get_inner_scale(points) * np.einsum("ij,ij->i", points, points)
    return (weights[2] * inner + weights[1]) * inner + weights[3] + weights[0]


def get_inner_scale(points: Floats) -> float:
    """Return c, with which ``c z . z`` averages 1/2 over the centred unit box."""
    return 6 / points.shape[1]
