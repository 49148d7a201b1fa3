"""The rounds of DMOEA/CP's response: re-evaluate, build predictors, test them, and propose."""

import sys
from typing import ClassVar

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import MAX_DEPTH
from asktell_dmo.numerics.subset_selection import select_by_first_objective
from asktell_dmo.responses._common.history import compute_centroid_series, extract_pareto_set
from asktell_dmo.responses._common.imports import ASSIGNMENT_MODULE, prepare_model
from asktell_dmo.responses._common.sampling import (
    denormalize_and_repair,
    subsample_points,
    translate_points,
)
from asktell_dmo.responses.composite import integrated
from asktell_dmo.responses.composite.constraint_shift import (
    AUXILIARY,
    BOUNDARY,
    ConstraintShift,
    ViolationScale,
    collect_old_solutions,
    measure_shift,
)
from asktell_dmo.responses.composite.denoising import forecast_pareto_set
from asktell_dmo.responses.composite.simple import (
    MAX_LINE_SEARCH_ROUNDS,
    LineSearches,
    SimplePredictors,
)
from asktell_dmo.responses.composite.state import CompositeState, PredictorTests
from asktell_dmo.values.history import History, Probe, Proposal
from asktell_dmo.values.records import Floats, Mask
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import require_bool, require_integer, require_number


