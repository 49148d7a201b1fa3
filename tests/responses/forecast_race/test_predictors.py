import numpy as np
import pytest

from asktell_dmo.responses.forecast_race.predictors import PREDICTORS, CentroidSeries

TIMES = np.array([0, 1, 3, 4, 4.5, 7, 8, 11])
UNIFORM_TIMES = np.arange(8.0)
CONTEXTS = np.random.default_rng(1).random((8, 2))
REGIMES = np.array([[0, 0], [1, 0], [0.2, 1]])

MOTIONS = {
    "stay": (TIMES, np.ones((8, 2))),
    "velocity": (TIMES, np.outer(TIMES, [1, -2])),
    "acceleration": (TIMES, np.outer(TIMES**2, [1, -2])),
    "autoregression": (UNIFORM_TIMES, np.sin(0.7 * UNIFORM_TIMES[:, None] + [0, 1]) + 3),
    "context": (UNIFORM_TIMES, CONTEXTS @ [[1, 2], [-1, 0.5]]),
    "step back": (UNIFORM_TIMES, REGIMES[np.arange(8) % 2]),
    "analogue": (UNIFORM_TIMES, REGIMES[np.arange(8) % 3]),
    "recall": (UNIFORM_TIMES, np.outer([0, 1, 2, 3, 4, 3, 2, 1], [1, 1])),
}


@pytest.mark.parametrize("name", MOTIONS)
def test_each_predictor_is_exact_on_its_motion_model(name):
    times, centroids = MOTIONS[name]
    weights = PREDICTORS[name](CentroidSeries(centroids[:-1], times, CONTEXTS))
    assert weights @ centroids[:-1] == pytest.approx(centroids[-1])
    assert weights.sum() == pytest.approx(1)


def test_context_matching_scales_each_variable():
    contexts = np.array([[1e6, 0.1], [2e6, 0.9], [1e6, 0.8], [3e6, 0.5], [1.1e6, 0.75]])
    assert (
        PREDICTORS["same context"](CentroidSeries(np.eye(4), UNIFORM_TIMES[:5], contexts)).argmax()
        == 2
    )


def test_one_environment_supports_only_the_constant_prediction():
    series = CentroidSeries(np.ones((1, 2)), UNIFORM_TIMES[:2], np.empty((2, 0)))
    assert [name for name in PREDICTORS if series.compute_weights(name) is not None] == ["stay"]


@pytest.mark.parametrize("times", [[0, 0, 1], [0, 1, 1e6]], ids=["repeated", "distant"])
def test_ill_conditioned_extrapolation_is_rejected(times):
    series = CentroidSeries(np.eye(2), np.array(times, dtype=float), np.empty((3, 0)))
    assert series.compute_weights("velocity") is None
