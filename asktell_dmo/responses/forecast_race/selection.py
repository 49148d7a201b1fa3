"""The default response: probe several predictors, then sample around the best one's prediction."""

from typing import ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.responses.forecast_race.backtesting import (
    PREDICTOR_NAMES,
    normalize_and_clip,
    rank_predictions,
)
from asktell_dmo.responses.forecast_race.state import ForecastRaceState, PredictedSets
from asktell_dmo.values.history import History, Probe, Proposal, estimate_budget, limit_population
from asktell_dmo.values.memo import Memo
from asktell_dmo.values.records import Floats, Ints

# The numbers of predictions, probes and samples all follow from the population size, which is
# capped so that the response leaves most of a small budget to the optimiser.
_POPULATION_PER_PREDICTION, _PREDICTION_COUNT_BOUNDS = 5, (3, 8)
_POPULATION_PER_PROBE, _PROBE_COUNT_BOUNDS = 25, (1, 3)
_SAMPLE_FRACTION, _MIN_SAMPLE_COUNT = 0.45, 2

_MAX_NORMALIZED_SCORE = 1e6
_VIOLATION_PENALTY = 0.1
# The samples' standard deviation, relative to the distance between the two best predictions.
_RELATIVE_STD, _STD_BOUNDS = 0.2, (0.003, 0.1)
_LOG2_STD_FACTOR_RANGE = (-2, 1)
_WIN_DECAY = 0.9


@attrs.frozen
class ForecastRace:
    """The default response: online selection among predictors of the Pareto set.

    It evaluates a few points of each of the best predictions, and samples the new population around
    the one that scores best. It has no settings, and never waits for an outstanding result.
    See docs/tracker.md.
    """

    yields_to_model: ClassVar[bool] = True

    def __call__(self, history: History, rng: Generator) -> Proposal | Probe:
        """Return the probes in an environment's first call, and the population in its second."""
        state = ForecastRaceState.from_memo(history.memo)
        history = attrs.evolve(
            history, size=limit_population(history.size, estimate_budget(history.past))
        )
        if not history.rounds or state.predictions is None:
            return _probe_predictions(history, state)
        order = _rank_by_probes(history, len(state.predictions.normalized_x))
        samples = _sample_population(state.predictions.normalized_x[order[:2]], history.size, rng)
        win_counts = _WIN_DECAY * state.win_counts
        win_counts[state.predictions.predictor_indices[order[0]]] += 1
        x = np.vstack([history.probed.x, history.space.from_unit(samples)])
        return Proposal(history.repair(x), ForecastRaceState(win_counts).to_memo())

    def report(self, memo: Memo) -> dict[str, float]:
        """Return each predictor's fraction of the recent wins."""
        win_counts = ForecastRaceState.from_memo(memo).win_counts
        fractions = win_counts / (win_counts.sum() or 1)
        return dict(zip(PREDICTOR_NAMES, fractions.tolist(), strict=True))


def _get_probes_per_prediction(population_size: int) -> int:
    return int(np.clip(population_size // _POPULATION_PER_PROBE, *_PROBE_COUNT_BOUNDS))


def _probe_predictions(history: History, state: ForecastRaceState) -> Probe:
    """Return a probe of each of the best predictions, at the same anchor points."""
    count = int(np.clip(history.size // _POPULATION_PER_PREDICTION, *_PREDICTION_COUNT_BOUNDS))
    indices, sets = map(np.array, zip(*rank_predictions(history, count), strict=True))
    predictions = PredictedSets(indices, np.clip(sets, 0, 1))
    # The first anchor points are the front's extremes, which are the least representative.
    anchors = history.space.n_objectives + np.arange(_get_probes_per_prediction(history.size))
    x = history.space.from_unit(
        np.concatenate(predictions.normalized_x[:, anchors % sets.shape[1]])
    )
    memo = attrs.evolve(state, predictions=predictions).to_memo()
    return Probe(history.repair(x), memo, share=0)


def _rank_by_probes(history: History, prediction_count: int) -> Ints:
    """Order the predictions by their probes' mean normalised objective plus a violation penalty.

    A prediction with a missing result comes last, and ties keep the order of the backtests.
    """
    probed, previous_f = history.probed, history.past[-1].population.f
    normalized_f = normalize_and_clip(probed.f, previous_f, _MAX_NORMALIZED_SCORE)
    penalties = _VIOLATION_PENALTY * history.space.violation(probed)
    scores = np.full((prediction_count, _get_probes_per_prediction(history.size)), np.inf)
    scores.flat[probed.tags] = normalized_f.mean(axis=1) + penalties
    return scores.mean(axis=1).argsort(kind="stable")


def _sample_population(best_sets: Floats, population_size: int, rng: Generator) -> Floats:
    """Return the first of `best_sets`, with Gaussian noise scaled by its distance from the last."""
    best, runner_up = best_sets[0], best_sets[-1]
    count = max(int(_SAMPLE_FRACTION * population_size), _MIN_SAMPLE_COUNT)
    std = np.clip(_RELATIVE_STD * np.sqrt(((best - runner_up) ** 2).mean()), *_STD_BOUNDS)
    stds = std * 2 ** rng.uniform(*_LOG2_STD_FACTOR_RANGE, (count, 1))
    x = best[np.arange(count) % len(best)]
    return x + stds * rng.standard_normal(x.shape)