@attrs.frozen(kw_only=True)
class CompositePrediction:
    """Predicts the movement of the feasible region and of the Pareto set.

    It needs the populations that `AuxiliaryM2M` publishes, and a depth of
    ``max(2, hindsight + 1)``.

    Parameters
    ----------
    delta : float, optional
        The maximum total violation of a boundary solution, in the constraints' own units. By
        default it is estimated from the data.
    hindsight : int, default 3
        The number of past displacements of the Pareto set that the integrated predictor also
        tests. The paper uses none.
    corruption : float, default 0.0
        The probability that an input of the autoencoder is set to zero in training.
    simple, integrated, autoencoder : bool, default True
        False disables that predictor, for an ablation. Simple predictors are still built,
        because the integrated predictor merges them.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    needs: ClassVar[tuple[str, ...]] = (AUXILIARY, BOUNDARY)

    delta: float | None = attrs.field(
        default=None, validator=attrs.validators.optional(require_number(sys.float_info.min))
    )
    hindsight: int = attrs.field(default=3, validator=require_integer(0, MAX_DEPTH - 1))
    corruption: float = attrs.field(default=0.0, validator=require_number(0, 0.99))
    simple: bool = attrs.field(default=True, validator=require_bool)
    integrated: bool = attrs.field(default=True, validator=require_bool)
    autoencoder: bool = attrs.field(default=True, validator=require_bool)

    @property
    def min_depth(self) -> int:
        return max(2, self.hindsight + 1)

    def prepare(self, scene: Scene) -> None:
        prepare_model(scene, ASSIGNMENT_MODULE)

    def __call__(self, history: History, rng: Generator) -> Proposal | Probe:
        if history.memo:
            state = CompositeState.from_memo(history.memo)
        else:
            state = CompositeState(SimplePredictors.create_empty(history.space.n_variables))
        if history.rounds == 0:
            x, needs_objectives = _collect_old_points(history)
            state = CompositeState(state.predictors, probe_stop=len(x))
            return Probe(x, state.to_memo(), needs_objectives=needs_objectives)
        shift, scale = measure_shift(history, self.delta)
        if state.tests is not None:
            return self._make_proposal(history, state, state.tests, shift, scale, rng)
        quota = max(history.size // 8, 1)  # The number of simple predictors in each class.
        predictors = state.predictors
        if state.line_searches is None:
            searches = LineSearches.from_shift(shift, predictors, quota, rng)
        else:
            violation = _read_probe_violations(history, state, scale)
            searches, predictors = state.line_searches.process_results(violation, predictors)
        if len(searches.classes) and history.rounds <= MAX_LINE_SEARCH_ROUNDS:
            x = searches.origins + searches.steps
            state = attrs.evolve(state, predictors=predictors, line_searches=searches)
        else:
            x, tests = self._plan_tests(history, shift, predictors, quota, rng)
            state = attrs.evolve(state, predictors=predictors, line_searches=None, tests=tests)
        return _make_constraint_probe(x, state, history)

    def _plan_tests(
        self,
        history: History,
        shift: ConstraintShift,
        predictors: SimplePredictors,
        quota: int,
        rng: Generator,
    ) -> tuple[Floats, PredictorTests]:
        """Return normalised points that test the predictors suited to the size of the change."""
        empty: Floats = shift.x[:0]
        use_autoencoder = self.autoencoder and shift.is_small
        forecast = forecast_pareto_set(history, self.corruption) if use_autoencoder else None
        is_predictable = forecast is not None and len(history.past) > 1
        use_simple = self.simple and not is_predictable
        indices, starts = predictors.sample_pairs(shift, quota if use_simple else 0, rng)
        displacements = empty
        if self.integrated and not shift.is_small:
            lagged = np.diff(compute_centroid_series(history, self.hindsight + 1), axis=0)[::-1]
            displacements = integrated.generate_displacements(predictors, lagged)
        test_points = history.space.to_unit(
            _select_old_points(history, integrated.TEST_POINT_COUNT)
        )
        displaced: Floats = test_points + displacements[:, None]
        stepped: Floats = shift.x[starts] + predictors.steps[indices]
        x: Floats = np.vstack([stepped, *displaced])
        if forecast is None:
            forecast = empty
        return x, PredictorTests(indices, shift.new_violation[starts], displacements, forecast)

    def _make_proposal(
        self,
        history: History,
        state: CompositeState,
        tests: PredictorTests,
        shift: ConstraintShift,
        scale: ViolationScale,
        rng: Generator,
    ) -> Proposal:
        """Propose up to one population of predictions, followed by the old solutions."""
        simple_violations, integrated_violations = np.split(
            _read_probe_violations(history, state, scale), [len(tests.predictor_indices)]
        )
        forecast = subsample_points(tests.forecast, history.size, rng)
        candidates = [denormalize_and_repair(forecast, history)]
        if not shift.is_small:
            candidates.append(_displace_half(history, tests, integrated_violations, rng))
        old_x, has_objectives = _collect_old_points(history)
        # Probed points that are feasible or on the boundary are candidates, least violation first.
        first_tag = len(old_x) if self.simple else state.probe_start
        probed = history.probed[history.probed.tags >= first_tag]
        violation = scale.compute_violation(probed)
        candidates.append(probed.x[violation.argsort(kind="stable")[: np.sum(violation <= 1)]])
        predicted: Floats = np.vstack(candidates)[: history.size]
        if not len(predicted):
            predicted = history.uniform(max(history.size // 5, 1), rng)
        x: Floats = np.vstack(
            [predicted, old_x[has_objectives], history.repair(history.past[-1].inherited)]
        )
        predictors = state.predictors.update_counters(
            tests.predictor_indices, tests.start_violations, simple_violations
        )
        return Proposal(x, predictors.to_memo())


def _collect_old_points(history: History) -> tuple[Floats, Mask]:
    """Return the points to re-evaluate, and the mask of those that need objectives."""
    last = history.past[-1]
    solutions, populations = (
        collect_old_solutions(last),
        last.population + last.published[AUXILIARY],
    )
    return history.repair(solutions.x), np.isin(solutions.ids, populations.ids)


def _select_old_points(history: History, count: int) -> Floats:
    """Return `count` points distributed along the last Pareto front."""
    population = history.past[-1].population
    front = extract_pareto_set(population, history.space, min_size=integrated.TEST_POINT_COUNT)
    return front.x[select_by_first_objective(front.f, count)]


def _displace_half(
    history: History, tests: PredictorTests, violations: Floats, rng: Generator
) -> Floats:
    """Return half a population moved by the best displacements, or uniform if none helped."""
    count, displacements = history.size // 2, tests.displacements
    if len(displacements):
        violations = violations.reshape(len(displacements), -1)
        displacements = integrated.select_displacements(displacements, violations)
    if not len(displacements):
        return history.uniform(count, rng)
    steps = integrated.sample_steps(displacements, count, rng)
    return translate_points(_select_old_points(history, count), steps, history)


def _make_constraint_probe(normalized_x: Floats, state: CompositeState, scene: Scene) -> Probe:
    """Return a probe for constraints only, whose memo is `state` with the probe's tag range."""
    start = state.probe_stop
    state = attrs.evolve(state, probe_start=start, probe_stop=start + len(normalized_x))
    x = denormalize_and_repair(normalized_x, scene)
    return Probe(x, state.to_memo(), needs_objectives=False)


def _read_probe_violations(
    history: History, state: CompositeState, scale: ViolationScale
) -> Floats:
    """Return the violations of the last probe's points, with NaN for those without a result."""
    violation = np.full(state.probe_stop, np.nan)
    violation[history.probed.tags] = scale.compute_violation(history.probed)
    return violation[state.probe_start :]
