"""TrAdaBoost for regression and classification."""

import numpy as np
import pytest
from sklearn.svm import SVR

from asktell_dmo.numerics.distances import compute_rbf_kernel
from asktell_dmo.numerics.learning import boosting


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_one_boosting_round_equals_svr(rng):
    x, queries = rng.random((50, 3)), rng.random((20, 3))
    y, kernel = 7 + 3 * np.sin(3 * x.sum(axis=1)), compute_rbf_kernel(x, x, 2.0)
    model = boosting.fit_boosted_regressor(kernel, y, np.arange(50) >= 25, 1)
    baseline = SVR(gamma=2.0, C=10, epsilon=0.01, tol=0.01).fit(x, (y - y.mean()) / y.std())
    expected = y.mean() + y.std() * baseline.predict(queries)
    assert np.allclose(
        boosting.predict_ensembles([model], queries, x, 2.0)[:, 0], expected, atol=0.02
    )


def test_boosting_resists_negative_transfer(rng):
    x, queries, is_target = rng.random((100, 2)), rng.random((200, 2)), np.arange(100) >= 80
    y, kernel = np.where(is_target, x[:, 0], 1 - x[:, 0]), compute_rbf_kernel(x, x, 1.0)
    models = [boosting.fit_boosted_regressor(kernel, y, is_target, rounds) for rounds in (1, 10)]
    baseline, boosted = np.abs(
        boosting.predict_ensembles(models, queries, x, 1.0) - queries[:, :1]
    ).mean(axis=0)
    assert boosted < baseline / 5


def test_classifier_predicts_a_minority_class(rng):
    x = rng.random((200, 2))
    labels, kernel = np.linalg.norm(x - 0.7, axis=1) < 0.12, compute_rbf_kernel(x, x, 2.0)
    model = boosting.fit_boosted_classifier(kernel, labels, np.arange(200) >= 100, np.ones(200), 6)
    scores = boosting.predict_ensembles([model], np.array([[0.7, 0.7], [0.3, 0.4]]), x, 2.0)
    assert (scores[:, 0] > 0).tolist() == [True, False]


def test_ensemble_returns_the_weighted_median():
    for weights, expected in ([1.0, 1, 1], 2), ([3.0, 1, 1], 9):
        model = boosting.Ensemble(np.zeros((1, 3)), np.zeros(3), np.array(weights))
        assert model.compute_weighted_median(np.array([[9.0, 1, 2]])) == [expected]
