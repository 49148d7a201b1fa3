"""Transfer learning: past environments' observations pad the training set of a new one."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from asktell_dmo.optimizers.tracker.state import PastObservations
from asktell_dmo.surrogates.training_data import TrainingData
from asktell_dmo.values.records import Floats

_MAX_AGE = 12  # In changes of environment.
_MAX_AUGMENTED_SIZE = 250


def append_observations(
    past: PastObservations | None, data: TrainingData, context: Floats, max_size: int
) -> PastObservations:
    """Return the latest `max_size` of `past` and the ending environment's `data`, aged by 1.

    `past` is dropped if its contexts have another length than `context`.
    """
    contexts = np.tile(context, (len(data.x), 1))
    arrays: list[NDArray[Any]] = [data.x, data.y, data.front_distances, data.ages, contexts]
    if past is not None and past.contexts.shape[1] == len(context):
        past_arrays = attrs.astuple(past, recurse=False)
        arrays = [np.concatenate(pair) for pair in zip(past_arrays, arrays, strict=True)]
    x, y, front_distances, ages, contexts = arrays
    kept = np.flatnonzero(ages < _MAX_AGE)[-max_size:]
    return PastObservations(x[kept], y[kept], front_distances[kept], ages[kept] + 1, contexts[kept])


def augment_training_data(
    data: TrainingData, past: PastObservations | None, context: Floats, max_size: int
) -> TrainingData:
    """Return `data`, preceded by the latest observations of `past`, up to `max_size` in total."""
    capacity = min(max_size, _MAX_AUGMENTED_SIZE) - len(data.x)
    if past is None or capacity <= 0:
        return data
    latest = slice(-capacity, None)
    x = np.concatenate([past.x[latest], data.x])
    context_offsets = np.zeros((len(x), len(context)))
    if past.contexts.shape[1] == len(context):
        offsets = 0.5 * past.contexts[latest] - 0.5 * context  # Halving prevents overflow.
        context_offsets[: len(offsets)] = offsets / np.maximum(np.abs(offsets).max(axis=0), 1e-300)
    return TrainingData(
        x,
        np.concatenate([past.y[latest], data.y]),
        np.concatenate([past.front_distances[latest], data.front_distances]),
        np.concatenate([past.ages[latest], data.ages]),
        context_offsets,
    )
