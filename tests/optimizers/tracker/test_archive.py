import numpy as np
import pytest

from asktell_dmo.optimizers.tracker.archive import COORDINATE_SEARCH_TAG, SolutionArchive
from tests.optimizers.tracker.helpers import (
    make_archive,
    make_linear_front,
    make_population,
    make_scene,
)

FRONT = make_linear_front(np.linspace(0, 1, 20))


def make_long_run(last_tag=-1):
    """Return an archive of `FRONT`, then 600 dominated solutions."""
    f = np.vstack([FRONT.f, np.linspace(2, 3, 600)[:, None] * [1, 1]])
    return make_archive(make_population(f, tags=np.repeat([-1, last_tag], [610, 10])))


@pytest.mark.parametrize(("last_tag", "end"), [(0, 620), (COORDINATE_SEARCH_TAG, 610)])
def test_truncation_keeps_the_front_and_the_latest_results(last_tag, end):
    ids = make_long_run(last_tag).truncate_to_state().ids
    assert ids.tolist() == [*range(20), *range(end - 250, end)]


def test_training_data_has_the_front_and_the_distances_from_it():
    data = make_long_run().select_training_data()
    assert len(data.y) == 250
    assert data.y[-20:] == pytest.approx(FRONT.f)
    assert data.front_distances[-20:] == pytest.approx(0)
    assert data.front_distances[:-20] == pytest.approx(data.y[:-20, 0] - 10 / 19)


def test_noisy_archive_ranks_by_estimates_and_trains_on_observations():
    scene = make_scene(noisy=True)
    estimates = np.arange(20.0)[:, None] * [1, 1]
    stored = make_archive(FRONT, scene).replace_outputs(estimates).truncate_to_state()
    archive = SolutionArchive.from_state(stored, scene)
    assert archive.ranking.front_indices.tolist() == [0]
    assert np.sort(archive.select_training_data().y[:, 0]) == pytest.approx(FRONT.f[:, 0])


def test_population_has_the_requested_size_and_both_extremes():
    population = make_archive(make_linear_front(np.linspace(0, 1, 90))).select_population()
    assert len(population) == 20
    assert population.f.min(axis=0).tolist() == [0, 0]
