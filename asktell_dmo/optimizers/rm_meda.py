"""RM-MEDA.

Q. Zhang, A. Zhou and Y. Jin, "RM-MEDA: a regularity model-based multiobjective estimation of
distribution algorithm", IEEE Transactions on Evolutionary Computation 12(1), 2008.

Departures: the model is fitted to normalised variables, selection uses constrained dominance, and
a degenerate population is mutated instead of modelled.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import Offspring, Optimizer, Search
from asktell_dmo.numerics.dominance import compute_pareto_ranks
from asktell_dmo.numerics.learning.clustering import fit_local_pca
from asktell_dmo.numerics.subset_selection import truncate_by_crowding
from asktell_dmo.numerics.variation import apply_polynomial_mutation, repair_bounce_back
from asktell_dmo.parallel.thread_limits import limit_to_one_thread
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import require_integer, require_number

# Smaller clusters overfit, so the noise variance collapses and the search converges prematurely.
_MIN_SOLUTIONS_PER_CLUSTER = 15
_SPARE_COUNT = 4


@attrs.frozen(kw_only=True)
class RMMEDA(Optimizer):
    """RM-MEDA, which samples a piecewise linear model of the Pareto set with Gaussian noise.

    Parameters
    ----------
    clusters : int, default 5
        The number of local PCA clusters. At most one for every 15 solutions is used.
    extension : float, default 0.25
        The extension of a cluster's range at each end, as a fraction of that range.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    clusters: int = attrs.field(default=5, validator=require_integer(1))
    extension: float = attrs.field(default=0.25, validator=require_number(0, 10))

    def select(self, search: Search, results: Population, scene: Scene, rng: Generator) -> Search:
        solutions = search.population + results
        ranks = compute_pareto_ranks(solutions.f, scene.space.violation(solutions))
        max_rank = np.sort(ranks)[: scene.size][-1]
        accepted, last_front = np.flatnonzero(ranks < max_rank), np.flatnonzero(ranks == max_rank)
        truncated = truncate_by_crowding(solutions.f[last_front], scene.size - len(accepted))
        return Search(solutions[np.concatenate([accepted, last_front[truncated]])])

    def breed(self, search: Search, scene: Scene, rng: Generator) -> Offspring:
        x, space = search.population.x, scene.space
        parents = x[np.resize(np.arange(len(x)), scene.size + _SPARE_COUNT)]
        with limit_to_one_thread():
            samples = self._sample_model(space.to_unit(x), len(parents), space.n_objectives, rng)
        if samples is None:
            x = apply_polynomial_mutation(parents, scene.lower, scene.upper, rng)
        else:
            x = repair_bounce_back(space.from_unit(samples), parents, scene.lower, scene.upper)
        return Offspring(x, scene.size)

    def _sample_model(
        self, normalized_x: Floats, count: int, objective_count: int, rng: Generator
    ) -> Floats | None:
        """Fit the model and return `count` samples, or None if every cluster has zero volume."""
        cluster_count = max(min(self.clusters, len(normalized_x) // _MIN_SOLUTIONS_PER_CLUSTER), 1)
        # By the regularity property, the Pareto set is a manifold of dimension m - 1.
        model = fit_local_pca(normalized_x, cluster_count, max(objective_count - 1, 1), rng)
        dimension, variable_count = model.components.shape[1:]
        minima, maxima = np.zeros((2, cluster_count, dimension))
        variances = np.zeros(cluster_count)
        for cluster in np.unique(model.labels):
            centered = normalized_x[model.labels == cluster] - model.means[cluster]
            scores = centered @ model.components[cluster].T
            minima[cluster], maxima[cluster] = scores.min(axis=0), scores.max(axis=0)
            # This equals the mean of the remaining eigenvalues of the covariance matrix.
            residual = np.sum((centered - scores @ model.components[cluster]) ** 2)
            degrees_of_freedom = (len(centered) - 1) * (variable_count - dimension)
            variances[cluster] = residual / max(degrees_of_freedom, 1)
        volumes = (maxima - minima).prod(axis=1)
        if not volumes.any():
            return None
        labels = rng.choice(cluster_count, count, p=volumes / volumes.sum())
        fractions = rng.uniform(-self.extension, 1 + self.extension, (count, dimension))
        scores = minima[labels] + fractions * (maxima - minima)[labels]
        means = model.means[labels] + np.einsum("id,idv->iv", scores, model.components[labels])
        return means + np.sqrt(variances[labels, None]) * rng.normal(size=means.shape)
