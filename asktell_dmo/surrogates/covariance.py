"""A covariance function (kernel) for the neighbourhood of a Pareto set.

There, outputs vary freely along the objectives' gradients, and like a quadratic across them. With
centred inputs and the inner product s = x . x', the kernel is

    k(x, x') = a_1 s + a_2 s^2 + sum_i r_i(x, x') p_i(s),      r_i = w_i / (w_i + d_i(x, x')^2).

Each r_i is a rational quadratic kernel with alpha = 1, and each p_i a polynomial of degree 2 or
less. The distance d_i is measured either along the front, after a learnt projection, or in all
inputs. The signal variances, a_1, a_2 and the coefficients of each p_i, are learnt.
"""

import attrs
import numpy as np

from asktell_dmo.numerics.distances import compute_squared_distances
from asktell_dmo.values.records import Floats, set_read_only

# The w_i, relative to the total variance of the training inputs in the same coordinates.
_PROJECTED_SQUARED_LENGTHSCALES = (2.0**2, 0.6**2, 0.15**2)
_ISOTROPIC_SQUARED_LENGTHSCALES = (2.5**2, 0.7**2)
_N_PROJECTED = len(_PROJECTED_SQUARED_LENGTHSCALES)
_POLYNOMIAL_DEGREES = (2, 2, 1, 0, 0)

# a_1 and a_2, then the coefficients of each p_i by ascending power. Saved states use this order.
INITIAL_SIGNAL_VARIANCES = set_read_only(
    np.array([1, 1, *[1e-2] * 3, *[1e-3] * 3, *[1e-5] * 2, 1e-2, 1e-4])
)
_COEFFICIENT_OFFSETS = np.cumsum([2, *(degree + 1 for degree in _POLYNOMIAL_DEGREES)])[:-1]


@attrs.frozen(eq=False)
class Covariance:
    """The kernel, bound to the training inputs."""

    center: Floats  # (n_inputs,)
    centered_x: Floats  # (n_observations, n_inputs)
    input_projection: Floats  # Scaled so that `projected_x` has a total variance of 1.
    projected_x: Floats
    input_variance: float
    signal_variances: Floats

    @classmethod
    def from_inputs(
        cls, x: Floats, input_projection: Floats, signal_variances: Floats
    ) -> Covariance:
        """Return the kernel centred on, and scaled to, the training inputs `x`."""
        center = x.mean(axis=0)
        centered_x = x - center
        projection = input_projection / np.sqrt(_compute_variance(centered_x @ input_projection))
        variance = _compute_variance(centered_x)
        return cls(
            center, centered_x, projection, centered_x @ projection, variance, signal_variances
        )

    def evaluate(self, x: Floats) -> CrossCovariance:
        """Return the covariances of the points `x` with the training inputs."""
        centered_x = x - self.center
        projected = compute_squared_distances(centered_x @ self.input_projection, self.projected_x)
        isotropic = compute_squared_distances(centered_x, self.centered_x)
        squared_lengthscales = [
            *_PROJECTED_SQUARED_LENGTHSCALES,
            *(w * self.input_variance for w in _ISOTROPIC_SQUARED_LENGTHSCALES),
        ]
        radial_factors = [
            w / ((projected if i < _N_PROJECTED else isotropic) + w)
            for i, w in enumerate(squared_lengthscales)
        ]
        inner_products = centered_x @ self.centered_x.T
        terms = [
            r * self.evaluate_polynomial(i, inner_products) for i, r in enumerate(radial_factors)
        ]
        matrix = self.evaluate_dot_product_terms(inner_products)
        for term in terms:
            matrix += term
        return CrossCovariance(
            self, centered_x, inner_products, squared_lengthscales, radial_factors, terms, matrix
        )

    def get_coefficients(self, term_index: int) -> Floats:
        """Return the coefficients of the polynomial p_i, by ascending power."""
        start = _COEFFICIENT_OFFSETS[term_index]
        return self.signal_variances[start : start + _POLYNOMIAL_DEGREES[term_index] + 1]

    def evaluate_polynomial(self, term_index: int, inner_products: Floats) -> Floats:
        """Return p_i(s), by Horner's rule."""
        *lower_coefficients, value = self.get_coefficients(term_index)
        for coefficient in reversed(lower_coefficients):
            value = value * inner_products + coefficient
        return value

    def evaluate_dot_product_terms(self, inner_products: Floats) -> Floats:
        """Return a_1 s + a_2 s^2."""
        linear_variance, quadratic_variance = self.signal_variances[:2]
        return (quadratic_variance * inner_products + linear_variance) * inner_products


