"""A generator for the gest-api standard, as libEnsemble uses. Needs the `gest` extra."""

from typing import Any

import numpy as np
from gest_api import Generator
from gest_api import vocs as gest_vocs

from asktell_dmo.algorithms import start
from asktell_dmo.coupling.outputs import Limit, Outputs, make_range_limits
from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.values.errors import ArgumentError, format_list
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import check_floats, check_integer, make_argument_error
from asktell_dmo.values.variables import Categorical, Integer, Ordinal, Real, Variable

# A workflow may store values in single precision.
_RELATIVE_TOLERANCE = 1e-6


class GestGenerator(Generator):  # type: ignore[misc]
    """A gest-api generator that suggests points for a `VOCS` and ingests results in any order.

    Variables are scalars. A discrete one is ordinal if its values are numbers, else categorical.
    Contextual variables form the context, in the order of the VOCS; pass their values as
    ``context=`` here and to `notify_change`. As in the standard, ``LESS_THAN`` and
    ``GREATER_THAN`` are strict.

    Parameters
    ----------
    vocs : gest_api.vocs.VOCS
        The variables, objectives, constraints and constants.
    algorithm : str or Algorithm, default "tracker"
        As in `start`.
    **options
        The keyword arguments of `start`.

    Attributes
    ----------
    state : State
        The latest state, which holds the front.

    Raises
    ------
    ArgumentError
        If `vocs` has an unsupported variable or objective, or context values are missing.
    """

    returns_id = True

    def __init__(
        self, vocs: gest_vocs.VOCS, algorithm: str | Algorithm = "tracker", **options: Any
    ) -> None:
        super().__init__(vocs)
        self.vocs = vocs
        variables = {n: v for n, v in vocs.variables.items() if not _is_context(v)}
        self._context_names = [name for name in vocs.variables if name not in variables]
        limits = [
            limit
            for name, constraint in vocs.constraints.items()
            for limit in _convert_constraint(name, constraint)
        ]
        self._outputs = Outputs(list(vocs.objectives), limits)
        context: Any = options.get("context")
        has_extra_context = np.size(context) > len(self._context_names)
        space = Space.from_variables(
            {name: _convert_variable(variable) for name, variable in variables.items()},
            context=() if has_extra_context else self._context_names,
            objectives=list(vocs.objectives),
            inequalities=list(map(str, limits)),
            maximize=[
                n for n, o in vocs.objectives.items() if isinstance(o, gest_vocs.MaximizeObjective)
            ],
        )
        self.state = start(space, algorithm, **options)
        if len(self.state.context) < len(self._context_names):
            raise make_argument_error(
                "context", f"values for {format_list(self._context_names)}", options.get("context")
            )

    def _validate_vocs(self, vocs: gest_vocs.VOCS) -> None:
        for name, objective in vocs.objectives.items():
            if not isinstance(objective, gest_vocs.MinimizeObjective | gest_vocs.MaximizeObjective):
                raise make_argument_error(f"objective {name!r}", "MINIMIZE or MAXIMIZE", objective)
        for name, field in (vocs.variables | vocs.objectives | vocs.constraints).items():
            if np.dtype(field.dtype).shape:
                raise make_argument_error(f"dtype of {name!r}", "a scalar type", field.dtype)

    def suggest(self, num_points: int | None = None) -> list[dict[str, Any]]:
        """Return points to evaluate.

        Parameters
        ----------
        num_points : int, optional
            The exact number of points. The default is the remainder of the current generation.

        Returns
        -------
        list of dict
            The variables, context values, constants and ``_id`` of each point.

        Raises
        ------
        ArgumentError
            If the algorithm needs pending results before it can generate `num_points` points.
        """
        state, points = self.state, list[dict[str, Any]]()
        requested_count = None if num_points is None else check_integer("num_points", num_points)
        constants = {name: constant.value for name, constant in self.vocs.constants.items()}
        while len(points) < (1 if requested_count is None else requested_count):
            state, batch = state.ask(requested_count and requested_count - len(points))
            if not batch:
                if requested_count is None:
                    break
                raise ArgumentError(
                    f"num_points: expected at most {len(points)} until pending results are "
                    f"ingested, got {requested_count}"
                )
            fixed_values = constants | dict(
                zip(self._context_names, batch.context.tolist(), strict=False)
            )
            points += [
                {**state.space.columns.format_point(x), **fixed_values, "_id": int(candidate_id)}
                for candidate_id, x in zip(batch.ids, batch.x, strict=True)
            ]
        self.state = state
        return points

    def ingest(self, results: list[dict[str, Any]]) -> None:
        """Record results.

        Parameters
        ----------
        results : list of dict
            The outputs of each point, with its ``_id`` or its variables or both. A result
            without an ``_id`` must be from the current environment.

        Raises
        ------
        ArgumentError
            If a value is missing, an ``_id`` is unknown, or a context value is not current.
        """
        state, space = self.state, self.state.space
        with_id = [result for result in results if "_id" in result]
        without_id = [result for result in results if "_id" not in result]
        ids = [result["_id"] for result in with_id]
        if without_id:
            self._check_context(without_id)
            # tell() requires ids, which these points get by being suggested and asked.
            external_x = _build_points(without_id, space)
            state, batch = state.suggest(external_x).ask(len(without_id))
            snapped_x, _ = state.kernel.domain.snap_points(
                external_x, state.kernel.environment.scene
            )
            if not np.array_equal(batch.to_search_coordinates().x, snapped_x):
                raise ArgumentError(
                    "results: expected an _id in each, while suggestions are queued"
                )
            ids += batch.ids.tolist()
        if ids:
            values = self._outputs.to_kernel(
                _build_matrix(with_id + without_id, self._outputs.names)
            )
            has_variables = any(name in result for result in with_id for name in space.variables)
            x = _build_points(with_id + without_id, space) if has_variables else None
            self.state = state.tell(ids, *space.split_outputs(values), x=x)

    def _check_context(self, results: list[dict[str, Any]]) -> None:
        for name, current in zip(self._context_names, self.state.context.tolist(), strict=False):
            for value in (result[name] for result in results if name in result):
                if not np.isclose(check_floats(name, value), current, _RELATIVE_TOLERANCE, 0):
                    raise make_argument_error(
                        f"results' {name!r}", f"its current value, {current}", value
                    )

    def notify_change(self, **change: Any) -> None:
        """Begin a new environment.

        Parameters
        ----------
        **change
            The keyword arguments of `State.notify_change`.

        Raises
        ------
        ArgumentError
            If `State.notify_change` rejects them.
        """
        self.state = self.state.notify_change(**change)


