"""Expected improvements of independent Gaussian objectives, normalised to a front in [0, 1]."""

import numpy as np

from asktell_dmo.numerics.distances import compute_squared_distances
from asktell_dmo.numerics.dominance import is_nondominated
from asktell_dmo.values.records import Floats


def compute_expected_improvement(threshold: Floats | float, mean: Floats, std: Floats) -> Floats:
    """Return ``E[max(threshold - y, 0)]`` (Jones, Schonlau and Welch 1998)."""
    from scipy.special import ndtr

    z = np.clip((threshold - mean) / std, -30, 1e15)
    return std * (z * ndtr(z) + np.exp(-0.5 * np.minimum(z * z, 900)) / np.sqrt(2 * np.pi))


def compute_ehvi_2d(mean: Floats, std: Floats, front: Floats, reference: Floats) -> Floats:
    """Return the exact expected hypervolume improvement (Emmerich, Deutz and Klinkenberg 2011).

    The region that `front` does not dominate is a union of vertical strips, and the expected
    dominated area of a strip is a product of one-dimensional expected improvements.
    """
    front = front[(front < reference).all(axis=1)]
    front = front[is_nondominated(front)] if len(front) else front
    first, second = front[front[:, 0].argsort()].T
    widths = compute_expected_improvement(np.append(first, reference[0]), mean[:, :1], std[:, :1])
    heights = compute_expected_improvement(np.append(reference[1], second), mean[:, 1:], std[:, 1:])
    return (np.diff(widths, axis=1, prepend=0) * heights).sum(axis=1)


def estimate_ehvi(mean: Floats, std: Floats, front: Floats, samples: Floats) -> Floats:
    """Return the expected fraction of `samples` that a point dominates and `front` does not."""
    open_samples = samples[~(front[:, None] <= samples).all(axis=2).any(axis=0)]
    probabilities = np.ones((len(mean), len(open_samples)))
    for column, center, width in zip(open_samples.T, mean.T, std.T, strict=True):
        # A smooth step stands in for the normal distribution function, at a fraction of its cost.
        z = (column - center[:, None]) / width[:, None]
        probabilities *= 0.5 + 0.5 * z / np.sqrt(z * z + 1)
    return probabilities.sum(axis=1) / len(samples)


def estimate_igd_improvement(mean: Floats, std: Floats, front: Floats, targets: Floats) -> Floats:
    """Return the decrease in the mean distance from `targets` to `front` that a point brings."""
    current = np.sqrt(compute_squared_distances(targets, front).min(axis=1, initial=1))
    squared = compute_squared_distances(mean, targets) + (std**2).sum(axis=1)[:, None]
    return np.maximum(current - np.sqrt(squared), 0).mean(axis=1)
