"""The data and the learnt parameters of the dynamic model. The keys are part of the file format."""

import attrs
import numpy as np

from asktell_dmo.surrogates.dynamic.environments import EnvironmentKernels
from asktell_dmo.surrogates.dynamic.gaussian_process import TrainingInputs
from asktell_dmo.values.memo import MemoRecord
from asktell_dmo.values.records import Floats, Ints, Mask

SHIFT_COUNT = 2  # One for the objectives, and one for the constraints.
_MAX_STEPS = 1e6


@attrs.frozen(eq=False)
class Observations(MemoRecord):
    """Results of recent environments, oldest first.

    Attributes
    ----------
    x : ndarray of shape (n_points, n_variables)
        In the unit box.
    y : ndarray of shape (n_points, n_outputs)
        Minimised objectives, then constraints. A failed evaluation has NaN.
    environments : ndarray of shape (n_points,)
    front_distances : ndarray of shape (n_points,)
        The log of one plus the normalised distance behind the environment's front.
    is_regular : ndarray of bool, shape (n_points,)
        False for a failure, and for a result with an outlier such as a penalty value.
    """

    x: Floats
    y: Floats
    environments: Ints
    front_distances: Floats
    is_regular: Mask

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Mask | Ints) -> Observations:
        return Observations(*(column[rows] for column in attrs.astuple(self, recurse=False)))

    def __add__(self, other: Observations) -> Observations:
        columns = (attrs.astuple(part, recurse=False) for part in (self, other))
        return Observations(*map(np.concatenate, zip(*columns, strict=True)))

    @property
    def is_successful(self) -> Mask:
        return ~np.isnan(self.y[:, 0])


@attrs.frozen(eq=False)
class EnvironmentTable(MemoRecord):
    """The environments of the observations, by increasing index.

    `shift_offsets` has shape (n_environments, SHIFT_COUNT, n_variables).
    """

    indices: Ints
    times: Floats
    contexts: Floats
    shift_offsets: Floats

    def __getitem__(self, rows: Mask | Ints) -> EnvironmentTable:
        return EnvironmentTable(*(column[rows] for column in attrs.astuple(self, recurse=False)))

    def add_environment(self, index: int, time: float, context: Floats) -> EnvironmentTable:
        """Return the table with this environment. One without a context gets the nearest one."""
        if index in self.indices:
            return self
        contexts, position = self.contexts, int(self.indices.searchsorted(index))
        if len(context) > contexts.shape[1]:
            contexts = np.tile(context, (len(contexts), 1))
        elif len(context) < contexts.shape[1]:
            context = contexts[0]
        offsets = self.shift_offsets[position - 1] if position else 0
        return EnvironmentTable(
            np.insert(self.indices, position, index),
            np.insert(self.times, position, time),
            np.insert(contexts, position, context, axis=0),
            np.insert(self.shift_offsets, position, offsets, axis=0),
        )

    def standardize_contexts(self) -> tuple[Floats, Floats]:
        """Return the contexts mapped to [-1, 1], and their half range."""
        low, high = 0.5 * self.contexts.min(axis=0), 0.5 * self.contexts.max(axis=0)
        scale = np.where(high > low, high - low, 1)
        return (self.contexts - (low + high)) / scale, scale

    def make_inputs(
        self, observations: Observations, shifts: Floats | None = None
    ) -> TrainingInputs:
        """Return the model's inputs, with the last environment as the current one."""
        positions = self.indices.searchsorted(observations.environments)
        if shifts is None:
            shifts = np.zeros((len(self.indices), observations.x.shape[1]))
        points = observations.x - shifts[positions]
        center = points.mean(axis=0)
        kernels = EnvironmentKernels.create(self._compute_steps(), self.standardize_contexts()[0])
        distances = observations.front_distances
        return TrainingInputs(points - center, positions, kernels, distances, center, shifts[-1])

    def _compute_steps(self) -> Floats:
        """Return the times in units of the median time between consecutive environments."""
        gaps, counts = np.diff(0.5 * self.times), np.diff(self.indices)
        if not (gaps > 0).any():
            return self.indices.astype(float)
        with np.errstate(over="ignore"):
            steps = gaps / np.median((gaps / counts)[gaps > 0])
        return np.append(0, np.minimum(steps, _MAX_STEPS).cumsum())


@attrs.frozen(eq=False)
class ModelParameters(MemoRecord):
    """What one fit passes to the next.

    Attributes
    ----------
    kernel_states, challenger_states : ndarray of shape (n_groups, 3, n_hyperparameters)
        The Rprop states of each group's process, and of its rival with the other kind of warping.
    warping_indices : ndarray of shape (n_outputs,)
    shift_coefficients : ndarray of shape (SHIFT_COUNT, n_features, n_variables)
        For contexts that are standardised by `context_scale`.
    shift_prior_states : ndarray of shape (SHIFT_COUNT, 3, 5)
    """

    kernel_states: Floats
    challenger_states: Floats
    warping_indices: Ints
    shift_coefficients: Floats
    shift_prior_states: Floats
    context_scale: Floats
