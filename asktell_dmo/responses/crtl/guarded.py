"""Our variant of CRTL-DMOEA, which never discards the last population.

It forecasts the centroid of the entire Pareto set, because those of single clusters are noisy. It
also screens candidates near the forecast, and proposes the last population both translated and
unchanged, so that the optimiser selects on evaluated objectives.
"""

from typing import ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.learning.autoregression import forecast_autoregression
from asktell_dmo.responses._common.history import compute_centroid_series
from asktell_dmo.responses._common.sampling import (
    denormalize_and_repair,
    subsample_points,
    translate_points,
)
from asktell_dmo.responses.centroid import shift_centroid
from asktell_dmo.responses.crtl.centroids import (
    MAX_SERIES_LENGTH,
    ClusterState,
    compute_cluster_centroids,
)
from asktell_dmo.responses.crtl.published import ClusterTransfer
from asktell_dmo.responses.reevaluate import reevaluate
from asktell_dmo.values.history import History, Probe
from asktell_dmo.values.memo import memo_field
from asktell_dmo.values.records import Floats
from asktell_dmo.values.validation import require_bool, require_integer, require_number

_MAX_STEP_MULTIPLE = 1.5


@attrs.frozen(eq=False)
class GuardedClusterState(ClusterState):
    """Adds the forecast displacement of the Pareto set, of shape (n_variables,)."""

    displacement: Floats = memo_field("step")


@attrs.frozen(kw_only=True)
class GuardedClusterTransfer(ClusterTransfer):
    """`ClusterTransfer` that also proposes the last population and forecasts of it.

    It needs a depth of 2, and uses up to 23 environments.

    Parameters
    ----------
    candidates : int, default 20
        The number of points to screen, as a multiple of the population size.
    noise : float, default 0.02
        The minimum standard deviation around the forecast, as a fraction of each range.
    keep_probes : bool, default True
        Whether the target samples are proposed too.
    samples, rounds, sharpness, clusters, order
        As in `ClusterTransfer`.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    min_depth: ClassVar[int] = 2

    candidates: int = attrs.field(default=20, validator=require_integer(1, 1000))
    noise: float = attrs.field(default=0.02, validator=require_number(0, 1))
    keep_probes: bool = attrs.field(default=True, validator=require_bool)

    def _make_target_probe(self, history: History, rng: Generator) -> Probe:
        centroids = compute_cluster_centroids(history, self.clusters, rng)
        series = compute_centroid_series(history, MAX_SERIES_LENGTH)
        displacement = forecast_autoregression(series, self.order)[0] - series[-1]
        uniform = history.uniform(self._count_samples(history), rng)
        x = np.vstack([uniform, denormalize_and_repair(centroids + displacement, history)])
        return Probe(x, GuardedClusterState(centroids[None], displacement).to_memo())

    def _read_state(self, history: History) -> GuardedClusterState:
        return GuardedClusterState.from_memo(history.memo)

    def _sample_candidates(self, history: History, rng: Generator) -> Floats:
        count = self.candidates * history.size // 2
        return np.vstack([self._sample_forecast(count, history, rng), history.uniform(count, rng)])

    def _build_population(self, screened: Floats, history: History, rng: Generator) -> Floats:
        screened = subsample_points(screened, history.size // 2, rng)
        shifted, unchanged = shift_centroid(history, rng).x, reevaluate(history, rng).x
        padding = self._sample_forecast(history.size - len(screened), history, rng)
        return np.vstack([shifted, unchanged, screened, padding])

    def _sample_forecast(self, count: int, history: History, rng: Generator) -> Floats:
        """Translate random old solutions along the displacement, with noise proportional to it."""
        x, displacement = history.past[-1].x, self._read_state(history).displacement
        std = max(np.sqrt(np.mean(displacement**2)) / 2, self.noise)
        noise = std * rng.normal(size=(count, len(displacement)))
        steps = rng.uniform(0, _MAX_STEP_MULTIPLE, (count, 1)) * displacement + noise
        return translate_points(x[rng.integers(len(x), size=count)], steps, history)
