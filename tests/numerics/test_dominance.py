"""Ranks and crowding distance, compared with naive implementations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from asktell_dmo.numerics.dominance import (
    compute_crowding_distance,
    compute_pareto_ranks,
    select_by_rank_and_crowding,
)

SHAPES = st.tuples(st.integers(1, 25), st.integers(1, 4))

TIED_MATRICES = arrays(float, SHAPES, elements=st.integers(0, 4), fill=st.nothing())


def compute_reference_ranks(f, violation):
    def dominates(i, j):
        if violation[i] or violation[j]:
            return violation[i] < violation[j]
        return (f[i] <= f[j]).all() and (f[i] < f[j]).any()

    dominated, result = set(range(len(f))), np.zeros(len(f), dtype=int)
    while dominated := {j for j in dominated if any(dominates(i, j) for i in dominated)}:
        result[list(dominated)] += 1
    return result


def compute_reference_crowding(f, ranks):
    distance = np.zeros(len(f))
    for front in set(ranks):
        for column in f.T:
            indices = sorted(np.flatnonzero(ranks == front), key=column.__getitem__)
            if span := column[indices[-1]] - column[indices[0]]:
                distance[[indices[0], indices[-1]]] = np.inf
                for before, index, after in zip(indices, indices[1:], indices[2:], strict=False):
                    distance[index] += (column[after] - column[before]) / span
    return distance


@given(TIED_MATRICES, st.randoms(use_true_random=False))
def test_ranks_and_crowding_match_the_reference(f, random):
    violation = np.array([random.choice([0, 0, 0, 0.5, 2]) for _ in f])
    ranks = compute_pareto_ranks(f, violation)
    assert ranks.tolist() == compute_reference_ranks(f, violation).tolist()
    assert compute_crowding_distance(f, ranks) == pytest.approx(
        compute_reference_crowding(f, ranks)
    )


@given(SHAPES, st.integers(1, 25), st.sampled_from([0, 0.05, 3]), st.integers(0, 999))
def test_selection_matches_the_reference(shape, count, noise, seed):
    rng = np.random.default_rng(seed)
    f = rng.dirichlet(np.ones(shape[1]), shape[0]) + (noise + 1e-9) * rng.random(shape)
    ranks = compute_reference_ranks(f, np.zeros(len(f)))
    keys = np.column_stack([ranks, -compute_reference_crowding(f, ranks)])
    expected = np.array(sorted(map(tuple, keys))[:count])
    assert keys[select_by_rank_and_crowding(f, None, count)] == pytest.approx(expected)


@given(TIED_MATRICES, st.integers(1, 25))
def test_selection_with_ties_keeps_the_lowest_ranks(f, count):
    ranks, selected = (
        compute_reference_ranks(f, np.zeros(len(f))),
        select_by_rank_and_crowding(f, None, count),
    )
    assert ranks[selected].tolist() == sorted(ranks)[:count]
    assert len(set(selected)) == len(selected)
