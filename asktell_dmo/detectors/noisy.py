"""Change detection for noisy outputs, by a hypothesis test with a chosen false-alarm rate.

A few points are fixed for the environment, and evaluated in every check. Student's t-test compares
each output of each point with its own earlier observations, so the noise may be heteroscedastic.
Fisher's method combines the points, and the Bonferroni correction covers the outputs.
"""

from importlib import import_module

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import Detector, Verdict
from asktell_dmo.values.history import Probe
from asktell_dmo.values.memo import Memo, MemoRecord, memo_field
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import require_integer, require_number

# The baseline stops growing here, which bounds the memo and makes a slow drift detectable.
_MAX_OBSERVATIONS = 24
# Selection favours solutions with favourable noise; this many standard deviations are forgiven.
_SELECTION_BIAS_STD = 2.0
# Quantised observations can agree by chance, so a point's standard deviation is at least this
# fraction of the pooled one.
_MIN_STD_RATIO = 0.25
_MIN_RELATIVE_STD = 1e-9


@attrs.frozen(eq=False)
class NoisySentinelsState(MemoRecord):
    """The fixed points and their observations, with NaN where there is none.

    Attributes
    ----------
    x : ndarray, shape (n_points, n_variables)
    last_observation : ndarray, shape (n_points, n_outputs)
        The observation that is not yet in the baseline. At first it is from the population.
    baseline : ndarray, shape (n_observations, n_points, n_outputs), or None
        None until the environment's first check has been judged.
    """

    x: Floats
    last_observation: Floats = memo_field("last")
    baseline: Floats | None = None


@attrs.frozen(kw_only=True)
class NoisySentinels(Detector):
    """Tests for a change, estimating the noise variance from repeated evaluations.

    Parameters
    ----------
    count : int, default 8
        The number of points that a check evaluates, at most 1,000.
    repeats : int, default 4
        The evaluations of each point in an environment's first check, from 2 to 24.
    false_alarms : float, default 0.002
        The significance level: an upper bound on the false-alarm probability of one check, under
        Gaussian noise.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    count: int = attrs.field(default=8, validator=require_integer(1, 1000))
    repeats: int = attrs.field(default=4, validator=require_integer(2, _MAX_OBSERVATIONS))
    false_alarms: float = attrs.field(default=0.002, validator=require_number(1e-12, 0.5))

    def prepare(self, scene: Scene) -> None:
        import_module("scipy.special")

    def sentinels(self, population: Population, memo: Memo, scene: Scene, rng: Generator) -> Probe:
        if memo and (state := NoisySentinelsState.from_memo(memo)).baseline is not None:
            return Probe(state.x)
        solutions = population.drop_duplicates()
        solutions = solutions[rng.permutation(len(solutions))[: self.count]]
        missing_count = self.count - len(solutions)
        x = np.vstack([solutions.x, scene.uniform(missing_count, rng)])
        outputs = np.pad(solutions.outputs, [(0, missing_count), (0, 0)], constant_values=np.nan)
        return Probe(np.tile(x, (self.repeats, 1)), NoisySentinelsState(x, outputs).to_memo())

    def judge(self, results: Population, memo: Memo, scene: Scene) -> Verdict:
        state = NoisySentinelsState.from_memo(memo)
        repeat_count = self.repeats if state.baseline is None else 1
        observations = np.full((repeat_count, *state.last_observation.shape), np.nan)
        observations[np.divmod(results.tags, self.count)] = results.outputs
        if state.baseline is None:
            p_value = _compute_p_value(observations, state.last_observation, _SELECTION_BIAS_STD)
            baseline, last_observation = observations, np.full_like(observations[0], np.nan)
        else:
            p_value = _compute_p_value(state.baseline, observations[0], 0.0)
            # The baseline lags by one check, so a change that is missed once can still be found.
            baseline = np.concatenate([state.baseline, state.last_observation[None]])
            last_observation = observations[0]
        # Sort each point's NaN entries last, so that truncation removes them first.
        order = np.isnan(baseline).argsort(axis=0, kind="stable")[:_MAX_OBSERVATIONS]
        state = NoisySentinelsState(
            state.x, last_observation, np.take_along_axis(baseline, order, 0)
        )
        return Verdict(p_value < self.false_alarms, state.to_memo())


def _compute_p_value(baseline: Floats, observation: Floats, bias_std: float) -> float:
    """Return an upper bound on the p-value of `observation`, under the hypothesis of no change.

    The shapes are those of `NoisySentinelsState`. `bias_std` is subtracted from each z-score.
    """
    from scipy.special import chdtrc, stdtr

    counts = np.isfinite(baseline).sum(axis=0)
    is_testable = (counts >= 2) & np.isfinite(observation)
    if not is_testable.any():
        return 1.0
    baseline_magnitude = np.fmax.reduce(np.abs(baseline), axis=(0, 1))
    magnitude = np.fmax(baseline_magnitude, np.fmax.reduce(np.abs(observation)))
    scale = np.where(magnitude > 0, magnitude, 1.0)
    baseline, observation = baseline / scale, observation / scale
    counts, point_counts = np.maximum(counts, 2), np.maximum(is_testable.sum(axis=0), 1)
    means = np.nansum(baseline, axis=0) / counts
    variances = is_testable * np.nansum((baseline - means) ** 2, axis=0) / (counts - 1)
    pooled_std = np.sqrt(variances.sum(axis=0) / point_counts)
    min_std = np.maximum(_MIN_STD_RATIO * pooled_std, _MIN_RELATIVE_STD)
    z_scores = np.abs(observation - means) / np.maximum(np.sqrt(variances), min_std)
    # The prediction interval for one new observation: t = z / sqrt(1 + 1/n), with n - 1 degrees.
    t = np.maximum(z_scores - bias_std, 0.0) / np.sqrt(1 + 1 / counts)
    p_values = np.where(is_testable, 2 * stdtr(counts - 1, -t), 1.0)
    # Fisher's method: -2 sum(log p) is chi-squared, with two degrees of freedom for each point.
    chi_squared = -2 * np.log(np.maximum(p_values, np.finfo(float).tiny)).sum(axis=0)
    return float(chdtrc(2 * point_counts, chi_squared).min() * observation.shape[1])
