"""The observations to which a surrogate is fitted."""

import attrs
import numpy as np

from asktell_dmo.values.records import Floats, Ints, Mask


@attrs.frozen(eq=False)
class TrainingData:
    """Observations of the current environment, and optionally of past ones.

    Attributes
    ----------
    x : ndarray of shape (n_observations, n_inputs)
    y : ndarray of shape (n_observations, n_outputs)
    front_distances : ndarray of shape (n_observations,)
        The normalised distance of each observation from its environment's Pareto front.
    ages : ndarray of shape (n_observations,)
        The number of changes since each observation. At least one age is 0.
    context_offsets : ndarray of shape (n_observations, n_context_variables)
        Each observation's context minus the current context, scaled to [-1, 1].
    """

    x: Floats
    y: Floats
    front_distances: Floats
    ages: Ints
    context_offsets: Floats

    @classmethod
    def from_current(cls, x: Floats, y: Floats, front_distances: Floats) -> TrainingData:
        """Return training data whose observations all belong to the current environment."""
        return cls(x, y, front_distances, np.zeros(len(x), dtype=np.int64), np.empty((len(x), 0)))

    def __getitem__(self, mask: Mask) -> TrainingData:
        return TrainingData(*(array[mask] for array in attrs.astuple(self, recurse=False)))