@attrs.frozen(eq=False)
class CrossCovariance:
    """The matrix k(x, X) for points x and training inputs X, with the factors of its derivatives.

    All matrices except `centered_x` have shape (n_points, n_observations).
    """

    kernel: Covariance
    centered_x: Floats
    inner_products: Floats  # s
    squared_lengthscales: list[float]  # w_i
    radial_factors: list[Floats]  # r_i
    terms: list[Floats]  # r_i p_i(s)
    matrix: Floats

    def compute_prior_variance(self) -> Floats:
        """Return k(x, x) for each point. Every r_i is 1 there."""
        squared_norms = np.einsum("ij,ij->i", self.centered_x, self.centered_x)
        return sum(
            (self.kernel.evaluate_polynomial(i, squared_norms) for i in range(len(self.terms))),
            self.kernel.evaluate_dot_product_terms(squared_norms),
        )

    def compute_nonlinear_part(self) -> Floats:
        """Return `matrix` without the term a_1 s."""
        return self.matrix - self.kernel.signal_variances[0] * self.inner_products

    def compute_power_coefficient(self, power: int) -> Floats:
        """Return the coefficient of s^power in the kernel, for a `power` of 1 or 2."""
        coefficient = np.full_like(self.inner_products, self.kernel.signal_variances[power - 1])
        for i, radial_factor in enumerate(self.radial_factors):
            if _POLYNOMIAL_DEGREES[i] >= power:
                coefficient += self.kernel.get_coefficients(i)[power] * radial_factor
        return coefficient

    def compute_gradient(self, alpha: Floats) -> Floats:
        """Return the gradient of ``matrix @ alpha``, of shape (n_points, n_outputs, n_inputs)."""
        kernel = self.kernel
        # Through the distance: grad r_i = (2 / w_i) r_i^2 (x' - x), in the coordinates of d_i.
        decay_rates = [
            term * r * (2 / w)
            for term, r, w in zip(
                self.terms, self.radial_factors, self.squared_lengthscales, strict=True
            )
        ]
        projected_rate = np.add.reduce(decay_rates[:_N_PROJECTED])
        isotropic_rate = np.add.reduce(decay_rates[_N_PROJECTED:])
        # Through the inner product: grad k = (dk / ds) x'.
        linear, quadratic = self.compute_power_coefficient(1), self.compute_power_coefficient(2)
        dk_ds = linear + 2 * self.inner_products * quadratic

        gradient = _contract_observations(dk_ds + isotropic_rate, alpha, kernel.centered_x)
        gradient -= (isotropic_rate @ alpha)[:, :, None] * self.centered_x[:, None]
        projected_x = self.centered_x @ kernel.input_projection
        projected_gradient = _contract_observations(projected_rate, alpha, kernel.projected_x)
        projected_gradient -= (projected_rate @ alpha)[:, :, None] * projected_x[:, None]
        return gradient + projected_gradient @ kernel.input_projection.T

    def compute_trace_terms(self, weights: Floats) -> Floats:
        """Return tr(W dK/da) for each signal variance a, where W is the symmetric `weights`."""
        linear = weights * self.inner_products
        by_power = [weights, linear, linear * self.inner_products]
        radial_traces = [
            np.vdot(weighted_power, radial_factor)
            for radial_factor, degree in zip(self.radial_factors, _POLYNOMIAL_DEGREES, strict=True)
            for weighted_power in by_power[: degree + 1]
        ]
        return np.array([by_power[1].sum(), by_power[2].sum(), *radial_traces])


def _contract_observations(factors: Floats, alpha: Floats, vectors: Floats) -> Floats:
    """Return ``einsum("pn,no,ni->poi", ...)``, through the smaller intermediate array."""
    if len(factors) < alpha.shape[1]:
        return alpha.T @ (factors[:, :, None] * vectors)
    products = (alpha[:, :, None] * vectors[:, None]).reshape(len(vectors), -1)
    return (factors @ products).reshape(len(factors), -1, vectors.shape[1])


def _compute_variance(centered_x: Floats) -> float:
    """Return the sum of the columns' variances, kept positive so that it can be a divisor."""
    return max(float(np.vdot(centered_x, centered_x)) / len(centered_x), 1e-12)
