"""The random parameters of one generated problem, which are constant across environments."""

from typing import Self

import attrs
import numpy as np

from asktell_dmo.problems.generated.families import Family
from asktell_dmo.values.records import Floats

SIMPLEX_EDGE = 0.35  # As a fraction of each variable's range.
_MEAN_CURVATURE = 6.0


@attrs.frozen(eq=False)
class Parameters:
    """The arrays of one instance, for n variables, m objectives and d = n - m + 1."""

    lower: Floats  # (n,)
    width: Floats  # (n,)
    rotation: Floats  # (n, n), orthogonal
    vertices: Floats  # (m, m - 1), of a regular simplex
    distance_weights: Floats  # (d, m)
    objective_scales: Floats  # (m,)
    constraint_scales: Floats  # (n_constraints,)
    drift_frequencies: Floats  # (4, n)
    phases: Floats  # (4, n)
    warp_frequencies: Floats  # (m - 1, d)

    @classmethod
    def sample(cls, family: Family, rng: np.random.Generator) -> Self:
        """Draw an instance of `family`. Reordering the draws would change every problem."""
        n, m = family.n_variables, family.n_objectives
        d = n - m + 1
        curvatures = family.conditioning ** rng.permutation(np.linspace(-0.5, 0.5, d))
        return cls(
            lower=rng.uniform(-10, 10, n),
            width=10 ** rng.uniform(-1, 2, n),
            rotation=np.linalg.qr(rng.standard_normal((n, n)))[0],
            # The rows of an orthonormal basis of the centring matrix are sqrt(2) apart.
            vertices=SIMPLEX_EDGE / np.sqrt(2) * np.linalg.qr(np.eye(m) - 1 / m)[0][:, :-1],
            distance_weights=(
                _MEAN_CURVATURE * curvatures[:, None] * 2 ** rng.uniform(-1, 1, (d, m))
            ),
            objective_scales=10 ** rng.permutation(np.linspace(-3, 3, m)),
            constraint_scales=10 ** rng.uniform(-3, 3, family.inequalities + family.equalities),
            drift_frequencies=rng.uniform(0.3, 1.3, (4, n)),
            phases=rng.uniform(0, 2 * np.pi, (4, n)),
            warp_frequencies=rng.uniform(-1, 1, (m - 1, d)) * 2 * np.pi / SIMPLEX_EDGE,
        )

    def compute_warp(self, position: Floats) -> Floats:
        """Return the Pareto set's offset per unit of `Family.bend`, shape (n_points, d)."""
        d = self.warp_frequencies.shape[1]
        return np.sin(position @ self.warp_frequencies + self.phases[2, :d]) * 2 / np.sqrt(d)
