"""Generate valid candidates.

Steps and standard deviations are in normalised variables. Results are in the caller's units.
"""

import numpy as np
from numpy.random import Generator

from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene

_PADDING_STD = 0.05


def denormalize_and_repair(normalized_x: Floats, scene: Scene) -> Floats:
    """Return the valid points nearest to `normalized_x`, in the caller's units."""
    return scene.repair(scene.space.from_unit(np.clip(normalized_x, 0.0, 1.0)))


def translate_points(x: Floats, steps: Floats, scene: Scene) -> Floats:
    """Add one step to all points, or one to each, and repair. A zero step adds no rounding."""
    return scene.repair(x + np.clip(steps, -1.0, 1.0) * scene.space.width)


def add_gaussian_noise(x: Floats, std: float, scene: Scene, rng: Generator) -> Floats:
    """Add independent Gaussian noise to every variable, and repair."""
    return translate_points(x, std * rng.normal(size=x.shape), scene)


def sample_around(x: Floats, count: int, std: float, scene: Scene, rng: Generator) -> Floats:
    """Sample `count` points from a Gaussian mixture with one component at each point of `x`."""
    return add_gaussian_noise(x[rng.integers(len(x), size=count)], std, scene, rng)


def subsample_points(x: Floats, count: int, rng: Generator) -> Floats:
    """Sample up to `count` points without replacement."""
    return x[rng.permutation(len(x))[:count]]


def resize_to_population(
    x: Floats, scene: Scene, rng: Generator, std: float = _PADDING_STD
) -> Floats:
    """Return `scene.size` points, by subsampling a non-empty `x` or adding noisy copies."""
    if len(x) >= scene.size:
        return subsample_points(x, scene.size, rng)
    return np.vstack([x, sample_around(x, scene.size - len(x), std, scene, rng)])


def pad_with_uniform(x: Floats, scene: Scene, rng: Generator) -> Floats:
    """Repair `x`, and append uniform points until there are `scene.size`."""
    return np.vstack([scene.repair(x), scene.uniform(max(scene.size - len(x), 0), rng)])
