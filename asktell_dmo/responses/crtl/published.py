"""CRTL-DMOEA as published, and the paper's two ablations.

The last environment cannot be evaluated again, so the source samples are results that it already
has: the solution nearest to each centroid, and its initial random points. The paper specifies only
the number of clusters; the other defaults are ours.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.distances import find_nearest
from asktell_dmo.responses._common.history import extract_pareto_set
from asktell_dmo.responses._common.imports import (
    ASSIGNMENT_MODULE,
    OLS_MODULE,
    SVM_MODULE,
    prepare_model,
)
from asktell_dmo.responses._common.sampling import pad_with_uniform, resize_to_population
from asktell_dmo.responses.crtl.centroids import (
    MAX_SERIES_LENGTH,
    ClusterState,
    forecast_centroids,
)
from asktell_dmo.responses.crtl.screening import screen_candidates
from asktell_dmo.values.history import History, Probe, Proposal
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import require_bool, require_integer, require_number

_MAX_ORDER = MAX_SERIES_LENGTH // 2


@attrs.frozen(kw_only=True)
class ClusterForecast:
    """The ablation without regression, which proposes forecast centroids and uniform points.

    Parameters
    ----------
    clusters : int, default 10
        The number of clusters, limited to the population size.
    order : int, default 3
        The order of the autoregression, at most 11.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    clusters: int = attrs.field(default=10, validator=require_integer(1))
    order: int = attrs.field(default=3, validator=require_integer(1, _MAX_ORDER))

    def prepare(self, scene: Scene) -> None:
        prepare_model(scene, ASSIGNMENT_MODULE, OLS_MODULE)

    def __call__(self, history: History, rng: Generator) -> Proposal | Probe:
        centroids, state = forecast_centroids(history, self.clusters, self.order, rng)
        return Proposal(pad_with_uniform(centroids, history, rng), state.to_memo())


@attrs.frozen(kw_only=True)
class RegressionTransfer:
    """The ablation without clusters. The source is the last Pareto set, and the target is uniform.

    Parameters
    ----------
    samples : float, default 0.6
        The number of uniform target samples, as a fraction of the population size.
    candidates : int, default 50
        The number of points to screen, as a multiple of the population size.
    rounds : int, default 10
        The number of boosting rounds.
    sharpness : float, default 1.0
        The RBF kernel's gamma, multiplied by the number of variables.
    noise : float, default 0.3
        The standard deviation of the copies that pad the population, as a fraction of each range.
        It is large because screening often leaves only a few points, close together.
    keep_probes : bool, default False
        Whether the target samples are proposed too. The paper discards them, which causes most
        of the method's error.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    samples: float = attrs.field(default=0.6, validator=require_number(0, 1))
    candidates: int = attrs.field(default=50, validator=require_integer(1, 1000))
    rounds: int = attrs.field(default=10, validator=require_integer(1, 1000))
    sharpness: float = attrs.field(default=1.0, validator=require_number(1e-6, 1e6))
    noise: float = attrs.field(default=0.3, validator=require_number(0, 1))
    keep_probes: bool = attrs.field(default=False, validator=require_bool)

    def prepare(self, scene: Scene) -> None:
        prepare_model(scene, SVM_MODULE)

    def __call__(self, history: History, rng: Generator) -> Proposal | Probe:
        if history.rounds == 0:
            return self._make_target_probe(history, rng)
        source, target = self._select_source(history), history.probed
        candidates = self._sample_candidates(history, rng)
        screened = screen_candidates(
            candidates, source, target, history.space, self.rounds, self.sharpness
        )
        x = self._build_population(screened, history, rng)
        if self.keep_probes:
            x = np.vstack([x, target.x])
        return Proposal(x)

    def _count_samples(self, history: History) -> int:
        return max(round(self.samples * history.size), 1)

    def _make_target_probe(self, history: History, rng: Generator) -> Probe:
        return Probe(history.uniform(self._count_samples(history), rng))

    def _select_source(self, history: History) -> Population:
        return extract_pareto_set(history.past[-1].population, history.space)

    def _sample_candidates(self, history: History, rng: Generator) -> Floats:
        return history.uniform(self.candidates * history.size, rng)

    def _build_population(self, screened: Floats, history: History, rng: Generator) -> Floats:
        return resize_to_population(screened, history, rng, self.noise)


@attrs.frozen(kw_only=True)
class ClusterTransfer(RegressionTransfer):
    """The full method, whose source and target samples include the clusters' centroids.

    Parameters
    ----------
    samples : float, default 0.5
        The number of uniform target samples, as a fraction of the population size.
    candidates, rounds, sharpness, noise, keep_probes
        As in `RegressionTransfer`.
    clusters, order
        As in `ClusterForecast`.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    samples: float = attrs.field(default=0.5, validator=require_number(0, 1))
    clusters: int = attrs.field(default=10, validator=require_integer(1))
    order: int = attrs.field(default=3, validator=require_integer(1, _MAX_ORDER))

    def prepare(self, scene: Scene) -> None:
        prepare_model(scene, SVM_MODULE, ASSIGNMENT_MODULE, OLS_MODULE)

    def _make_target_probe(self, history: History, rng: Generator) -> Probe:
        centroids, state = forecast_centroids(history, self.clusters, self.order, rng)
        # The uniform points come first, so that `Environment.sample` starts with them.
        x = np.vstack([history.uniform(self._count_samples(history), rng), centroids])
        return Probe(x, state.to_memo())

    def _read_state(self, history: History) -> ClusterState:
        return ClusterState.from_memo(history.memo)

    def _select_source(self, history: History) -> Population:
        last, centroids = history.past[-1], self._read_state(history).trajectories[-1]
        nearest = find_nearest(centroids, history.space.to_unit(last.population.x))
        return last.population[nearest] + last.sample[: self._count_samples(history)]
