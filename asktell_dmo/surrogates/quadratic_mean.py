"""The quadratic mean function of the Gaussian process."""

import attrs
import numpy as np

from asktell_dmo.numerics.distances import split_into_blocks
from asktell_dmo.values.records import Floats, Ints


@attrs.frozen(eq=False)
class QuadraticMean:
    """``m(x) = gradient . x + x . hessian . x / 2`` for each output, without a constant."""

    gradient: Floats  # (n_outputs, n_inputs), at x = 0.
    hessian: Floats  # (n_outputs, n_inputs, n_inputs)

    def evaluate(self, x: Floats) -> Floats:
        """Return m(x), of shape (n_points, n_outputs)."""
        gradients, hessians = (split_into_blocks(a, x.size) for a in (self.gradient, self.hessian))
        # For a quadratic, m(x) = x . grad m(x / 2). Blocks of outputs bound the memory.
        return np.hstack(
            [
                (block.compute_gradient(0.5 * x) @ x[:, :, None])[:, :, 0]
                for block in map(QuadraticMean, gradients, hessians, strict=True)
            ]
        )

    def compute_gradient(self, x: Floats) -> Floats:
        """Return grad m(x), of shape (n_points, n_outputs, n_inputs)."""
        hessian_products = x @ self.hessian.reshape(-1, x.shape[1]).T
        return self.gradient + hessian_products.reshape(len(x), *self.gradient.shape)

    def scale_outputs(self, factors: Floats) -> QuadraticMean:
        """Return the mean function with each output multiplied by its factor."""
        return QuadraticMean(
            self.gradient * factors[:, None], self.hessian * factors[:, None, None]
        )

    def select_outputs(self, output_indices: Ints) -> QuadraticMean:
        """Return the mean function of the outputs at `output_indices`."""
        return QuadraticMean(self.gradient[output_indices], self.hessian[output_indices])

    def __add__(self, other: QuadraticMean) -> QuadraticMean:
        return QuadraticMean(self.gradient + other.gradient, self.hessian + other.hessian)
