"""PPS: forecast the population's centre by autoregression, and translate its manifold.

A. Zhou, Y. Jin and Q. Zhang, "A population prediction strategy for evolutionary dynamic
multiobjective optimization", IEEE Transactions on Cybernetics 44(1), 2014.

Departures: variables are normalised, and a series too short for the fit is extrapolated linearly.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import MAX_DEPTH
from asktell_dmo.numerics.distances import find_nearest
from asktell_dmo.numerics.learning.autoregression import forecast_autoregression
from asktell_dmo.numerics.variation import repair_bounce_back
from asktell_dmo.responses._common.imports import OLS_MODULE, prepare_model
from asktell_dmo.responses._common.sampling import pad_with_uniform, subsample_points
from asktell_dmo.values.history import History, Proposal
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import require_integer


@attrs.frozen(kw_only=True)
class PopulationPrediction:
    """The population prediction strategy, fitted to all environments in the history.

    Until the history has more than `order` environments, it keeps half the population and
    reinitialises the rest. It therefore needs a depth of ``order + 1``. The autoregression
    replaces linear extrapolation from ``2 * order + 1`` environments; the paper uses 23.

    Parameters
    ----------
    order : int, default 3
        The order p of the autoregression.

    Raises
    ------
    ArgumentError
        If `order` is out of range.
    """

    order: int = attrs.field(default=3, validator=require_integer(1, MAX_DEPTH))

    @property
    def min_depth(self) -> int:
        return self.order + 1

    def prepare(self, scene: Scene) -> None:
        prepare_model(scene, OLS_MODULE)

    def __call__(self, history: History, rng: Generator) -> Proposal:
        space, x = history.space, history.past[-1].x
        if len(history.past) < self.min_depth:
            retained = subsample_points(x, history.size // 2, rng)
            return Proposal(pad_with_uniform(retained, history, rng))
        populations = [space.to_unit(past.x) for past in history.past]
        centers = np.array([points.mean(axis=0) for points in populations])
        center, center_variance = forecast_autoregression(centers, self.order)
        manifold, previous_manifold = populations[-1] - centers[-1], populations[-2] - centers[-2]
        # The manifold's variance is D^2 / n, for the mean nearest-neighbour distance D.
        nearest = previous_manifold[find_nearest(manifold, previous_manifold)]
        distance = np.linalg.norm(manifold - nearest, axis=1).mean()
        std = np.sqrt(center_variance + distance**2 / space.n_variables)
        predicted = center + manifold + std * rng.normal(size=x.shape)
        # Clipping one range beyond the bounds prevents overflow, and does not affect the repair.
        predicted = space.from_unit(np.clip(predicted, -1.0, 2.0))
        repaired = repair_bounce_back(predicted, x, history.lower, history.upper)
        return Proposal(history.repair(repaired))
