"""Re-evaluate half the population, and move solutions towards the new non-dominated ones.

`SteerHalf` is the response of SGEA (Jiang and Yang 2017), and `SteerAndRestart` is our
reconstruction of that of dCMOEA (Chen, Ding, Yang and Chai 2020). The modules of their optimisers
have the full references.
"""

from typing import ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import EMPTY_MEMO
from asktell_dmo.numerics.subset_selection import truncate_spea2
from asktell_dmo.responses._common.history import compute_centroid, compute_centroid_series
from asktell_dmo.responses._common.imports import prepare_model
from asktell_dmo.responses._common.sampling import pad_with_uniform, translate_points
from asktell_dmo.values.history import History, Probe, Proposal
from asktell_dmo.values.memo import MemoRecord, memo_field
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats, Mask
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space

_MIN_DIRECTION_NORM = 1e-12


@attrs.frozen
class SteerHalf:
    """Re-evaluates a diverse half of the population, and moves the other half.

    It has no settings, and needs a depth of 2.
    """

    min_depth: ClassVar[int] = 2

    def prepare(self, scene: Scene) -> None:
        prepare_model(scene)

    def __call__(self, history: History, rng: Generator) -> Proposal | Probe:
        retained, others = _split_population(history)
        if history.rounds == 0:
            return Probe(retained)
        return Proposal(np.vstack([retained, _steer_points(others, retained, history, rng)]))


@attrs.frozen(eq=False)
class SteeringState(MemoRecord):
    """The points of the first probe: `retained_count` old solutions, then uniform points."""

    x: Floats
    retained_count: int = memo_field("kept")


@attrs.frozen
class SteerAndRestart(SteerHalf):
    """Evaluates a diverse half of the population with uniform points, and then moves that half.

    A moved solution replaces its original unless the original dominates it. The response has no
    settings, and needs a depth of 2.
    """

    def __call__(self, history: History, rng: Generator) -> Proposal | Probe:
        if history.rounds == 0:
            retained, _ = _split_population(history)
            x = pad_with_uniform(retained, history, rng)
            return Probe(x, SteeringState(x, len(retained)).to_memo())
        state = SteeringState.from_memo(history.memo)
        if history.rounds == 1:
            retained = state.x[: state.retained_count]
            return Probe(_steer_points(retained, retained, history, rng))
        # The moved copy of point i has the tag len(x) + i. Either evaluation may have failed.
        x, probed = state.x.copy(), history.probed
        moved = probed[probed.tags >= len(x)]
        paired = moved[np.isin(moved.tags - len(x), probed.tags)]
        originals = probed[np.isin(probed.tags, paired.tags - len(x))]
        rejected_tags = paired.tags[_dominates_pairwise(originals, paired, history.space)]
        accepted = moved[~np.isin(moved.tags, rejected_tags)]
        x[accepted.tags - len(x)] = accepted.x
        return Proposal(x, EMPTY_MEMO)


def _split_population(history: History) -> tuple[Floats, Floats]:
    """Return the half of the last population that SPEA2 truncation retains, and the rest."""
    last = history.past[-1]
    solutions = last.population.drop_duplicates()
    retained = truncate_spea2(solutions.f, history.size // 2)
    others = np.vstack([np.delete(solutions.x, retained, axis=0), last.inherited])
    return history.repair(solutions.x[retained]), others


def _steer_points(x: Floats, retained: Floats, history: History, rng: Generator) -> Floats:
    """Return ``x + length * (direction + noise)``.

    The length is that of the Pareto set's last displacement. The unit direction points from the
    mean of `retained` to the centroid of the non-dominated probe results.
    """
    space, centroids = history.space, compute_centroid_series(history, 2)
    # At the first change, the only known displacement is that from the initial sample.
    origin = (
        centroids[0] if len(centroids) > 1 else compute_centroid(history.past[-1].sample, space)
    )
    length = np.linalg.norm(centroids[-1] - origin)
    steps = rng.normal(size=x.shape) / (2 * np.sqrt(space.n_variables))
    if len(history.probed):
        direction = compute_centroid(history.probed, space) - space.to_unit(retained).mean(axis=0)
        if (norm := np.linalg.norm(direction)) > _MIN_DIRECTION_NORM:
            steps += direction / norm
    return translate_points(x, length * steps, history)


def _dominates_pairwise(left: Population, right: Population, space: Space) -> Mask:
    """Return whether ``left[i]`` dominates ``right[i]``, by constrained dominance."""
    left_violation, right_violation = space.violation(left + right).reshape(2, -1)
    dominates = (left.f <= right.f).all(axis=1) & (left.f < right.f).any(axis=1)
    both_feasible = (left_violation == 0) & (right_violation == 0)
    return np.where(both_feasible, dominates, left_violation < right_violation)
