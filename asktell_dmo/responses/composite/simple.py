"""Simple predictors: steps that return a solution with increased violation to the boundary.

The four classes, the gradient search and the counters' reward and penalty are the paper's. Secant
slopes, bisection and the limits on probes and counters are ours. Variables are normalised, and
violations are those of a `ViolationScale`, with NaN for a failed evaluation.
"""

from typing import Self

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.responses.composite.constraint_shift import ConstraintShift, is_boundary_solution
from asktell_dmo.values.memo import MemoRecord, memo_field
from asktell_dmo.values.records import Floats, Ints

CLASS_COUNT = 4  # A class is 2 * (index of the start set) + (index of the end set).
MAX_LINE_SEARCH_ROUNDS = 5
_INITIAL_LENGTH, _MIN_LENGTH, _MAX_LENGTH = 0.1, 0.01, 2.0
# The paper's learning rate is 0.1 for a boundary of width 2; here the width is 1.
_LEARNING_RATE, _MAX_LENGTH_UPDATE = 0.2, 0.5
_REWARD, _PENALTY = 1.0, 0.5
_MAX_COUNTER = 5.0  # The limit lets a predictor expire soon after the motion changes direction.


@attrs.frozen(eq=False)
class SimplePredictors(MemoRecord):
    """The predictors, which persist across changes.

    Attributes
    ----------
    steps : ndarray, shape (n_predictors, n_variables)
    classes : ndarray of int, shape (n_predictors,)
    counters : ndarray, shape (n_predictors,)
    """

    steps: Floats
    classes: Ints
    counters: Floats

    @classmethod
    def create_empty(cls, variable_count: int) -> Self:
        return cls(np.empty((0, variable_count)), np.empty(0, dtype=np.int64), np.empty(0))

    def add_steps(self, steps: Floats, classes: Ints) -> SimplePredictors:
        return SimplePredictors(
            np.vstack([self.steps, steps]),
            np.append(self.classes, classes),
            np.append(self.counters, np.full(len(steps), _REWARD)),
        )

    def sample_pairs(self, shift: ConstraintShift, quota: int, rng: Generator) -> tuple[Ints, Ints]:
        """Return indices of predictors and of start solutions, `quota` pairs for each class.

        A predictor is sampled with probability proportional to its counter.
        """
        pairs = [np.empty((2, 0), dtype=np.int64)]
        for label in np.unique(self.classes):
            members = np.flatnonzero(self.classes == label)
            if len(starts := np.flatnonzero(shift.start_sets[label // 2])):
                probabilities = self.counters[members] / self.counters[members].sum()
                sampled = rng.choice(members, quota, p=probabilities)
                pairs.append(np.stack([sampled, rng.choice(starts, quota)]))
        predictor_indices, start_indices = np.hstack(pairs)
        return predictor_indices, start_indices

    def update_counters(
        self, indices: Ints, start_violation: Floats, violation: Floats
    ) -> SimplePredictors:
        """Reward or penalise each use in `indices`, and drop predictors whose counter is <= 0."""
        is_success = (violation <= 1) & (violation < start_violation)
        rewards = np.where(is_success, _REWARD, -_PENALTY) * ~np.isnan(violation)
        counters = self.counters + np.bincount(indices, rewards, len(self.counters))
        keep = counters > 0
        counters = counters[keep].clip(0, _MAX_COUNTER)
        return SimplePredictors(self.steps[keep], self.classes[keep], counters)


@attrs.frozen(eq=False)
class LineSearches(MemoRecord):
    """Simultaneous searches for a boundary solution of the form ``origin + length * direction``.

    Every field has one entry for each search. The last infeasible and the last feasible length
    bracket the boundary; the feasible one is NaN until it is found.
    """

    classes: Ints = memo_field("kinds")
    origins: Floats = memo_field("origins")
    directions: Floats = memo_field("directions")
    origin_violations: Floats = memo_field("initial")
    lengths: Floats = memo_field("lengths")
    infeasible_lengths: Floats = memo_field("missed")
    infeasible_violations: Floats = memo_field("miss")
    feasible_lengths: Floats = memo_field("hit")

    @classmethod
    def from_shift(
        cls, shift: ConstraintShift, predictors: SimplePredictors, quota: int, rng: Generator
    ) -> Self:
        """Start searches to fill each class to `quota`, if its start and end sets are not empty."""
        triples = [np.empty((3, 0), dtype=np.int64)]
        for label, size in enumerate(np.bincount(predictors.classes, minlength=CLASS_COUNT)):
            masks = shift.start_sets[label // 2], shift.end_sets[label % 2]
            if size < quota and all(mask.any() for mask in masks):
                indices = [rng.choice(np.flatnonzero(mask), quota - size) for mask in masks]
                triples.append(np.stack([np.full(quota - size, label), *indices]))
        classes, starts, ends = np.hstack(triples)
        return cls(
            classes,
            origins=shift.x[starts],
            directions=shift.x[ends] - shift.x[starts],
            origin_violations=shift.new_violation[starts],
            lengths=np.full(len(classes), _INITIAL_LENGTH),
            infeasible_lengths=np.zeros(len(classes)),
            infeasible_violations=shift.new_violation[starts],
            feasible_lengths=np.full(len(classes), np.nan),
        )

    @property
    def steps(self) -> Floats:
        return self.lengths[:, None] * self.directions

    def process_results(
        self, violation: Floats, predictors: SimplePredictors
    ) -> tuple[LineSearches, SimplePredictors]:
        """Return the unfinished searches, and `predictors` with the successful steps added."""
        is_success = is_boundary_solution(violation) & (violation < self.origin_violations)
        is_feasible = violation == 0
        # Gradient descent with secant slopes until the boundary is bracketed, and then bisection.
        slopes = (violation - self.infeasible_violations) / (self.lengths - self.infeasible_lengths)
        updates = np.clip(_LEARNING_RATE * slopes, -_MAX_LENGTH_UPDATE, _MAX_LENGTH_UPDATE)
        descent = np.clip(self.lengths - updates, _MIN_LENGTH, _MAX_LENGTH)
        feasible = np.where(is_feasible, self.lengths, self.feasible_lengths)
        infeasible = np.where(is_feasible, self.infeasible_lengths, self.lengths)
        lengths = np.where(np.isnan(feasible), descent, (feasible + infeasible) / 2)
        updated = attrs.evolve(
            self,
            lengths=lengths,
            infeasible_lengths=infeasible,
            infeasible_violations=np.where(is_feasible, self.infeasible_violations, violation),
            feasible_lengths=feasible,
        )
        is_stalled = (lengths == self.lengths) | (lengths == infeasible)
        is_active = ~(is_success | is_stalled | np.isnan(violation))
        active = LineSearches(*(a[is_active] for a in attrs.astuple(updated, recurse=False)))
        return active, predictors.add_steps(self.steps[is_success], self.classes[is_success])
