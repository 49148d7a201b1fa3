"""The Pareto front of the model's mean, which sets the scale and the targets of the search."""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.distances import compute_squared_distances
from asktell_dmo.numerics.dominance import (
    apply_alpha_dominance,
    is_nondominated,
    normalize_objectives,
)
from asktell_dmo.numerics.subset_selection import sample_farthest_points
from asktell_dmo.optimizers.tracker.ranking import Normalization
from asktell_dmo.surrogates.dynamic.model import DynamicModel
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space

_MAX_SIZE = 40
_ALPHA = 1e-3  # Excludes dominance-resistant points, which would stretch the scale.
_VIOLATION_TOLERANCE, _EQUALITY_TOLERANCE = 1e-4, 1e-3  # In standardised outputs.
_LEAST_VIOLATING_COUNT = 5
_SCALE_QUANTILE = 0.3


@attrs.frozen(eq=False)
class PredictedFront:
    """Points of the unit box, with their normalised predicted objectives.

    They are feasible and non-dominated by the model's mean or, if none is, the least violating.
    `typical_std` is their median normalised standard deviation.
    """

    x: Floats
    f: Floats
    normalization: Normalization
    typical_std: float

    @classmethod
    def from_points(cls, model: DynamicModel, x: Floats, space: Space) -> PredictedFront:
        mean, count = model.compute_posterior(x - 0.5).mean, space.n_objectives
        excess = (mean - model.output_transform.compute_standardized_zeros())[:, count:]
        equalities = excess[:, space.n_inequalities :]
        equalities[:] = np.abs(equalities) - _EQUALITY_TOLERANCE
        violation, f = np.maximum(excess, 0).sum(axis=1), mean[:, :count]
        (indices,) = (violation <= _VIOLATION_TOLERANCE).nonzero()
        if len(indices):
            indices = indices[is_nondominated(f[indices])]
            scaled = normalize_objectives(f[indices])
            is_proper = is_nondominated(apply_alpha_dominance(scaled, _ALPHA))
            indices, scaled = indices[is_proper], scaled[is_proper]
            if len(indices) > _MAX_SIZE:
                indices = indices[sample_farthest_points(scaled, _MAX_SIZE, scaled.argmin(axis=0))]
        else:
            indices = violation.argsort(kind="stable")[:_LEAST_VIOLATING_COUNT]
        ideal_point, front_range = f[indices].min(axis=0), np.ptp(f[indices], axis=0)
        if len(indices) <= count:
            spread = np.quantile(f, _SCALE_QUANTILE, axis=0) - ideal_point
            front_range = np.maximum(front_range, spread)
        std = model.compute_posterior(x[indices] - 0.5, np.arange(count)).std
        front_range = np.maximum(front_range, np.median(std, axis=0)) + 1e-12
        normalization = Normalization(ideal_point, front_range)
        typical_std = float(np.median((std / front_range).mean(axis=1)))
        return cls(
            x[indices], normalization.normalize_objectives(f[indices]), normalization, typical_std
        )

    def sample_points(self, count: int, rng: Generator) -> tuple[Floats, Floats]:
        """Return x and f of points between neighbours, spread about evenly along the front."""
        if self.f.shape[1] == 2:
            order = self.f[:, 0].argsort(kind="stable")
            lengths = np.append(0, np.linalg.norm(np.diff(self.f[order], axis=0), axis=1).cumsum())
            stratified = (np.arange(count) + rng.random(count)) / count * lengths[-1]
            positions = np.interp(stratified, lengths, np.arange(len(order)))
            first, fractions = order[positions.astype(int)], positions % 1
            second = order[np.minimum(positions.astype(int) + 1, len(order) - 1)]
        else:
            first, fractions = rng.integers(len(self.f), size=count), rng.random(count)
            neighbors = compute_squared_distances(self.f[first], self.f).argsort(axis=1)
            second = neighbors[range(count), rng.integers(min(len(self.f), 8), size=count)]
        x, f = (v[first] + fractions[:, None] * (v[second] - v[first]) for v in (self.x, self.f))
        return x, f
