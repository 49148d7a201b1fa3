import math

import numpy as np
import pytest

from asktell_dmo.study.papers.crtl import PAPER_ALGORITHMS, read_published_table
from asktell_dmo.study.statistics import run_friedman_test, run_pairwise_tests


def make_sample(values):
    return dict(enumerate(map(float, values)))


def test_friedman_and_nemenyi_on_published_crtl_means():
    means = read_published_table("1_migd")["mean"]
    result = run_friedman_test(
        {name: means.xs(name, level=1).to_numpy() for name in PAPER_ALGORITHMS}
    )
    expected = {"crtl": 1.262, "moead-kf": 3.345, "pps": 4.881, "tr-moead": 3.262, "kt-moead": 2.25}
    assert result.mean_ranks == pytest.approx(expected, abs=5e-4)
    assert result.chi_squared == pytest.approx(122.94, abs=5e-3)
    assert result.critical_difference == pytest.approx(0.941, abs=5e-4)


@pytest.mark.parametrize(("paired", "p"), [(False, 2 / math.comb(16, 8)), (True, 2 / 2**8)])
def test_separated_samples_have_exact_p_values_and_holm_correction(paired, p):
    baseline = np.arange(8) / 10
    samples = {
        "low": make_sample(2 * baseline - 5),
        "high": make_sample(2 * baseline + 5),
        "same": make_sample(baseline),
    }
    tests = run_pairwise_tests(make_sample(baseline), samples, paired=paired)
    assert [test.verdict for test in tests.values()] == ["better", "worse", "tie"]
    assert [test.effect for test in tests.values()] == [1, -1, 0]
    assert (tests["low"].p, tests["low"].holm_p) == pytest.approx((p, 3 * p))


@pytest.mark.parametrize(
    ("paired", "run_count", "sample_count", "verdict"),
    [
        (False, 3, 1, "too few runs"),
        (False, 4, 1, "worse"),
        (False, 4, 2, "too few runs"),
        (True, 5, 1, "too few runs"),
        (True, 6, 1, "worse"),
        (True, 0, 1, "too few runs"),
    ],
)
def test_too_few_runs_are_not_reported_as_a_tie(paired, run_count, sample_count, verdict):
    samples = {str(i): make_sample(10 + 2 * np.arange(run_count)) for i in range(sample_count)}
    assert (
        run_pairwise_tests(make_sample(range(run_count)), samples, paired=paired)["0"].verdict
        == verdict
    )


@pytest.mark.parametrize("paired", [False, True])
def test_nan_ranks_worse_than_any_value(paired):
    tests = run_pairwise_tests(
        make_sample(range(10)), {"none": make_sample([math.nan] * 10)}, paired=paired
    )
    assert tests["none"].verdict == "worse"


def test_friedman_requires_five_cases_and_handles_complete_ties():
    assert "needs at least" in str(run_friedman_test({name: np.arange(2.0) for name in "abc"}))
    assert run_friedman_test({name: np.arange(9.0) for name in "abc"}).p == 1
