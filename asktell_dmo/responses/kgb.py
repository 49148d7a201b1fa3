"""KGB-DMOEA: classify past Pareto-optimal solutions as useful or not, and sample useful ones.

Y. Ye, L. Li, Q. Lin, K.-C. Wong, J. Li and Z. Ming, "Knowledge guided Bayesian classification for
dynamic multi-objective optimization", Knowledge-Based Systems 250, 2022.

Departures: the archive is bounded and grows once at each change, variables are normalised, and
clusters are compared by constrained dominance.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.learning.clustering import compute_cluster_means, merge_clusters
from asktell_dmo.responses._common.history import extract_pareto_set
from asktell_dmo.responses._common.imports import prepare_model
from asktell_dmo.responses._common.sampling import (
    add_gaussian_noise,
    denormalize_and_repair,
    pad_with_uniform,
    subsample_points,
)
from asktell_dmo.values.history import History, Probe, Proposal
from asktell_dmo.values.memo import MemoRecord
from asktell_dmo.values.records import Floats, Ints, Mask
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import require_integer, require_number

_MIN_VARIANCE = 1e-24  # Gaussian naive Bayes cannot be fitted to identical points.


@attrs.frozen(eq=False)
class ClusteredArchive(MemoRecord):
    """Past Pareto sets in normalised variables, oldest first, with each point's cluster."""

    points: Floats
    labels: Ints


@attrs.frozen(kw_only=True)
class BayesianKnowledge:
    """Screens candidates with a naive Bayes classifier, trained on an archive of Pareto sets.

    Parameters
    ----------
    clusters : int, default 13
        The number of clusters in the archive. The mean of each is evaluated.
    candidates : int, default 50
        The number of uniform points to classify, as a multiple of the population size.
    capacity : int, default 20
        The maximum size of the archive, as a multiple of the population size.
    noise : float, default 0.1
        The standard deviation of the noise on useful points, as a fraction of each range.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    clusters: int = attrs.field(default=13, validator=require_integer(1, 1000))
    candidates: int = attrs.field(default=50, validator=require_integer(0, 1000))
    capacity: int = attrs.field(default=20, validator=require_integer(1, 1000))
    noise: float = attrs.field(default=0.1, validator=require_number(0, 1))

    def prepare(self, scene: Scene) -> None:
        prepare_model(scene, "sklearn.naive_bayes")

    def __call__(self, history: History, rng: Generator) -> Proposal | Probe:
        if history.rounds == 0:
            archive = self._update_archive(history)
            return Probe(_compute_means(archive, history), archive.to_memo())
        archive, space, size = ClusteredArchive.from_memo(history.memo), history.space, history.size
        points = archive.points
        # A probe's tag is the label of its cluster. Non-dominated clusters are useful.
        is_useful = np.isin(archive.labels, extract_pareto_set(history.probed, space).tags)
        archived = denormalize_and_repair(points[is_useful] if is_useful.any() else points, history)
        candidates = add_gaussian_noise(archived, self.noise, history, rng)
        if is_useful.any() and not is_useful.all() and points.var(axis=0).max() > _MIN_VARIANCE:
            candidates = np.vstack([history.uniform(self.candidates * size, rng), candidates])
            candidates = candidates[_predict_useful(space.to_unit(candidates), points, is_useful)]
        by_priority = [
            _compute_means(archive, history),
            subsample_points(candidates, size, rng),
            subsample_points(archived, size, rng),
        ]
        return Proposal(pad_with_uniform(np.vstack(by_priority)[:size], history, rng))

    def _update_archive(self, history: History) -> ClusteredArchive:
        """Add the last Pareto set as singleton clusters, drop the oldest points, and merge."""
        space, max_size = history.space, self.capacity * history.size
        points = space.to_unit(extract_pareto_set(history.past[-1].population, space).x)
        labels = np.arange(len(points)) + self.clusters
        if history.memo:
            archive = ClusteredArchive.from_memo(history.memo)
            points = np.vstack([archive.points, points])
            labels = np.concatenate([archive.labels, labels])
        points, labels = points[-max_size:], labels[-max_size:]
        max_clusters = min(self.clusters, history.size)
        return ClusteredArchive(points, merge_clusters(points, labels, max_clusters))


def _compute_means(archive: ClusteredArchive, scene: Scene) -> Floats:
    return denormalize_and_repair(compute_cluster_means(archive.points, archive.labels), scene)


def _predict_useful(candidates: Floats, points: Floats, is_useful: Mask) -> Mask:
    from sklearn.naive_bayes import GaussianNB

    return GaussianNB().fit(points, is_useful).predict(candidates)
