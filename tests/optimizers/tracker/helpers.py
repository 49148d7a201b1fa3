"""Small scenes, archives and an analytic surrogate for the tracker's unit tests."""

import tracemalloc
from contextlib import contextmanager
from types import SimpleNamespace

import attrs
import numpy as np

import asktell_dmo as dmo
from asktell_dmo.optimizers.tracker.archive import SolutionArchive
from asktell_dmo.surrogates.transforms import InputTransform, OutputTransform
from asktell_dmo.values.linear import LinearConstraints
from asktell_dmo.values.population import Population
from asktell_dmo.values.scene import Scene


def make_scene(n_variables=3, size=20, linear=None, **space_options):
    space = dmo.Space(0, np.ones(n_variables), **space_options)
    linear = linear and LinearConstraints(*(np.array(array, dtype=float) for array in linear))
    return Scene(space, size, space.lower, space.upper, 0, 0.0, np.empty(0), linear)


def make_population(f, x=None, g=None, tags=-1):
    count = len(f)
    x = np.zeros((count, 3)) if x is None else x
    g = np.empty((count, 0)) if g is None else g
    arrays = (np.array(array, dtype=float) for array in (x, f, g))
    return Population(np.arange(count), *arrays, np.empty((count, 0)), np.full(count, tags))


def make_archive(solutions, scene=None):
    return SolutionArchive.from_state(None, scene or make_scene()).add_results(solutions)


def make_linear_front(positions):
    """Return solutions with x = (t, t / 2, 0.3) and f = (t, 1 - t), for t in `positions`."""
    t = np.asarray(positions, dtype=float)
    x = np.column_stack([t, t / 2, np.full_like(t, 0.3)])
    return make_population(np.column_stack([t, 1 - t]), x)


@contextmanager
def measure_peak_memory():
    peak = SimpleNamespace()
    tracemalloc.start()
    try:
        yield peak
        peak.bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@attrs.frozen
class SphereSurrogate:
    """A `Surrogate` whose output j is ``|x - centers[j]|^2 + offsets[j]``, with a constant std."""

    centers: np.ndarray
    offsets: np.ndarray
    std: float = 0.0
    input_transform = InputTransform()

    @property
    def output_transform(self):
        return OutputTransform(self.offsets, np.ones(len(self.offsets)))

    @property
    def noise_std(self):
        return np.zeros(len(self.offsets))

    def compute_posterior(self, inputs, output_indices=None):
        differences = inputs[:, None] - self.input_transform.transform_points(self.centers)
        posterior = SpherePosterior(differences, self.std)
        return posterior if output_indices is None else posterior.select_outputs(output_indices)


class SpherePosterior:
    def __init__(self, differences, std):
        self._differences, self._std = differences, std
        self.mean, self.gradient = (differences**2).sum(axis=2), 2 * differences
        self.std = np.full_like(self.mean, std)

    def compute_hessian(self, output_weights):
        return 2 * output_weights.sum(axis=1)[:, None, None] * np.eye(self.gradient.shape[2])

    def select_outputs(self, output_indices):
        return SpherePosterior(self._differences[:, output_indices], self._std)