def _is_context(variable: object) -> bool:
    return isinstance(variable, gest_vocs.ContextualVariable)


def _convert_variable(variable: Any) -> Variable:
    if not isinstance(variable, gest_vocs.DiscreteVariable):
        is_integer = np.dtype(variable.dtype).kind in "biu"
        return Integer(*variable.domain) if is_integer else Real(*variable.domain)
    if any(isinstance(value, str) for value in variable.values):
        return Categorical(sorted(variable.values, key=repr))
    values = Ordinal(list(variable.values)).values
    is_consecutive = np.array_equal(values, np.rint(values[0]) + np.arange(len(values)))
    return Integer(values[0], values[-1]) if is_consecutive else Ordinal(values)


def _convert_constraint(name: str, constraint: Any) -> list[Limit]:
    if isinstance(constraint, gest_vocs.BoundsConstraint):
        return make_range_limits(name, *constraint.range)
    if isinstance(constraint, gest_vocs.LessThanConstraint):
        return make_range_limits(name, -np.inf, constraint.value, strict=True)
    return make_range_limits(name, constraint.value, np.inf, strict=True)


def _select_values(results: list[dict[str, Any]], names: tuple[str, ...]) -> dict[str, list[Any]]:
    if missing := [name for name in names if any(name not in result for result in results)]:
        raise ArgumentError(f"results: expected a value for {format_list(missing)} in each")
    return {name: [result[name] for result in results] for name in names}


def _build_points(results: list[dict[str, Any]], space: Space) -> Floats:
    return space.parse_points(_select_values(results, space.variables), "results")


def _build_matrix(results: list[dict[str, Any]], names: tuple[str, ...]) -> Floats:
    return check_floats("results", list(_select_values(results, names).values())).T
