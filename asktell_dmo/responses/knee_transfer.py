"""KT-DMOEA: extrapolate the knee points, and screen candidates with a knee classifier.

M. Jiang, Z. Wang, H. Hong and G. G. Yen, "Knee point-based imbalanced transfer learning for dynamic
multiobjective optimization", IEEE Transactions on Evolutionary Computation 25(1), 2021.

Departures: Gaussian noise replaces the perturbation in polar coordinates, labelling uses no
evaluations, and the two classes are balanced in every round of boosting.
"""

from typing import ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.distances import compute_rbf_kernel
from asktell_dmo.numerics.dominance import normalize_objectives
from asktell_dmo.numerics.learning.boosting import fit_boosted_classifier, predict_ensembles
from asktell_dmo.responses._common.history import extract_pareto_set
from asktell_dmo.responses._common.imports import SVM_MODULE, prepare_model
from asktell_dmo.responses._common.sampling import (
    resize_to_population,
    sample_around,
    subsample_points,
    translate_points,
)
from asktell_dmo.responses.reevaluate import reevaluate
from asktell_dmo.values.history import History, Proposal
from asktell_dmo.values.records import Floats, Ints, Mask
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import require_integer

_CANDIDATE_STD = 0.1
_DEGENERACY_TOLERANCE = 1e-12


@attrs.frozen(kw_only=True)
class KneeTransfer:
    """Proposes predicted knee points, and candidates that TrAdaBoost classifies as knees.

    It needs a depth of 2. At the first change it only re-evaluates the population.

    Parameters
    ----------
    knees : int, default 10
        The number of segments of the front. Each has one knee point.
    rounds : int, default 6
        The number of boosting rounds.
    candidates : int, default 20
        The number of points to classify, as a multiple of the population size.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    min_depth: ClassVar[int] = 2

    knees: int = attrs.field(default=10, validator=require_integer(1))
    rounds: int = attrs.field(default=6, validator=require_integer(1, 1000))
    candidates: int = attrs.field(default=20, validator=require_integer(1, 1000))

    def prepare(self, scene: Scene) -> None:
        prepare_model(scene, SVM_MODULE)

    def __call__(self, history: History, rng: Generator) -> Proposal:
        if len(history.past) < 2:
            return reevaluate(history, rng)
        space, knee_count = history.space, min(self.knees, history.size)
        fronts = (extract_pareto_set(past.population, space) for past in history.past[-2:])
        previous, last = (front[find_knees(front.f, knee_count)] for front in fronts)
        steps = space.to_unit(last.x) - space.to_unit(previous.x)
        # The noise vector has about a tenth of the length of the step.
        std = np.linalg.norm(steps, axis=1, keepdims=True) / (10 * np.sqrt(space.n_variables))
        knees = translate_points(last.x, steps + std * rng.normal(size=steps.shape), history)
        half_count = self.candidates * history.size // 2
        local_candidates = sample_around(knees, half_count, _CANDIDATE_STD, history, rng)
        candidates = np.vstack([local_candidates, history.uniform(half_count, rng)])
        is_knee = self._classify_candidates(candidates, last.ids, knees, history, rng)
        accepted = subsample_points(candidates[is_knee], history.size - knee_count, rng)
        return Proposal(resize_to_population(np.vstack([knees, accepted]), history, rng))

    def _classify_candidates(
        self,
        candidates: Floats,
        source_knee_ids: Ints,
        target_knees: Floats,
        history: History,
        rng: Generator,
    ) -> Mask:
        """Return the mask of predicted knees.

        The source domain is the last population. The target domain is `target_knees`, with
        uniform points as negative examples.
        """
        space, source = history.space, history.past[-1].population.drop_duplicates()
        target = np.vstack([target_knees, history.uniform(history.size, rng)])
        source_labels = np.isin(source.ids, source_knee_ids)
        labels = np.concatenate([source_labels, np.arange(len(target)) < len(target_knees)])
        is_target = np.arange(len(labels)) >= len(source)
        # Source knees, other source solutions and the target start with equal total weights.
        groups = np.where(is_target, 2, labels)
        x, gamma = space.to_unit(np.vstack([source.x, target])), 1 / space.n_variables
        kernel, weights = compute_rbf_kernel(x, x, gamma), 1 / np.bincount(groups)[groups]
        model = fit_boosted_classifier(kernel, labels, is_target, weights, self.rounds)
        return predict_ensembles([model], space.to_unit(candidates), x, gamma)[:, 0] > 0


def find_knees(f: Floats, count: int) -> Ints:
    """Split a front into `count` segments by its first objective, and return their knee indices."""
    normalized_f, order = normalize_objectives(f), f[:, 0].argsort(kind="stable")
    starts = np.arange(count + 1) * len(f) // count
    segments = (order[starts[i] : max(starts[i + 1], starts[i] + 1)] for i in range(count))
    return np.array([segment[_find_knee(normalized_f[segment])] for segment in segments])


def _find_knee(f: Floats) -> int:
    """Return the index of the point farthest from the hyperplane through the extreme points.

    If the hyperplane is undefined or contains every point, return the middle index.
    """
    extremes = f[f.argmin(axis=0)]
    _, singular_values, axes = np.linalg.svd(extremes - extremes[0])
    distances = np.abs((f - extremes[0]) @ axes[-1])  # The last singular vector is the normal.
    if len(axes) < 2 or min(singular_values[-2], distances.max()) < _DEGENERACY_TOLERANCE:
        return len(f) // 2
    return int(distances.argmax())
