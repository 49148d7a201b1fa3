"""Tr-DMOEA: search for points whose new objectives match the old front in a latent space.

M. Jiang, Z. Huang, L. Qiu, W. Huang and G. G. Yen, "Transfer learning-based dynamic multiobjective
optimization algorithms", IEEE Transactions on Evolutionary Computation 22(4), 2018.

Departures: the paper runs an interior-point solver on the true function for every solution. Here a
few (1+1) evolution strategies of fixed length replace it, and their evaluations are counted.
Objectives are normalised, and a search prefers the lower violation.
"""

from collections.abc import Callable

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.response_state import MAX_ROUNDS
from asktell_dmo.numerics.distances import compute_rbf_kernel
from asktell_dmo.numerics.dominance import normalize_objectives
from asktell_dmo.numerics.subset_selection import select_uniform_subset
from asktell_dmo.responses._common.history import extract_pareto_set
from asktell_dmo.responses._common.imports import prepare_model
from asktell_dmo.responses._common.sampling import resize_to_population, translate_points
from asktell_dmo.values.history import History, Probe, Proposal
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import require_integer

_REGULARIZATION = 0.5  # The trade-off parameter mu.
# The one-fifth success rule: 1.5 * 0.9**4 is about 1.
_INITIAL_STD, _SUCCESS_FACTOR, _FAILURE_FACTOR = 0.1, 1.5, 0.9
_MAX_NORMALIZED_OBJECTIVE = 1e6


@attrs.frozen(kw_only=True)
class TransferComponents:
    """Transfers the last Pareto front by transfer component analysis (TCA) in objective space.

    Parameters
    ----------
    samples : int, default 30
        The number of random points of each environment to which TCA is fitted.
    components : int, default 20
        The dimension of the latent space.
    searches : int, default 20
        The number of points of the old front to search for.
    steps : int, default 10
        The number of evaluations in each search, at most 16.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    samples: int = attrs.field(default=30, validator=require_integer(1, 1000))
    components: int = attrs.field(default=20, validator=require_integer(1))
    searches: int = attrs.field(default=20, validator=require_integer(1))
    steps: int = attrs.field(default=10, validator=require_integer(1, MAX_ROUNDS))

    def prepare(self, scene: Scene) -> None:
        prepare_model(scene, "scipy.linalg")

    def __call__(self, history: History, rng: Generator) -> Proposal | Probe:
        front = extract_pareto_set(history.past[-1].population, history.space)
        references = front[select_uniform_subset(front.f, min(self.searches, history.size))]
        x = history.repair(references.x)
        if history.rounds == 0:
            # The uniform points come first, so that `Environment.sample` starts with them.
            return Probe(np.vstack([history.uniform(self.samples, rng), x]))
        # The searches need no memo: their state is recomputed from the tags of the results.
        trials = history.probed[history.probed.tags >= self.samples]
        rounds, searches = np.divmod(trials.tags - self.samples, len(references))
        ranks = np.full((history.rounds, len(references)), np.inf)
        ranks[rounds, searches] = self._rank_trials(trials, references.f[searches], history)
        best_ranks = np.minimum.accumulate(ranks)
        is_best = ranks[rounds, searches] == best_ranks[-1, searches]
        x[searches[is_best]] = trials.x[is_best]
        if history.rounds >= self.steps:
            return Proposal(resize_to_population(x, history, rng))
        factors = np.where(best_ranks[1:] < best_ranks[:-1], _SUCCESS_FACTOR, _FAILURE_FACTOR)
        std = _INITIAL_STD * factors.prod(axis=0)
        return Probe(translate_points(x, std[:, None] * rng.normal(size=x.shape), history))

    def _rank_trials(self, trials: Population, reference_f: Floats, history: History) -> Floats:
        """Rank `trials` by violation, and then by latent distance from `reference_f`."""
        source = history.past[-1].sample.f[: self.samples]
        target = history.probed.f[history.probed.tags < self.samples]
        embed = fit_transfer_components(source, target, self.components)
        distances = np.linalg.norm(embed(trials.f) - embed(reference_f), axis=1)
        return np.lexsort((distances, history.space.violation(trials))).argsort().astype(float)


def fit_transfer_components(
    source: Floats, target: Floats, component_count: int
) -> Callable[[Floats], Floats]:
    """Return the TCA embedding (Pan et al. 2011).

    It minimises the maximum mean discrepancy between the samples while preserving their variance:
    its weights are the leading generalised eigenvectors of ``(K H K, K L K + mu I)``.
    """
    from scipy.linalg import eigh

    training_f = np.vstack([source, target])
    normalized_f = normalize_objectives(training_f)
    kernel = compute_rbf_kernel(normalized_f, normalized_f, 1.0)
    sizes = len(source), len(target)
    # L has rank 1, so K L K is the outer product of this vector with itself.
    discrepancy = kernel @ np.repeat([1 / max(sizes[0], 1), -1 / max(sizes[1], 1)], sizes)
    centered = kernel - kernel.mean(axis=0)  # H K
    cost = np.outer(discrepancy, discrepancy) + _REGULARIZATION * np.eye(len(training_f))
    weights = eigh(centered.T @ centered, cost)[1][:, -component_count:]

    def embed(f: Floats) -> Floats:
        with np.errstate(over="ignore"):
            queries = normalize_objectives(f, training_f)
        queries = np.clip(queries, -_MAX_NORMALIZED_OBJECTIVE, _MAX_NORMALIZED_OBJECTIVE)
        return compute_rbf_kernel(queries, normalized_f, 1.0) @ weights

    return embed
