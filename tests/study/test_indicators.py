"""Compare the indicators with direct implementations of their definitions."""

import math

import numpy as np
import pytest

from asktell_dmo.study import indicators
from asktell_dmo.study.indicators import (
    capped_migd,
    hypervolume,
    hypervolume_ratio,
    igd,
    igd_plus,
    reference_point,
    score,
    spacing,
    summarize,
)
from asktell_dmo.values.errors import ArgumentError

FRONT = [[0, 1], [0.5, 0.5], [1, 0]]


@pytest.mark.parametrize("objective_count", [1, 2, 3, 5])
def test_distances_follow_their_definitions(objective_count):
    f, front = np.split(np.random.default_rng(0).normal(size=(50, objective_count)), [20])
    offsets = f - front[:, None]
    assert igd(f, front) == pytest.approx(np.linalg.norm(offsets, axis=2).min(axis=1).mean())
    plus_distances = np.linalg.norm(offsets.clip(0), axis=2)
    assert igd_plus(f, front) == pytest.approx(plus_distances.min(axis=1).mean())
    for norm in (1, 2):
        nearest = np.sort(np.linalg.norm(f - f[:, None], norm, axis=2))[:, 1]
        assert spacing(f, norm=norm) == pytest.approx(nearest.std(ddof=1))
    assert spacing(f) == spacing(f, norm=1)


def test_hypervolume_of_a_known_front():
    s = np.linspace(0, 1, 20_001)
    front = np.c_[s**2, 1 - s]
    assert hypervolume(front, [1.5, 1.5]) == pytest.approx(1.91667, abs=1e-4)
    assert hypervolume(front, reference_point(front)) == pytest.approx(0.87667, abs=1e-4)


def test_hypervolume_ignores_points_beyond_the_reference():
    assert hypervolume([[0, 0, 1], [1, 1, 0], [3, -9, -9]], [2, 2, 2]) == 5


def test_default_reference_handles_negative_and_constant_objectives():
    assert reference_point([[-30, 2], [-10, 2]]).tolist() == pytest.approx([-8, 2.1])
    assert hypervolume_ratio([[1, 1]], [[1, 1]]) == 1


def test_ratio_uses_one_reference_point():
    assert hypervolume_ratio([[0.5, 0.5]], FRONT) == pytest.approx(0.36 / 0.46)
    assert hypervolume_ratio([[0.5, 0.5]], FRONT, [2, 2]) == pytest.approx(2.25 / 3.25)


@pytest.mark.parametrize("empty", [[], np.empty((0, 2))])
def test_empty_set_has_the_worst_score(empty):
    result = score(empty, FRONT)
    assert result.igd == result.igd_plus == math.inf
    assert result.points == result.hypervolume == result.hypervolume_ratio == 0
    assert math.isnan(result.spacing)
    assert math.isnan(spacing(empty))


def test_score_ignores_dominated_and_duplicate_points():
    assert score([*FRONT, [0, 1], [0.6, 0.6]], FRONT) == score(FRONT, FRONT)


def test_summary_reports_infeasible_environments():
    uneven = [[0, 1], [0.1, 0.9], [1, 0]]
    feasible_scores = [score(uneven, FRONT), score([[30, 40]], FRONT)]
    summary = summarize(iter([*feasible_scores, score([], FRONT)]))
    assert (summary.environments, summary.infeasible, summary.single_point) == (3, 1, 1)
    assert summary.capped_migd == pytest.approx(
        (feasible_scores[0].igd + 2 * indicators.IGD_CAP) / 3
    )
    assert summary.migd == pytest.approx((feasible_scores[0].igd + feasible_scores[1].igd) / 2)
    assert summary.migd_plus == pytest.approx(
        (feasible_scores[0].igd_plus + feasible_scores[1].igd_plus) / 2
    )
    assert summary.mhv == feasible_scores[0].hypervolume / 2
    assert summary.mean_hypervolume_ratio == feasible_scores[0].hypervolume_ratio / 2
    assert summary.mean_spacing == spacing(uneven)
    assert "nothing feasible in 1 of 3 environments" in str(summary)


def test_summary_without_any_feasible_environment():
    summary = summarize([score([], FRONT)], cap=3)
    assert summary.capped_migd == 3
    assert math.isnan(summary.migd)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: igd([[np.nan, 1]], FRONT), "f: expected finite values, got nan"),
        (lambda: igd_plus([[0, 1]], [[np.inf, 1]]), "front: expected finite"),
        (lambda: igd([[0, 1, 2]], FRONT), r"f: expected shape \(any, 2\)"),
        (lambda: igd(FRONT, np.empty((0, 2))), "front: .*at least one point"),
        (lambda: score([[-np.inf, 0, 0]], np.eye(3)), "f: expected finite"),
        (lambda: hypervolume(FRONT, 2), "reference: .*one value for each"),
        (lambda: hypervolume(np.zeros(32), np.ones(32)), "reference: .*1 to 31"),
        (lambda: hypervolume(FRONT, [2, np.inf]), "reference: expected finite"),
        (lambda: hypervolume_ratio(FRONT, FRONT, [0, 0]), "reference: .*beyond"),
        (lambda: hypervolume_ratio(FRONT, FRONT, [2, 2, 2]), "reference: expected 2 values"),
        (lambda: spacing(FRONT, norm=3), "norm: "),
        (lambda: summarize([]), "scores: "),
        (lambda: summarize([0.1]), "scores: "),
        (lambda: capped_migd([0.1, np.nan]), "igds: "),
        (lambda: capped_migd([0.1], cap=-1), "cap: "),
    ],
)
def test_invalid_argument_raises(call, message):
    with pytest.raises(ArgumentError, match=message):
        call()
