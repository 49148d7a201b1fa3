"""How observations deviate from the current environment's true outputs.

The covariance of the observations is the kernel matrix plus a learnt variance times each of:

0. homoscedastic noise;
1. heteroscedastic noise, with a standard deviation proportional to the distance from the front;
2. a random walk of the outputs' gradients over the environments;
3. an independent jump of the gradients in each environment;
4. a linear drift of the gradients;
5. a linear dependence of the gradients on the context;
6. a random walk of the nonlinear part.

Terms 2 to 6 are zero for observations of the current environment. Saved states use this order.
"""

import attrs
import numpy as np

from asktell_dmo.surrogates.covariance import CrossCovariance
from asktell_dmo.surrogates.training_data import TrainingData
from asktell_dmo.values.records import Floats

INITIAL_NOISE_VARIANCES = (1e-7, 1e-5, 0.1, 0.1, 0.1, 0.1, 1e-3)
N_DIAGONAL_TERMS = 2


@attrs.frozen(eq=False)
class NoiseModel:
    """The terms of the noise covariance, each for a variance of 1."""

    diagonal_terms: Floats  # (N_DIAGONAL_TERMS, n_observations)
    temporal_terms: list[Floats]  # Square matrices; empty without past observations.

    @classmethod
    def from_data(cls, data: TrainingData, gram: CrossCovariance) -> NoiseModel:
        """Return the terms for `data`, whose kernel matrix is `gram`."""
        diagonal_terms = np.stack([np.ones(len(data.x)), data.front_distances**2])
        if not data.ages.any():
            return cls(diagonal_terms, [])
        ages = data.ages.astype(float)
        random_walk = np.minimum.outer(ages, ages)
        # Relative to the current environment, whose own jump all past observations have in common.
        jump = (random_walk > 0) * (1.0 + np.equal.outer(ages, ages))
        drift = np.outer(ages, ages)
        context = data.context_offsets @ data.context_offsets.T
        # A random gradient has the covariance of a linear kernel, x . x'.
        gradient_terms = [t * gram.inner_products for t in (random_walk, jump, drift, context)]
        return cls(diagonal_terms, [*gradient_terms, random_walk * gram.compute_nonlinear_part()])

    def compute_diagonal(self, variances: Floats) -> Floats:
        """Return each observation's independent noise variance."""
        return variances[:N_DIAGONAL_TERMS] @ self.diagonal_terms

    def add_temporal_terms(self, matrix: Floats, variances: Floats) -> Floats:
        """Return `matrix` plus the covariance that the changes of environment cause."""
        pairs = zip(variances[N_DIAGONAL_TERMS:], self.temporal_terms, strict=False)
        return sum((variance * term for variance, term in pairs), matrix)

    def compute_trace_terms(self, weights: Floats) -> Floats:
        """Return tr(W dK/da) for each noise variance a, where W is the symmetric `weights`."""
        traces = np.zeros(len(INITIAL_NOISE_VARIANCES))
        traces[:N_DIAGONAL_TERMS] = self.diagonal_terms @ weights.diagonal()
        for index, term in enumerate(self.temporal_terms, N_DIAGONAL_TERMS):
            traces[index] = np.vdot(weights, term)
        return traces
