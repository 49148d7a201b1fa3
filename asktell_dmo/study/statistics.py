"""Non-parametric tests of differences between algorithms. Lower values are better.

References
----------
J. Demsar, "Statistical comparisons of classifiers over multiple data sets", JMLR 7, 2006.
"""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import attrs
import numpy as np
from scipy import stats
from statsmodels.stats.multitest import multipletests

from asktell_dmo.values.records import Floats

ALPHA = 0.05
_MIN_FRIEDMAN_ALGORITHMS = 3
# With fewer cases, the chi-squared approximation of Friedman's statistic is poor.
_MIN_FRIEDMAN_CASES = 5

# A metric's value in each run, by seed.
type Sample = Mapping[int, float]
type TestVerdict = Literal["better", "tie", "worse", "too few runs"]


@attrs.frozen
class PairwiseTest:
    """The test of one algorithm against the baseline on one case.

    `effect` is the rank-biserial correlation: 1 if the algorithm is always better, -1 if always
    worse. The field names are the columns of tests.csv.
    """

    p: float
    holm_p: float
    effect: float
    verdict: TestVerdict


class _RankTest(NamedTuple):
    p: float
    effect: float
    min_p: float  # The smallest exact p-value that these sample sizes allow.


_NO_DATA = _RankTest(p=1.0, effect=math.nan, min_p=1.0)


def run_pairwise_tests(
    baseline: Sample, samples: Mapping[str, Sample], *, paired: bool
) -> dict[str, PairwiseTest]:
    """Test each of `samples` against `baseline`, two-sided, with Holm's correction.

    NaN ranks worse than any number. The verdict is "too few runs" if even completely separated
    samples could not be significant after the correction.
    """
    if not samples:
        return {}
    run_test = _run_signed_rank_test if paired else _run_rank_sum_test
    tests = [run_test(sample, baseline) for sample in samples.values()]
    holm_p_values = multipletests([test.p for test in tests], method="holm")[1].tolist()
    return {
        name: PairwiseTest(test.p, holm_p, test.effect, _decide_verdict(test, holm_p, len(tests)))
        for name, test, holm_p in zip(samples, tests, holm_p_values, strict=True)
    }


def _decide_verdict(test: _RankTest, holm_p: float, test_count: int) -> TestVerdict:
    # With ties SciPy uses a normal approximation, which can fall below min_p for small samples.
    if holm_p < ALPHA and test.min_p < ALPHA:
        return "better" if test.effect > 0 else "worse"
    return "too few runs" if test.min_p * test_count >= ALPHA else "tie"


def _run_rank_sum_test(sample: Sample, baseline: Sample) -> _RankTest:
    if not (sample and baseline):
        return _NO_DATA
    values = _replace_nan_with_worst(np.array([*sample.values(), *baseline.values()]))
    min_p = 2 / math.comb(len(values), len(sample))
    if not np.ptp(values):
        return _RankTest(1.0, 0.0, min_p)
    result = stats.mannwhitneyu(values[: len(sample)], values[len(sample) :])
    effect = 1 - 2 * result.statistic / len(sample) / len(baseline)  # r = 1 - 2U / (n1 n2)
    return _RankTest(float(result.pvalue), effect, min_p)


def _run_signed_rank_test(sample: Sample, baseline: Sample) -> _RankTest:
    pairs = [(sample[seed], baseline[seed]) for seed in sample if seed in baseline]
    if not pairs:
        return _NO_DATA
    min_p = 2 / 2 ** len(pairs)
    improvements = np.diff(_replace_nan_with_worst(np.array(pairs)), axis=1).ravel()
    improvements = improvements[improvements != 0]
    if not len(improvements):
        return _RankTest(1.0, 0.0, min_p)
    ranks = stats.rankdata(np.abs(improvements))
    effect = ranks @ np.sign(improvements) / ranks.sum()  # r = (W+ - W-) / (W+ + W-)
    return _RankTest(float(stats.wilcoxon(improvements).pvalue), effect, min_p)


def _replace_nan_with_worst(values: Floats) -> Floats:
    """Replace NaN so that it, and any difference from it, ranks above all other values."""
    is_number = ~np.isnan(values)
    return np.where(is_number, values, 1 + 3 * np.abs(values[is_number]).max(initial=0))


@attrs.frozen
class FriedmanTest:
    """Friedman's test over cases, with Nemenyi's critical difference between mean ranks.

    With too few cases or algorithms, the last three fields are NaN.
    """

    mean_ranks: dict[str, float]
    case_count: int
    chi_squared: float = math.nan
    p: float = math.nan
    critical_difference: float = math.nan

    def __str__(self) -> str:
        if math.isnan(self.p):
            return (
                f"Friedman's test needs at least {_MIN_FRIEDMAN_ALGORITHMS} algorithms and "
                f"{_MIN_FRIEDMAN_CASES} cases."
            )
        conclusion = (
            f"Mean ranks more than {self.critical_difference:.3f} apart differ (Nemenyi)."
            if self.p < ALPHA
            else "The mean ranks do not differ significantly."
        )
        return f"Friedman: chi-squared {self.chi_squared:.2f}, p = {self.p:.2g}. {conclusion}"


def run_friedman_test(means: Mapping[str, Floats]) -> FriedmanTest:
    """Rank algorithms by their `means`, each of shape (n_cases,)."""
    values = _replace_nan_with_worst(np.column_stack(list(means.values())))
    case_count, algorithm_count = values.shape
    mean_ranks = dict(zip(means, stats.rankdata(values, axis=1).mean(axis=0).tolist(), strict=True))
    if algorithm_count < _MIN_FRIEDMAN_ALGORITHMS or case_count < _MIN_FRIEDMAN_CASES:
        return FriedmanTest(mean_ranks, case_count)
    all_tied = not np.ptp(values, axis=1).any()
    chi_squared, p = (0.0, 1.0) if all_tied else stats.friedmanchisquare(*values.T)
    # CD = q_alpha * sqrt(k (k + 1) / (6 N)), for k algorithms and N cases.
    q_alpha = stats.studentized_range.ppf(1 - ALPHA, algorithm_count, np.inf) / math.sqrt(2)
    difference = q_alpha * math.sqrt(algorithm_count * (algorithm_count + 1) / (6 * case_count))
    return FriedmanTest(mean_ranks, case_count, float(chi_squared), float(p), float(difference))
