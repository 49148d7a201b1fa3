"""Adaptive operator selection: credit assignment, probability matching and offspring allocation."""

import numpy as np
from numpy.random import Generator

from asktell_dmo.optimizers.tracker.ranking import Ranking
from asktell_dmo.optimizers.tracker.state import OperatorStatistics
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats, Ints, Mask

# The minimum lets an operator recover. A candidate's tag is the index of its operator here, so
# saved states depend on the order. The names are the keys of `State.report`.
MIN_PROBABILITIES = {
    "short descent": 0.08,
    "descent": 0.15,
    "long descent": 0.08,
    "blend": 0.05,
    "difference": 0.04,
    "reset": 0.04,
}
N_OPERATORS = len(MIN_PROBABILITIES)
N_LOCAL_SEARCH_OPERATORS = 3
INTERPOLATION_TAG = 3

_MIN_PROBABILITIES = np.array(list(MIN_PROBABILITIES.values()))
_INITIAL_REWARDS = np.array([[0.1, 1, 1, 0.1, 0.1, 0.1], [1] * N_OPERATORS])
_DECAY = 0.8
_REWARD_EXPONENT = 0.75
_PSEUDO_REWARD, _PSEUDO_TRIALS = 1e-3, 1e-2

_DENSE_FRONT_FRACTION = 0.7  # Of the population size.
# A dense front has converged if the local search ends within this fraction of the spacing of its
# points, and interpolated offspring join it at this rate.
_CONVERGED_EPSILON = 0.2
_CONVERGED_SUCCESS_RATE = 0.75
_CONVERGED_EXTRA_POPULATIONS = 3

_GENERATION_GROWTH = 0.25  # Offspring per result received.
_MIN_GENERATION_FRACTION, _MAX_GENERATION_FRACTION = 0.25, 0.7  # Of the population size.
_MAX_LOCAL_SEARCHES = 200  # Further searches on one fit cost much and add little.
_DEFAULT_OVERSAMPLING, _SPARSE_FRONT_OVERSAMPLING = 1.2, 2.5
_WARMUP_POPULATIONS = 1.5


def assign_credit(
    statistics: OperatorStatistics,
    results: Population,
    is_on_front: Mask,
    previous: Ranking,
    population_size: int,
) -> OperatorStatistics:
    """Reward each operator by how far its offspring on the new front improve the previous front."""
    is_offspring = (results.tags >= 0) & (results.tags < N_OPERATORS)
    if not is_offspring.any():
        return statistics
    tags, is_on_front = results.tags[is_offspring], is_on_front[is_offspring]
    epsilons = previous.compute_additive_epsilon(
        previous.normalization.normalize_objectives(results.f[is_offspring])
    )
    improvements = np.clip(-epsilons, 0, 1) ** _REWARD_EXPONENT if previous.has_feasible else 1.0
    rewards = _accumulate_rewards(_get_rewards(statistics), tags, is_on_front * improvements)

    successes = statistics.interpolation_successes
    local_search_errors = np.abs(epsilons[tags < N_LOCAL_SEARCH_OPERATORS])
    if not (
        _is_front_dense(previous, population_size)
        and len(local_search_errors)
        and np.median(local_search_errors) < _CONVERGED_EPSILON / population_size
    ):
        return OperatorStatistics(rewards, successes, is_converged=False)
    outcomes = is_on_front[tags == INTERPOLATION_TAG]
    successes = _DECAY * (np.ones(2) if successes is None else successes)
    successes += np.array([outcomes.sum(), len(outcomes)])
    is_converged = bool(successes[0] > _CONVERGED_SUCCESS_RATE * successes[1])
    return OperatorStatistics(rewards, successes, is_converged)


def compute_probabilities(statistics: OperatorStatistics) -> Floats:
    """Return ``p = p_min + (1 - sum p_min) q / sum q``, where q is the squared mean reward."""
    reward_sums, trial_counts = _get_rewards(statistics)
    qualities = ((reward_sums + _PSEUDO_REWARD) / (trial_counts + _PSEUDO_TRIALS)) ** 2
    return _MIN_PROBABILITIES + (1 - _MIN_PROBABILITIES.sum()) * qualities / qualities.sum()


def allocate_offspring(
    statistics: OperatorStatistics, result_count: int, population_size: int, rng: Generator
) -> Ints:
    """Return the number of offspring of each operator in the next generation.

    Generations are small while each result changes the model much, and grow with `result_count`.
    On a converged front, cheap interpolation fills the gaps as well as the local search would.
    """
    min_size = max(int(_MIN_GENERATION_FRACTION * population_size), 2)
    max_size = max(int(_MAX_GENERATION_FRACTION * population_size), 2)
    size = min(max(int(_GENERATION_GROWTH * result_count), min_size), max_size)
    # Stochastic universal sampling keeps each count within 1 of its expected value.
    pointers = (np.arange(size) + rng.random()) / size
    tags = compute_probabilities(statistics).cumsum()[:-1].searchsorted(pointers)
    is_local_search = tags < N_LOCAL_SEARCH_OPERATORS
    tags[np.flatnonzero(is_local_search)[_MAX_LOCAL_SEARCHES:]] = INTERPOLATION_TAG
    counts = np.bincount(tags, minlength=N_OPERATORS)
    if statistics.is_converged:
        counts[INTERPOLATION_TAG] += _CONVERGED_EXTRA_POPULATIONS * population_size
    return counts


def get_oversampling_factor(result_count: int, ranking: Ranking, population_size: int) -> float:
    """Return the number of local searches per offspring. A front that stays sparse gets more."""
    is_warming_up = result_count < _WARMUP_POPULATIONS * population_size
    if is_warming_up or _is_front_dense(ranking, population_size):
        return _DEFAULT_OVERSAMPLING
    return _SPARSE_FRONT_OVERSAMPLING


def _get_rewards(statistics: OperatorStatistics) -> Floats:
    return _INITIAL_REWARDS if statistics.rewards is None else statistics.rewards


def _accumulate_rewards(totals: Floats, tags: Ints, rewards: Floats) -> Floats:
    """Decay `totals` and add one batch, scaled so that every batch has the same total weight."""
    reward_sums = np.bincount(tags, rewards / (rewards.mean() + 1e-12), N_OPERATORS)
    trial_counts = np.bincount(tags, minlength=N_OPERATORS)
    return _DECAY * totals + np.array([reward_sums, trial_counts]) * N_OPERATORS / len(tags)


def _is_front_dense(ranking: Ranking, population_size: int) -> bool:
    return len(ranking.front_indices) >= _DENSE_FRONT_FRACTION * population_size
