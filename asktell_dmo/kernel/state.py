"""`State`: the public calls and properties, with the validation of their arguments."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asktell_dmo.kernel import importing, space_update
from asktell_dmo.kernel.change import (
    Carry,
    NamedVector,
    check_context,
    make_next_domain,
    make_next_scene,
)
from asktell_dmo.kernel.decision import ChoiceRule, make_empty_front_error
from asktell_dmo.kernel.environment import EnvironmentState
from asktell_dmo.kernel.front import BestSolutions, include_solution
from asktell_dmo.kernel.interfaces import Algorithm, Search, SupportsReport
from asktell_dmo.kernel.known_constraints import KnownConstraints
from asktell_dmo.kernel.observations import ObservationTable
from asktell_dmo.kernel.outputs import check_outputs, check_row_order
from asktell_dmo.kernel.transitions import KernelState
from asktell_dmo.kernel.trials.results import ResultBatch
from asktell_dmo.kernel.trials.table import convert_ids, make_empty_batch
from asktell_dmo.values import formatting
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.errors import (
    ArgumentError,
    NoFeasibleSolution,
    make_memory_error,
    translate_memory_error,
)
from asktell_dmo.values.linear import LinearConstraints
from asktell_dmo.values.population import Point, Population, PopulationView
from asktell_dmo.values.prediction import Prediction
from asktell_dmo.values.preference import Preference
from asktell_dmo.values.records import Floats, FrozenRecord, Mask, values_equal
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space
from asktell_dmo.values.times import Time
from asktell_dmo.values.validation import (
    check_integer,
    make_argument_error,
)

type BatchOrIds = Batch | Iterable[int] | int
type Table = ArrayLike | Mapping[str, Any] | Sequence[Mapping[str, Any]]
type PerObjective = Mapping[str, float] | Iterable[float | None]


@attrs.frozen(eq=False, repr=False)
class State(FrozenRecord):
    """An immutable snapshot of an optimisation, returned by `start` or `load`.

    Each call returns a new state and leaves this one usable. A call that runs out of memory
    raises `ResourceError`. Wherever a call takes a matrix of points or outputs, it also takes its
    columns by name: a mapping, a list of mappings or a data frame.
    """

    kernel: KernelState

    # `ask` and `tell` catch MemoryError themselves: the decorator would slow down ``ask(1)``.
    def ask(
        self, n: int | None = None, *, known_constraints: KnownConstraints | None = None
    ) -> tuple[State, Batch]:
        """Return candidates to evaluate: the rest of the current generation, but at most `n`.

        Parameters
        ----------
        n : int, optional
            The maximum number of candidates, at least 1.
        known_constraints : callable, optional
            A cheap function from a matrix `x` to values of shape (n_points,) or (n_points, any).
            Every candidate returned, even a suggested one, has all values ``<= 0``. The function
            is not stored, so pass it to each call.

        Returns
        -------
        state : State
            The state in which the candidates are pending.
        batch : Batch
            The candidates. It is empty only while a response waits for pending results.

        Raises
        ------
        ArgumentError
            If `n` is not a positive integer, or no point that satisfies `known_constraints` is
            found.
        ContractError
            If a custom component returns an invalid value.
        """
        if not (known_constraints is None or callable(known_constraints)):
            raise make_argument_error("known_constraints", "a function of x", known_constraints)
        try:
            max_count = None if n is None else check_integer("n", n, 1)
            kernel, batch = self.kernel.ask(max_count, known_constraints)
        except MemoryError as error:
            raise make_memory_error("State.ask", error) from error
        return State(kernel), batch if kernel.typed_domain is None else self._decode_batch(batch)

    def tell(
        self,
        batch: BatchOrIds,
        f: Table | None = None,
        g: Table | None = None,
        h: Table | None = None,
        *,
        x: Table | None = None,
    ) -> State:
        """Record results, in any order and in any number of calls.

        An evaluation has failed if one of its required outputs is NaN, None or infinite.

        Parameters
        ----------
        batch : Batch, int or iterable of int
            A batch, a slice of one, or ids.
        f : array_like, shape (n_points, n_objectives)
            The objectives. Optional if no candidate needs them. By name, `f` may hold all outputs.
        g, h : array_like, shapes (n_points, n_inequalities) and (n_points, n_equalities)
            The inequalities and equalities, if the space has any.
        x : array_like, shape (n_points, n_variables), optional
            The points that were really evaluated, if the simulator adjusted them. Rounding
            errors at a bound, an integer or a linear constraint are accepted.

        Returns
        -------
        State

        Raises
        ------
        IdError
            If an id is unknown, repeated or already closed.
        ArgumentError
            If an array is missing or has the wrong shape.

        Warns
        -----
        AdjustmentWarning
            If a row of `x` is invalid by more than rounding. That evaluation has failed.
        """
        try:
            kernel = self.kernel
            scene = kernel.environment.scene
            space = scene.space if kernel.typed_domain is None else kernel.typed_domain.space
            is_batch = isinstance(batch, Batch)
            batch = (
                batch.to_search_coordinates() if isinstance(batch, Batch) else convert_ids(batch)
            )
            ids = kernel.trials.validate_ids(batch)
            if is_batch and ids.batch is None and self._has_other_columns(batch):
                return State(kernel.replace_trials(kernel.trials.record_results(ids, None)))
            if type(f) is not np.ndarray:
                check_row_order(f, convert_ids(batch), space)
            needs_objectives = ids.constraint_only_count < ids.count
            outputs = check_outputs((f, g, h), space, ids.count, needs_objectives=needs_objectives)
            adjusted_x = None if x is None else space.parse_points(x, rows=ids.count)
            results = None
            if ids.batch is not None:
                results = ResultBatch(ids.batch, *map(ids.select_current, outputs))
                if adjusted_x is not None:
                    current_x = ids.select_current(adjusted_x)
                    results = results.replace_points(current_x, kernel.domain, scene)
            if ids.has_stale:
                late_x = None if adjusted_x is None else space.encode_points(adjusted_x)
                model = kernel.model.add_late_results(
                    convert_ids(batch), np.hstack(outputs), late_x
                )
                kernel = attrs.evolve(kernel, model=model)
            return State(kernel.replace_trials(kernel.trials.record_results(ids, results)))
        except MemoryError as error:
            raise make_memory_error("State.tell", error) from error

    @translate_memory_error
    def fail(self, ids: BatchOrIds) -> State:
        """Record that evaluations returned no result. They count in `evaluations`.

        Parameters
        ----------
        ids : Batch, int or iterable of int

        Returns
        -------
        State

        Raises
        ------
        IdError
            If an id is unknown, repeated or already closed.
        """
        ids, space = ids if isinstance(ids, Batch) else convert_ids(ids), self.space
        outputs = np.full((len(ids), space.n_objectives + len(space.constraints)), np.nan)
        return self.tell(ids, *space.split_outputs(outputs))

    @translate_memory_error
    def cancel(self, ids: BatchOrIds) -> State:
        """Close candidates that will not be evaluated. They do not count in `evaluations`.

        Parameters
        ----------
        ids : Batch, int or iterable of int

        Returns
        -------
        State

        Raises
        ------
        IdError
            If an id is unknown, repeated or already closed.
        """
        trials = self.kernel.trials
        ids = ids.to_search_coordinates() if isinstance(ids, Batch) else ids
        return State(self.kernel.replace_trials(trials.cancel_ids(trials.validate_ids(ids))))

    @translate_memory_error
    def suggest(self, x: Table) -> State:
        """Schedule the caller's own points to be asked next.

        Parameters
        ----------
        x : array_like, shape (n_points, n_variables)
            Points that satisfy the current bounds, integrality and linear constraints. Rounding
            errors are repaired; `repair_points` repairs any others.

        Returns
        -------
        State

        Raises
        ------
        ArgumentError
            If a point is invalid by more than rounding.
        """
        scene, domain, points = self._scene, self.kernel.domain, self.space.parse_points(x)
        snapped, is_valid = domain.snap_points(points, scene)
        for row in np.flatnonzero(~is_valid)[:1]:
            problem = domain.describe_invalid_point(points[row], scene)
            raise ArgumentError(f"x: {problem} in row {row}")
        return State(self.kernel.add_suggestions(scene.repair(snapped)))

    @translate_memory_error
    def repair_points(self, x: Table) -> Floats:
        """Return the nearest points that satisfy the bounds, types and linear constraints.

        Parameters
        ----------
        x : array_like, shape (n_points, n_variables)

        Returns
        -------
        ndarray, shape (n_points, n_variables)
            Points that `suggest` accepts. A valid point is unchanged.

        Raises
        ------
        ArgumentError
            If `x` has the wrong shape, or is not finite.
        """
        domain = self.kernel.domain
        return domain.decode_points(domain.repair_points(self._check_finite(x), self._scene))

    @translate_memory_error
    def add_observations(
        self,
        x: Table,
        f: Table | None = None,
        g: Table | None = None,
        h: Table | None = None,
        *,
        context: Table | None = None,
        time: Any = None,
    ) -> State:
        """Record results that were never asked, such as a plant's log. They cost no `evaluations`.

        Without `context` and `time` they are results of the current environment, and the valid
        ones receive ids. Otherwise they are past data, which never reach the front: a model keeps
        the most relevant rows, and an algorithm without one evaluates the best of them again.

        Parameters
        ----------
        x : array_like, shape (n_points, n_variables)
            By name, it may also hold the outputs, the context, and the times in a column ``time``
            or a datetime index. Points outside the bounds only inform the model.
        f, g, h : array_like, optional
            As in `tell`.
        context : array_like, shape (n_points, n_context) or (n_context,), optional
        time : float, datetime or array_like of shape (n_points,), optional

        Returns
        -------
        State

        Raises
        ------
        ArgumentError
            If an argument has the wrong shape or lacks a name, or no row is complete.

        Warns
        -----
        ObservationWarning
            If rows with a missing or invalid value were skipped. It states their number.
        """
        space = self.space
        table = ObservationTable.from_arguments(x, (f, g, h), context, time, space, self._scene)
        return State(importing.add_observations(self.kernel, table.drop_invalid(space)))

    @translate_memory_error
    def notify_change(
        self,
        *,
        context: NamedVector | None = None,
        lower: NamedVector | None = None,
        upper: NamedVector | None = None,
        linear: Any = None,
        time: Time | None = None,
        carry: Carry | None = None,
    ) -> State:
        """Start a new environment. This is valid at any time; pending candidates become late.

        An omitted `context`, `lower`, `upper` or `linear` keeps its current value, and so does an
        entry that a mapping omits.

        Parameters
        ----------
        context : mapping or array_like of shape (n_context,), optional
            The known variables that describe the new environment, such as a load.
        lower, upper : float, mapping or array_like of shape (n_variables,), optional
            The new bounds, which are intersected with those of the space.
        linear : scipy.optimize.LinearConstraint or tuple (A, lb, ub), optional
            The new linear constraints, as in `Space`. They replace the current ones.
        time : float or datetime, optional
            The time of the change, not before the current `time`. The default is ``time + 1``.
            A datetime is stored as POSIX seconds; one without a time zone counts as UTC.
        carry : callable, optional
            Maps a matrix of old decision vectors to new ones, as when a horizon drops its first
            period. It is applied to the entire history in one call, and is not stored.

        Returns
        -------
        State

        Raises
        ------
        ArgumentError
            If an argument is invalid, or no point satisfies the bounds and linear constraints.
        ResourceError
            If the mixed-integer solver finds no valid point within its node limit.
        """
        kernel, domain = self.kernel, make_next_domain(self.kernel.domain, lower, upper, linear)
        context = check_context(context, self.space, self.context)
        scene = make_next_scene(self._scene, domain, context, time)
        is_unchanged = carry is None and values_equal(scene.context, self.context)
        choice = self._preferred_solution if is_unchanged else None
        choice_x = None if choice is None else self.space.encode_points(choice.x[None])[0]
        if choice_x is not None and not scene.contains(choice_x[None])[0]:
            choice_x = None
        kernel = kernel.start_environment(scene, kernel.trials.get_results(), carry, choice_x)
        return State(kernel.replace_domain(domain, time))

    @translate_memory_error
    def update_space(
        self,
        space: Space,
        default_values: Mapping[str, Any] | None = None,
        *,
        context: NamedVector | None = None,
        lower: NamedVector | None = None,
        upper: NamedVector | None = None,
        linear: Any = None,
        time: Time | None = None,
    ) -> State:
        """Start a new environment in another space, and keep what was learnt.

        Variables, labels, outputs and context variables are matched by name. A variable whose
        bounds are the same in both spaces keeps its current bounds. Pending candidates become
        late, and their results are only counted.

        Parameters
        ----------
        space : Space
        default_values : mapping of str to value, optional
            The value that each new variable or context variable had until now. For a variable, the
            default is its valid value nearest to 0.
        context, lower, upper, linear, time : optional
            As in `notify_change`, for the new space.

        Returns
        -------
        State

        Raises
        ------
        ArgumentError
            If an argument is invalid, a new context variable has no value, or the algorithm does
            not support the space.
        """
        if not isinstance(space, Space):
            raise make_argument_error("space", "a Space", space)
        current = self.context
        conversion = space_update.make_conversion(
            self.space, space, default_values, context, current
        )
        if len(current) or not set(space.context).isdisjoint(default_values or ()):
            current = conversion.convert_contexts(current[None])[0]
        domain = space_update.convert_domain(self.kernel.domain, space, linear is not None)
        domain = make_next_domain(domain, lower, upper, linear)
        scene = make_next_scene(self._scene, domain, check_context(context, space, current), time)
        self.algorithm.prepare(scene)
        return State(space_update.switch_space(self.kernel, conversion, domain, scene, time))

    def set_preference(
        self, prices: PerObjective | None = None, limits: PerObjective | None = None
    ) -> State:
        """State in advance how the choice will be made. Without arguments, clear the preference.

        The preference is saved, lasts across changes, and supplies the defaults of `choose`. The
        `front` includes that choice, and `tracker` spends most of a small budget near it.

        Parameters
        ----------
        prices, limits : mapping or sequence of float, optional
            As in `choose`.

        Returns
        -------
        State

        Raises
        ------
        ArgumentError
            If an argument is invalid.
        """
        default = Preference.empty(self.space.n_objectives)
        rule = ChoiceRule.from_arguments(self.space, default, prices, limits, None)
        return State(attrs.evolve(self.kernel, preference=rule.preference))

    @translate_memory_error
    def predict_outputs(self, x: Table) -> Prediction:
        """Return the model's estimates of the outputs at `x`, in the current environment.

        Each call fits the model to all results so far, so pass many points at once.

        Parameters
        ----------
        x : array_like, shape (n_points, n_variables)

        Returns
        -------
        Prediction
            The estimates `f`, `g` and `h`, and their standard deviations `f_std`, `g_std` and
            `h_std`.

        Raises
        ------
        ModelError
            If the algorithm has no model, or too few results to fit it.
        ArgumentError
            If `x` has the wrong shape, or is not finite.
        """
        space = self.space
        points = space.encode_points(self._check_finite(x))
        if not np.isfinite(points).all():
            raise make_argument_error("x", "positive log-scale values and valid label indices", x)
        mean, std = self.kernel.predict_outputs(points)
        f, g, h = space.split_outputs(mean)
        return Prediction(f * space.signs, g, h, *space.split_outputs(std))

    @translate_memory_error
    def choose(
        self,
        prices: PerObjective | None = None,
        limits: PerObjective | None = None,
        near: Point | NamedVector | None = None,
    ) -> Point:
        """Select one feasible, non-dominated solution.

        With `prices` or `limits`, every such solution is considered, so the result need not be
        in the thinned `front`. Without both, the result is in `front`. Each defaults to the value
        given to `set_preference`.

        Parameters
        ----------
        prices : mapping or sequence of float, optional
            The price per unit of each objective, by name or in order. The lowest weighted sum
            wins; a maximised objective counts as a gain, whichever sign its price has. Without
            prices, the solution whose worst normalised objective is best wins.
        limits : mapping or sequence of float, optional
            The worst acceptable value of each objective, by name or in order. None or an
            infinity sets no limit.
        near : Point or array_like of shape (n_variables,), optional
            The solution now in use. Among nearly tied solutions, the closest to it wins.

        Returns
        -------
        Point

        Raises
        ------
        NoFeasibleSolution
            If the front is empty, or no solution satisfies `limits`.
        ArgumentError
            If an argument is invalid.
        """
        rule = ChoiceRule.from_arguments(self.space, self.kernel.preference, prices, limits, near)
        if not len(self._best.nondominated):
            raise make_empty_front_error(self.least_violating, self.space)
        if rule.preference.is_set:
            return rule.select_solution(self._make_view(self._best.nondominated))
        return rule.select_solution(self.front)

    def is_pending(self, ids: BatchOrIds) -> Mask:
        """Return, for each id, whether `tell` would accept it: it is pending or late.

        Parameters
        ----------
        ids : Batch, int or iterable of int

        Returns
        -------
        ndarray of bool, shape (n_ids,)
        """
        return self.kernel.trials.is_open(ids)

    @cached_property
    @translate_memory_error
    def front(self) -> PopulationView:
        """At most `population_size` evenly spread, feasible, non-dominated solutions of this
        environment. In a noisy space their outputs are estimates, and `estimated` is true."""
        front = self._best.select_front(self.population_size)
        if choice := self._preferred_solution:
            front = include_solution(front, self._best.nondominated, choice.id)
        return self._make_view(front)

    @property
    def least_violating(self) -> Point | None:
        """The solution with the smallest constraint violation. It is ``choose()`` if the front is
        not empty, and None before the first successful result."""
        if len(self._best.nondominated):
            return self._preferred_solution or self.choose(limits={})
        return next(iter(self._make_view(self._best.least_violating)), None)

    @cached_property
    @translate_memory_error
    def population(self) -> PopulationView:
        """The optimiser's own population, which may hold infeasible or dominated solutions."""
        return self._make_view(self._preview[1].population, estimated=False)

    @property
    def report(self) -> dict[str, dict[str, float]]:
        """The diagnostics of the optimiser and the response. For `tracker`, these are each
        operator's fraction of a generation, and each predictor's fraction of recent wins."""
        environment, search = self._preview
        components = {
            "optimizer": (self.algorithm.optimizer, search.memo),
            "response": (self.algorithm.response, environment.response.memo),
        }
        return {
            role: component.report(memo)
            for role, (component, memo) in components.items()
            if isinstance(component, SupportsReport)
        }

    @property
    @translate_memory_error
    def pending(self) -> Batch:
        """This environment's candidates that were asked and not yet told."""
        return self._decode_batch(self.kernel.trials.get_pending() or make_empty_batch(self._scene))

    @property
    def population_size(self) -> int:
        """The `population` argument of `start`."""
        return self._scene.size

    @property
    def evaluations(self) -> int:
        """The number of candidates that were told or failed, late ones included."""
        return self.kernel.trials.evaluations

    @property
    def constraint_only_evaluations(self) -> int:
        """The number of `evaluations` that needed no objectives."""
        return self.kernel.trials.constraint_only_evaluations

    @property
    def space(self) -> Space:
        """The `space` argument of `start`, or of the last `update_space`."""
        kernel = self.kernel
        return (kernel.typed_domain or kernel.environment.scene).space

    @property
    def algorithm(self) -> Algorithm:
        """The optimiser, response and detector."""
        return self.kernel.algorithm

    @property
    def seed(self) -> int:
        """The seed that `start` received or drew."""
        return self.kernel.seed

    @property
    def environment(self) -> int:
        """The number of changes so far, announced or detected."""
        return self.kernel.environment.scene.index

    @property
    def time(self) -> float:
        """The time at which the current environment began."""
        return self._scene.time

    @property
    def has_datetimes(self) -> bool:
        """Whether a time was given as a datetime, so that `time` is in POSIX seconds."""
        return self.kernel.has_datetimes

    @property
    def context(self) -> Floats:
        """The current context, with shape (n_context,)."""
        return self._scene.context

    @property
    def lower(self) -> Floats:
        """The current lower bounds, with shape (n_variables,)."""
        return self.kernel.domain.lower

    @property
    def upper(self) -> Floats:
        """The current upper bounds, with shape (n_variables,)."""
        return self.kernel.domain.upper

    @property
    def linear(self) -> LinearConstraints | None:
        """The current linear constraints, with the attributes `A`, `lb` and `ub`, or None."""
        return self.kernel.domain.linear

    @property
    def _scene(self) -> Scene:
        return self.kernel.environment.scene

    @cached_property
    def _preferred_solution(self) -> Point | None:
        """The choice under the preference, or None without a preference or a choice."""
        try:
            return self.choose() if self.kernel.preference.is_set else None
        except NoFeasibleSolution:
            return None

    # Both of the following may fit models, so all properties share their cached values.
    @cached_property
    @translate_memory_error
    def _preview(self) -> tuple[EnvironmentState, Search]:
        return self.kernel.preview_search()

    @cached_property
    @translate_memory_error
    def _best(self) -> BestSolutions:
        scene = self._scene
        if scene.space.noisy:
            environment, search = self._preview
            results = environment.archive.filtered
            estimates = self.algorithm.optimizer.estimates(search, scene)
            return BestSolutions.from_noisy_results(results, estimates, scene.space)
        chunk = self.kernel.trials.get_results()
        unprocessed = [chunk.drop_incomplete().to_population(scene)] if chunk else []
        solutions = self.kernel.environment.archive.select_best(scene, *unprocessed)
        return BestSolutions.from_solutions(solutions, scene.space)

    def _check_finite(self, x: Table) -> Floats:
        points = self.space.parse_points(x)
        if not np.isfinite(points).all():
            raise make_argument_error("x", "finite numbers", x)
        return points

    def _has_other_columns(self, batch: Any) -> bool:
        """Return whether `batch` was asked before `update_space` changed the columns."""
        return batch.columns not in (None, self.space.columns)

    def _decode_batch(self, batch: Batch) -> Batch:
        x = self.kernel.domain.decode_points(batch.x)
        search_x = batch.x if self.space.types else None
        return attrs.evolve(batch, x=x, columns=self.space.columns, search_x=search_x)

    def _make_view(self, solutions: Population, estimated: bool = True) -> PopulationView:
        space, ids, x = self.space, solutions.ids, self.kernel.domain.decode_points(solutions.x)
        outputs = (solutions.f * space.signs, solutions.g, solutions.h)
        return PopulationView(ids, x, *outputs, solutions.tags, space, estimated and space.noisy)

    def __repr__(self) -> str:
        return (
            f"State(environment {self.environment}, {self.evaluations} evaluations, "
            f"{len(self.pending)} pending, {len(self.front)} solutions on the front)"
        )

    def __str__(self) -> str:
        return formatting.format_text(repr(self), self.front.make_table())

    def _repr_html_(self) -> str:
        return formatting.format_html(repr(self), self.front.make_table())
