"""Autoencoding prediction: learn the linear map between the last two Pareto sets, and reapply it.

L. Feng, W. Zhou, W. Liu, Y.-S. Ong and K. C. Tan, "Solving dynamic multiobjective problem via
autoencoding evolutionary search", IEEE Transactions on Cybernetics 52(5), 2022.

Departures: solutions are paired by position on the front, the map is fitted to normalised
variables, and predictions are subsampled at random, which limits the cost to one population.
"""

from typing import ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.learning.autoencoder import fit_linear_map
from asktell_dmo.responses._common.history import extract_pareto_set, match_pareto_sets
from asktell_dmo.responses._common.imports import ASSIGNMENT_MODULE, prepare_model
from asktell_dmo.responses._common.sampling import (
    denormalize_and_repair,
    pad_with_uniform,
    subsample_points,
)
from asktell_dmo.values.history import History, Proposal
from asktell_dmo.values.scene import Scene


@attrs.frozen
class Autoencoding:
    """Proposes up to half predictions, up to half old solutions, and uniform points for the rest.

    It has no settings, and needs a depth of 2.
    """

    min_depth: ClassVar[int] = 2

    def prepare(self, scene: Scene) -> None:
        prepare_model(scene, ASSIGNMENT_MODULE)

    def __call__(self, history: History, rng: Generator) -> Proposal:
        space, half_size = history.space, history.size // 2
        *previous, last = (extract_pareto_set(past.population, space) for past in history.past[-2:])
        x = subsample_points(last.x, half_size, rng)
        if previous:
            matrix = fit_linear_map(*match_pareto_sets(previous[0], last, space))
            predicted = space.to_unit(subsample_points(last.x, half_size, rng)) @ matrix
            x = np.vstack([denormalize_and_repair(predicted, history), x])
        return Proposal(pad_with_uniform(x, history, rng))
