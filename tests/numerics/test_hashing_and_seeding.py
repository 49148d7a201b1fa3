"""The kernel's candidate hashes and random generators."""

import numpy as np

from asktell_dmo.kernel.rng import make_generator
from asktell_dmo.kernel.trials.deduplication import hash_rows


def test_hashes_distinguish_integer_vectors():
    grid = np.indices([12] * 5).reshape(5, -1).T.astype(float)
    assert len(set(hash_rows(grid))) == len(grid)
    assert hash_rows(np.array([[0.0]])) == hash_rows(np.array([[-0.0]]))


def test_each_seed_and_counter_has_its_own_generator():
    draws = [make_generator(seed, step).random() for seed in (1, 11) for step in (1, 11)]
    assert len(set(draws)) == 4
    first, second = make_generator(1, 1).spawn(2)
    assert first.random() != second.random()
    assert make_generator(1, 1).random() == draws[0]
