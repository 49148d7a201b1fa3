"""The dynamic model's predictions, for `State.predict_outputs`."""

import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.distances import split_into_blocks
from asktell_dmo.optimizers.tracker.bayesian.fitting import fit_output_model
from asktell_dmo.optimizers.tracker.bayesian.state import BayesianState
from asktell_dmo.surrogates.dynamic.model import DynamicModel
from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene

_BLOCK_WIDTH = 2_000  # Entries of temporary arrays for each point.
# Maximum-likelihood variances are too small, as the hyperparameters were fitted to the same data.
_STD_INFLATION = 1.25


def predict_outputs(
    state: BayesianState, x: Floats, scene: Scene, rng: Generator
) -> tuple[Floats, Floats]:
    """Return the medians and standard deviations of all outputs at `x`, in the caller's units."""
    model = fit_output_model(state, scene, rng)[0]
    inputs = np.clip(scene.space.to_unit(x), -1e6, 1e6) - 0.5
    blocks = [_predict_block(model, block) for block in split_into_blocks(inputs, _BLOCK_WIDTH)]
    mean, std = map(np.vstack, zip(*blocks, strict=True))
    with np.errstate(over="ignore"):
        return model.output_transform.restore_outputs(mean), std * model.output_transform.scale


def _predict_block(model: DynamicModel, inputs: Floats) -> tuple[Floats, Floats]:
    posterior = model.compute_posterior(inputs)
    warped_std = _STD_INFLATION * posterior.compute_warped_std(posterior.group_variances)
    lower, upper = (
        model.warping.restore_outputs(posterior.warped_mean + sign * warped_std)[0]
        for sign in (-1, 1)
    )
    return posterior.mean, (upper - lower) / 2
