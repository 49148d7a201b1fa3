import numpy as np
import pytest

from asktell_dmo.surrogates.dynamic.failure_model import FailureModel
from tests.surrogates.dynamic.helpers import make_inputs


@pytest.mark.parametrize("random_rate", [0, 0.15])
def test_points_are_moved_just_outside_the_region(random_rate):
    rng = np.random.default_rng(0)
    x, queries = rng.random((200, 3)), rng.random((200, 3))
    is_failed = (x[:, 0] + x[:, 1] < 0.8) | (rng.random(200) < random_rate)
    repaired = FailureModel.fit(make_inputs(x, 1), is_failed).repair_points(queries)
    sums, is_far_outside = repaired[:, :2].sum(axis=1), queries[:, :2].sum(axis=1) > 1.3
    assert np.mean(sums < 0.8) < 0.03
    assert np.median(sums[queries[:, :2].sum(axis=1) < 0.8]) < 1.1
    assert (repaired[is_far_outside] == queries[is_far_outside]).all()


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.8])
def test_random_failures_mark_no_region(rate):
    rng = np.random.default_rng(0)
    assert FailureModel.fit(make_inputs(rng.random((150, 4)), 1), rng.random(150) < rate) is None
