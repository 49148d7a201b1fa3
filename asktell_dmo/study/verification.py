"""Check that a user's problem still returns what a stored run observed.

The cache key covers the problem's code, but not the data files or external programs behind it.
So the recorded points are evaluated again. A deterministic output must be reproduced up to
rounding. A noisy output must pass a t-test for a shift of its mean.
"""

from collections.abc import Callable, Sequence

import cloudpickle
import numpy as np

from asktell_dmo.problems import Problem
from asktell_dmo.study.recording import EnvironmentRecord, hash_array
from asktell_dmo.study.scoring import find_true_front
from asktell_dmo.values.records import Floats

# Vectorised code may round differently in a batch of another size.
_RELATIVE_TOLERANCE = 1e-11
# The nominal probability of recomputing a run of an unchanged noisy problem.
_SIGNIFICANCE_LEVEL = 1e-3


def verify_records(problem: Problem, records: Sequence[EnvironmentRecord]) -> bool:
    """Return whether `problem` is consistent with a run's `records`, one for each environment."""
    problem = cloudpickle.loads(cloudpickle.dumps(problem))  # A simulator may have internal state.
    shifts, noise = [], []
    for k, record in enumerate(records):
        if not _verify_digests(problem, k, record):
            return False
        first = _reevaluate_record(problem, k, record, order=1)
        mismatch = _subtract_outputs(first, np.vstack([record.final, record.sampled]))
        if not mismatch.any():
            continue
        # The reversed order also exposes noise that is reseeded in every call.
        second = _reevaluate_record(problem, k, record, order=-1)
        is_noisy = _subtract_outputs(second, first).any(axis=0)
        if mismatch[:, ~is_noisy].any():
            return False
        first, second = (
            _reevaluate_rows(problem.evaluate, problem, k, record.recent, order)
            for order in (1, -1)
        )
        shifts.append(_subtract_outputs(first, record.recent))
        noise.append(_subtract_outputs(second, first))
    return not (shifts and detect_mean_shift(shifts, noise))


def _verify_digests(problem: Problem, k: int, record: EnvironmentRecord) -> bool:
    if record.context_digest and record.context_digest != hash_array(problem.context(k)):
        return False
    return not record.front_digest or record.front_digest == hash_array(find_true_front(problem, k))


def _reevaluate_record(problem: Problem, k: int, record: EnvironmentRecord, order: int) -> Floats:
    final = _reevaluate_rows(problem.exact, problem, k, record.final, order)
    return np.vstack([final, _reevaluate_rows(problem.evaluate, problem, k, record.sampled, order)])


def _reevaluate_rows(
    evaluate: Callable[[Floats, int], Sequence[Floats]],
    problem: Problem,
    k: int,
    rows: Floats,
    order: int,
) -> Floats:
    """Return `rows` with new outputs, evaluated forwards (`order` 1) or backwards (-1)."""
    if not len(rows):
        return rows
    x = rows[::order, : problem.space.n_variables]
    with np.errstate(all="ignore"):
        return np.hstack([x, *evaluate(x.copy(), k)])[::order]


def _subtract_outputs(new: Floats, old: Floats) -> Floats:
    """Return ``new - old`` with rounding errors set to 0, followed by as many failure columns.

    A failure column is the change in the indicator of a non-finite value, so that random failures
    are tested like any other noise.
    """
    is_new_finite, is_old_finite = np.isfinite(new), np.isfinite(old)
    new, old = (np.where(is_new_finite & is_old_finite, values, 0.0) for values in (new, old))
    # An active constraint is near 0 but has the rounding error of its terms. The lower quartile
    # estimates their size even if most outputs are large penalty values.
    scale = np.abs(old) + np.quantile(np.abs(old), 0.25, axis=0, method="lower")
    difference = np.where(np.abs(new - old) > _RELATIVE_TOLERANCE * scale, new - old, 0.0)
    return np.hstack([difference, is_old_finite.astype(float) - is_new_finite])


def detect_mean_shift(shifts: Sequence[Floats], noise: Sequence[Floats]) -> bool:
    """Return whether an output's mean has shifted, in one environment or over all of them.

    Each entry is an environment's (n_points, n_outputs) differences: `shifts` between a new
    evaluation and the recorded one, `noise` between two new evaluations. For an unchanged problem
    both have the same distribution, so `noise` provides the standard error of a t-test. The tests
    are Bonferroni-corrected.
    """
    from scipy import stats

    counts = np.array([[len(block)] for block in noise])
    variances = np.array([np.mean(block**2, axis=0) for block in noise])
    means = np.array([block.mean(axis=0) for block in shifts])
    is_noisy = variances.any(axis=0)
    if means[:, ~is_noisy].any() or not is_noisy.any():
        return bool(means.any())
    variances, means = variances[:, is_noisy], means[:, is_noisy]
    pooled_variance = variances.mean(axis=0)
    # Kish's design effect: 1 for independent noise, and n_points if one draw covers a call.
    noise_means = np.array([block.mean(axis=0) for block in noise])[:, is_noisy]
    design_effect = np.maximum(np.mean(counts * noise_means**2, axis=0) / pooled_variance, 1)
    mean_variances = np.maximum(variances, pooled_variance) * design_effect / counts
    overall_t = means.sum(axis=0) / np.sqrt(mean_variances.sum(axis=0))
    t = np.vstack([means / np.sqrt(mean_variances), overall_t])
    p_values = 2 * stats.t.sf(np.abs(t), df=counts.sum() / design_effect)
    return bool(p_values.min() < _SIGNIFICANCE_LEVEL / p_values.size)
