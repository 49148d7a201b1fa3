"""Transforms between a problem and a model: input subspace, output scaling and outliers."""

import attrs
import numpy as np

from asktell_dmo.values.records import Floats, Mask

SUBSPACE_DIMENSION = 24
# A deviation from the median of this many upper quartiles is an outlier, such as a penalty value.
_OUTLIER_THRESHOLD = 1e5
# The ridge penalty of the subspace's regression, relative to the squared median singular value.
_RIDGE_PENALTY = 0.01
_MAX_SCALE_RATIO = 1e12


@attrs.frozen(eq=False)
class InputTransform:
    """Centres the unit box on 0, and optionally projects it onto a subspace.

    `basis` has shape (n_variables, n_inputs) and orthonormal columns, or is None for no projection.
    """

    basis: Floats | None = None

    @classmethod
    def fit_subspace(cls, x: Floats, y: Floats) -> InputTransform:
        """Return the projection onto the regression slopes of `y` and the leading PCA axes of `x`.

        The subspace has at most `SUBSPACE_DIMENSION` dimensions, and the slopes come first.
        """
        left, singular_values, right = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
        # Ridge regression through the SVD X = U S V': slopes = V diag(s / (s^2 + penalty)) U' y.
        penalty = _RIDGE_PENALTY * np.median(singular_values) ** 2
        filter_factors = singular_values / (singular_values**2 + penalty + 1e-24)
        slopes = right.T @ (filter_factors[:, None] * (left.T @ (y - y.mean(axis=0))))
        directions = np.hstack([slopes, right.T[:, :SUBSPACE_DIMENSION]])
        return cls(np.linalg.qr(directions[:, :SUBSPACE_DIMENSION])[0])

    def transform_points(self, normalized_x: Floats) -> Floats:
        """Return the model's inputs for points of the unit box."""
        return self.project_vectors(normalized_x - 0.5)

    def project_vectors(self, vectors: Floats) -> Floats:
        """Return directions of the unit box in the model's coordinates."""
        return vectors if self.basis is None else vectors @ self.basis

    def lift_vectors(self, vectors: Floats) -> Floats:
        """Return directions of the model's coordinates in the unit box."""
        return vectors if self.basis is None else vectors @ self.basis.T


@attrs.frozen(eq=False)
class OutputTransform:
    """The affine map ``y = offset + scale * standardized_y``, with arrays of shape (n_outputs,)."""

    offset: Floats
    scale: Floats

    def standardize_outputs(self, y: Floats) -> Floats:
        """Return `y` in the model's units, clipped to [-2, 2]."""
        # Halving first keeps the difference of two finite floats finite.
        return np.clip(0.5 * y - 0.5 * self.offset, -self.scale, self.scale) / self.scale * 2

    def scale_outputs(self, y: Floats) -> Floats:
        """Return `y` in the model's units, clipped only so that it is finite."""
        with np.errstate(over="ignore"):
            standardized = (0.5 * y - 0.5 * self.offset) / self.scale * 2
        return np.clip(standardized, -_MAX_SCALE_RATIO, _MAX_SCALE_RATIO)

    def restore_outputs(self, standardized_y: Floats) -> Floats:
        """Return the model's outputs in the problem's units, as finite values."""
        with np.errstate(over="ignore"):
            return np.nan_to_num(self.offset + self.scale * standardized_y)

    def compute_objective_scales(self, front_range: Floats) -> Floats:
        """Return the factors from standardised objectives to fractions of `front_range`."""
        with np.errstate(over="ignore"):
            ratios = self.scale[: len(front_range)] / front_range
        return np.clip(ratios, 1 / _MAX_SCALE_RATIO, _MAX_SCALE_RATIO)

    def compute_standardized_zeros(self) -> Floats:
        """Return the model's output at which each output is 0: a constraint's boundary."""
        with np.errstate(over="ignore"):
            return -np.clip(self.offset / self.scale, -_MAX_SCALE_RATIO, _MAX_SCALE_RATIO)

    def compute_conversion_factors(self, previous_scale: Floats) -> Floats:
        """Return ``previous_scale / scale``, or 0 where the scales are too unlike to compare."""
        is_comparable = previous_scale / _MAX_SCALE_RATIO < self.scale
        return np.where(is_comparable, previous_scale, 0) / self.scale


def fit_output_transform(y: Floats, is_current: Mask) -> tuple[OutputTransform, Mask]:
    """Return a robust standardisation of `y`, and the mask of observations without an outlier.

    The offset is the median, and the scale is half the largest deviation of an inlier. If every
    observation of the current environment (`is_current`) has an outlier, all of them are kept.
    """
    median, is_inlier = find_inliers(y, y)
    is_inlier |= is_current & ~is_inlier[is_current].any()
    scale = np.abs(0.5 * y[is_inlier] - 0.5 * median).max(axis=0)
    constant_scale = np.where(median != 0, np.abs(median), 1.0)
    return OutputTransform(median, np.where(scale > 0, scale, constant_scale)), is_inlier


def find_inliers(y: Floats, reference: Floats) -> tuple[Floats, Mask]:
    """Return the medians of `reference`, and a mask of the rows of `y` with no outlier from it."""
    count = len(reference)
    median = np.sort(reference, axis=0)[(count - 1) // 2].copy()  # A view would retain the matrix.
    upper_quartile = np.sort(np.abs(0.5 * reference - 0.5 * median), axis=0)[(3 * count - 1) // 4]
    is_near = np.abs(0.5 * y - 0.5 * median) / _OUTLIER_THRESHOLD <= upper_quartile
    return median, np.all(is_near | (upper_quartile == 0), axis=1)
