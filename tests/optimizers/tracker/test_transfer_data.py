import numpy as np

from asktell_dmo.optimizers.tracker.transfer_data import append_observations, augment_training_data
from asktell_dmo.surrogates.training_data import TrainingData


def make_data(value, count=1):
    column = np.full((count, 1), float(value))
    return TrainingData.from_current(column, column, np.zeros(count))


def make_past(environment_count, max_size=100):
    past = None
    for index in range(environment_count):
        past = append_observations(past, make_data(index), np.array([float(index)]), max_size)
    return past


def test_observations_age_and_expire():
    past = make_past(15)
    assert past.ages.tolist() == list(range(12, 0, -1))
    assert past.x[:, 0].tolist() == list(range(3, 15))
    assert make_past(15, max_size=2).ages.tolist() == [2, 1]


def test_latest_observations_fill_the_remaining_capacity():
    data = augment_training_data(make_data(5, count=2), make_past(5), np.array([5.0]), max_size=4)
    assert data.y[:, 0].tolist() == [3, 4, 5, 5]
    assert data.ages.tolist() == [2, 1, 0, 0]
    assert data.context_offsets[:, 0].tolist() == [-1, -0.5, 0, 0]


def test_full_training_set_is_unchanged():
    data = make_data(5, count=4)
    assert augment_training_data(data, make_past(5), np.array([5.0]), max_size=4) is data


def test_context_of_another_length_is_not_compared():
    data = augment_training_data(make_data(2), make_past(2), np.ones(2), max_size=4)
    assert data.context_offsets.tolist() == [[0, 0]] * 3
    assert len(append_observations(make_past(2), make_data(2), np.ones(2), 4).x) == 1
