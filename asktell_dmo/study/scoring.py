"""Score an algorithm's front against a reference front."""

from collections.abc import Sequence

import numpy as np

from asktell_dmo.numerics.dominance import is_nondominated, normalize_objectives
from asktell_dmo.numerics.subset_selection import select_uniform_subset
from asktell_dmo.problems import NoKnownFront, Problem
from asktell_dmo.study import indicators
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space

_MAX_UNION_FRONT_SIZE = 1_000


def find_true_front(problem: Problem, k: int) -> Floats | None:
    """Return the Pareto front of environment `k`, or None if it is unknown."""
    try:
        return problem.front(k)
    except NoKnownFront:
        return None


def extract_front(solutions: Population, space: Space) -> Floats:
    """Return the objectives of the feasible, non-dominated `solutions`."""
    f = solutions.f[space.feasible(solutions)]
    return f[is_nondominated(f * space.signs)]


def score_front(
    f: Floats, reference_front: Floats, space: Space, *, normalize: bool
) -> indicators.Score:
    """Score objectives with the user's signs, optionally normalised by the reference's range."""
    f, reference_front = f * space.signs, reference_front * space.signs
    if normalize:
        f = normalize_objectives(f, reference_front)
        reference_front = normalize_objectives(reference_front)
    return indicators.score(f, reference_front)


def score_against_union_front(
    fronts: Sequence[Floats], space: Space
) -> tuple[Floats, list[indicators.Score]]:
    """Return the non-dominated union of one environment's `fronts`, and their scores against it.

    Objectives are normalised by the union's range, since a simulator's outputs differ in units.
    """
    signs = space.signs
    union = np.vstack(fronts) * signs
    union = union[is_nondominated(union)]
    union = union[select_uniform_subset(union, _MAX_UNION_FRONT_SIZE)]
    # If every front is empty, all scores are infinite for any reference point.
    reference = union if len(union) else np.zeros((1, len(signs)))
    # The extra point turns a range of 0 into 1, which leaves that objective in the user's unit.
    extent = np.vstack([reference, reference.min(axis=0) + (np.ptp(reference, axis=0) == 0)])
    normalized_reference = normalize_objectives(extent)[:-1]
    scores = [
        indicators.score(normalize_objectives(f * signs, extent), normalized_reference)
        for f in fronts
    ]
    return union * signs, scores
