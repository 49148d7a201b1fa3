"""The description of a problem: its variables, objectives and constraints."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asktell_dmo.values.columns import Columns
from asktell_dmo.values.errors import ArgumentError, translate_memory_error
from asktell_dmo.values.linear import LinearConstraints, check_linear
from asktell_dmo.values.polytope import Polytope
from asktell_dmo.values.records import ArrayRecord, Floats, Mask, set_read_only
from asktell_dmo.values.tables import check_known_names, get_table, stack_columns
from asktell_dmo.values.transforms import Transform
from asktell_dmo.values.validation import (
    check_floats,
    check_matrix,
    check_names,
    check_number,
    check_vector,
    make_argument_error,
    resolve_indices,
)
from asktell_dmo.values.variables import Categorical, Integer, Ordinal, Real, Variable, is_plain

MAX_VARIABLES = 100_000
MAX_OBJECTIVES = 50
MAX_CONSTRAINTS = 100_000
MAX_CONTEXT_SIZE = 10_000
# Small enough that a step beyond a bound does not overflow before it is clipped.
MAX_BOUND = 1e300
_MAX_PROBABILITY = 0.999999


class ConstraintValues(Protocol):
    """Solutions with constraint values, such as a `Population`."""

    @property
    def g(self) -> Floats: ...
    @property
    def h(self) -> Floats: ...


@attrs.frozen(eq=False, init=False, repr=False)
class Space(ArrayRecord):
    """The problem's variables, objectives and constraints, in the caller's units and signs.

    Parameters
    ----------
    lower, upper : float or array_like of shape (n_variables,)
        Finite bounds; one side may be a scalar. Equal bounds fix a variable.
    objectives : int or sequence of str, default 2
        A count or the names.
    inequalities, equalities : int or sequence of str, default 0
        A count or the names. An inequality is satisfied if ``g <= 0``.
    equality_tolerance : float or array_like of shape (n_equalities,), default 1e-4
        An equality is satisfied if ``abs(h) <= equality_tolerance``.
    variables : int or sequence of str, optional
        A count or the names.
    maximize : str, int or iterable of them, optional
        The names or indices of the objectives to maximise.
    integers : str, int or iterable of them, optional
        The names or indices of the integer variables.
    linear : scipy.optimize.LinearConstraint or tuple (A, lb, ub), optional
        Known linear constraints, which every candidate satisfies. `A` may give its terms by name,
        as a mapping, a list of mappings or a data frame. A list of constraints is concatenated.
    noisy : bool, default False
        Whether the outputs are noisy. The front then holds a model's estimates.
    feasibility_probability : float, default 0.95
        In a noisy space, the minimum probability that the solutions on the front are feasible,
        from 0 to 0.999999. With 0, only their estimates must be feasible.
    context : sequence of str, optional
        The names of the context variables.

    Raises
    ------
    ArgumentError
        If an argument is invalid, or no point satisfies `linear`.
    ResourceError
        If the mixed-integer solver finds no point that satisfies `linear` within its node limit.

    Examples
    --------
    >>> Space([0, 1], [5, 8], objectives=["cost", "yield"], maximize="yield", integers=[1])
    Space(2 variables; minimise cost; maximise yield; 0 inequalities; 0 equalities)
    """

    lower: Floats
    upper: Floats
    objectives: tuple[str, ...]
    inequalities: tuple[str, ...]
    equalities: tuple[str, ...]
    equality_tolerance: Floats
    variables: tuple[str, ...]
    maximize: tuple[int, ...]
    integers: tuple[int, ...]
    linear: LinearConstraints | None
    noisy: bool
    feasibility_probability: float
    context: tuple[str, ...]
    # Empty unless a variable differs from its search coordinate.
    types: tuple[Variable, ...]
    # In a `search_space`, the `types` that it encodes.
    encoded_types: tuple[Variable, ...]

    @translate_memory_error
    def __init__(
        self,
        lower: ArrayLike,
        upper: ArrayLike,
        objectives: int | Sequence[str] = 2,
        inequalities: int | Sequence[str] = 0,
        equalities: int | Sequence[str] = 0,
        equality_tolerance: ArrayLike = 1e-4,
        variables: int | Sequence[str] | None = None,
        maximize: str | int | Iterable[str | int] = (),
        integers: str | int | Iterable[str | int] = (),
        linear: Any = None,
        noisy: bool = False,
        feasibility_probability: float = 0.95,
        context: Sequence[str] = (),
    ) -> None:
        if noisy not in (True, False):
            raise make_argument_error("noisy", "True or False", noisy)
        if variables is None:
            variables = max(check_floats("lower", lower).size, check_floats("upper", upper).size)
        variables = check_names("variables", variables, "x", 1, MAX_VARIABLES)
        objectives = check_names("objectives", objectives, "f", 1, MAX_OBJECTIVES)
        equalities = check_names("equalities", equalities, "h", 0, MAX_CONSTRAINTS)
        integers = resolve_indices("integers", integers, variables)
        tolerance = check_vector("equality_tolerance", equality_tolerance, len(equalities))
        if not ((tolerance >= 0) & (tolerance < np.inf)).all():
            raise make_argument_error(
                "equality_tolerance", "finite values >= 0", equality_tolerance
            )
        self.__attrs_init__(
            *_tighten_bounds(
                _check_bound("lower", lower, len(variables)),
                _check_bound("upper", upper, len(variables)),
                variables,
                integers,
            ),
            objectives,
            check_names("inequalities", inequalities, "g", 0, MAX_CONSTRAINTS),
            equalities,
            tolerance,
            variables,
            resolve_indices("maximize", maximize, objectives),
            integers,
            check_linear(linear, variables),
            bool(noisy),
            check_number("feasibility_probability", feasibility_probability, 0, _MAX_PROBABILITY),
            check_names("context", context, "context", 0, MAX_CONTEXT_SIZE),
            (),
            (),
        )
        for name in sorted(set(self.context) & set(variables))[:1]:
            raise make_argument_error("context", "names that no variable has", name)
        self._check_nonempty()

    @classmethod
    def from_variables(cls, variables: Mapping[str, Variable], **options: Any) -> Space:
        """Return a space of named variables of any type.

        Parameters
        ----------
        variables : mapping of str to Real, Integer, Ordinal or Categorical
            The variables, in the order of the columns of `x`.
        **options
            The arguments of `Space`, except `lower`, `upper`, `variables` and `integers`.

        Returns
        -------
        Space

        Raises
        ------
        ArgumentError
            If an argument is invalid, or `linear` has a term in a log-scale, categorical or
            unevenly spaced ordinal variable.

        Examples
        --------
        >>> Space.from_variables({"gain": Real(0.01, 9, log=True), "pumps": Integer(1, 4)}).upper
        array([9., 4.])
        """
        if not isinstance(variables, Mapping) or not variables:
            raise make_argument_error("variables", "a mapping of names to types", variables)
        for name, variable in variables.items():
            if not isinstance(variable, Real | Integer | Ordinal | Categorical):
                expected = "a Real, Integer, Ordinal or Categorical"
                raise make_argument_error(f"variables[{name!r}]", expected, variable)
        types = tuple(variables.values())
        lower, upper = zip(*(variable.bounds for variable in types), strict=True)
        space = cls.restore(
            lower=lower,
            upper=upper,
            variables=list(variables),
            integers=[i for i, v in enumerate(types) if isinstance(v, Integer | Categorical)],
            types=() if all(map(is_plain, types)) else types,
            **options,
        )
        space.search_space._check_nonempty()
        return space

    @classmethod
    def restore(
        cls,
        *,
        linear: Any = None,
        types: Sequence[Variable] = (),
        encoded_types: Sequence[Variable] = (),
        **arguments: Any,
    ) -> Space:
        """Rebuild a saved space. Its feasibility is known, so no solver limit may reject it."""
        space = cls(**arguments)
        object.__setattr__(space, "linear", check_linear(linear, space.variables))
        object.__setattr__(space, "types", tuple(types))
        object.__setattr__(space, "encoded_types", tuple(encoded_types))
        return space

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_space, (attrs.asdict(self, recurse=False),)

    def _check_nonempty(self) -> None:
        if self.linear is not None:
            bounds = (self.lower, self.upper)
            Polytope.from_constraints(self.linear, *bounds, self.integer_mask).check_nonempty()

    @cached_property
    def transform(self) -> Transform:
        """The mapping between the caller's units and the search coordinates."""
        return Transform(self.types or self.encoded_types)

    @property
    def search_space(self) -> Space:
        """The box of reals and integers that components search: this space, if it is one."""
        return self._encoded_space if self.types else self

    @cached_property
    def _encoded_space(self) -> "Space":  # noqa: UP037 (attrs evaluates this annotation.)
        transform = self.transform
        lower, upper = transform.encode_bounds(self.lower, self.upper, self.variables)
        arguments: dict[str, Any] = attrs.asdict(self, recurse=False) | {
            "lower": lower,
            "upper": upper,
            "variables": [f"{self.variables[i]}#{k}" for k, i in enumerate(transform.owners)],
            "integers": np.flatnonzero(transform.integer_mask),
            "linear": transform.encode_linear(self.linear, self.variables),
            "types": (),
            "encoded_types": self.types,
        }
        return Space.restore(**arguments)

    @cached_property
    def columns(self) -> Columns:
        """The names and labels by which candidates and solutions are read."""
        types = dict(zip(self.variables, self.types, strict=False))
        labels = {name: v.labels for name, v in types.items() if isinstance(v, Categorical)}
        integers = frozenset(self.integers).union(
            index
            for index, variable in enumerate(self.types)
            if isinstance(variable, Ordinal) and all(type(v) is int for v in variable.values)
        )
        outputs = self.objectives + self.constraints
        return Columns(self.variables, outputs, self.context, integers, labels)

    def encode_points(self, x: Floats) -> Floats:
        """Map points in the caller's units to the coordinates of `search_space`.

        Parameters
        ----------
        x : ndarray, shape (n_points, n_variables)

        Returns
        -------
        ndarray, shape (n_points, n_coordinates)
        """
        return self.transform.encode_points(x) if self.types else x

    def decode_points(self, z: Floats) -> Floats:
        """Map points of `search_space` to the caller's units: the inverse of `encode_points`.

        Parameters
        ----------
        z : ndarray, shape (n_points, n_coordinates)

        Returns
        -------
        ndarray, shape (n_points, n_variables)
        """
        return self.transform.decode_points(z) if self.types else z

    def parse_points(self, x: Any, argument: str = "x", rows: int | None = None) -> Floats:
        """Return points as a float matrix, with an index in place of each label.

        Parameters
        ----------
        x : array_like, mapping, list of mappings or pandas.DataFrame
        argument : str, default "x"
            The name of `x` in error messages.
        rows : int, optional
            The required number of points.

        Returns
        -------
        ndarray, shape (n_points, n_variables)

        Raises
        ------
        ArgumentError
            If the shape is wrong, a variable is missing, or a name or label is unknown.
        """
        if (table := get_table(x, self.variables)) is not None:
            if isinstance(x, Mapping):
                known_names = (*self.variables, *self.columns.outputs, *self.context, "id")
                check_known_names(argument, table, known_names)
            x = stack_columns(argument, table, self.variables, self.columns.labels)
        return check_matrix(argument, x, self.n_variables, rows)

    @property
    def n_variables(self) -> int:
        return len(self.variables)

    @property
    def n_objectives(self) -> int:
        return len(self.objectives)

    @property
    def n_inequalities(self) -> int:
        return len(self.inequalities)

    @property
    def n_equalities(self) -> int:
        return len(self.equalities)

    @property
    def constraints(self) -> tuple[str, ...]:
        """The names of the inequalities, then of the equalities."""
        return self.inequalities + self.equalities

    @cached_property
    def signs(self) -> Floats:
        """The factors, 1 or -1, that convert between the caller's objectives and minimised ones."""
        signs = np.ones(self.n_objectives)
        signs[list(self.maximize)] = -1.0
        return set_read_only(signs)

    @cached_property
    def integer_mask(self) -> Mask:
        """A mask of the integer variables."""
        return set_read_only(np.isin(np.arange(self.n_variables), self.integers))

    @cached_property
    def width(self) -> Floats:
        """Each variable's range, or 1 for a fixed variable, so that it is a valid divisor."""
        return set_read_only(np.where(self.upper > self.lower, self.upper - self.lower, 1.0))

    def to_unit(self, x: Floats) -> Floats:
        """Map decision vectors to the unit box, which is independent of the current bounds.

        Parameters
        ----------
        x : ndarray, shape (n_points, n_variables)

        Returns
        -------
        ndarray, shape (n_points, n_variables)
        """
        return (x - self.lower) / self.width

    def from_unit(self, unit: Floats) -> Floats:
        """Map points of the unit box to decision vectors: the inverse of `to_unit`.

        Parameters
        ----------
        unit : ndarray, shape (n_points, n_variables)

        Returns
        -------
        ndarray, shape (n_points, n_variables)
        """
        return self.lower + unit * self.width

    def intersect_bounds(self, lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
        """Validate new bounds, and return their intersection with those of the space."""
        return _tighten_bounds(
            np.maximum(check_vector("lower", lower, self.n_variables), self.lower),
            np.minimum(check_vector("upper", upper, self.n_variables), self.upper),
            self.variables,
            self.integers,
            " after intersection with the space's bounds",
        )

    def compute_constraint_violations(self, g: Floats, h: Floats) -> Floats:
        """Return each constraint's violation, 0 if satisfied: shape (n_points, n_constraints).

        Parameters
        ----------
        g : ndarray, shape (n_points, n_inequalities)
        h : ndarray, shape (n_points, n_equalities)

        Returns
        -------
        ndarray, shape (n_points, n_constraints)
        """
        if self.equalities:
            g = np.hstack([g, np.abs(h) - self.equality_tolerance])
        return np.maximum(g, 0.0)

    def split_outputs(self, outputs: Floats) -> tuple[Floats, Floats, Floats]:
        """Split a matrix of shape (n_points, n_outputs) into f, g and h."""
        g_start = self.n_objectives
        h_start = g_start + self.n_inequalities
        return outputs[:, :g_start], outputs[:, g_start:h_start], outputs[:, h_start:]

    def feasible(self, solutions: ConstraintValues) -> Mask:
        """Return a mask of the solutions that satisfy every constraint.

        Parameters
        ----------
        solutions : Population
            Only `g` and `h` are read.

        Returns
        -------
        ndarray of bool, shape (n_points,)
        """
        return np.all(self.compute_constraint_violations(solutions.g, solutions.h) == 0, axis=1)

    def violation(self, solutions: ConstraintValues) -> Floats:
        """Return each solution's total constraint violation, with shape (n_points,).

        Each constraint is divided by its largest magnitude among `solutions`. The total is
        dimensionless, is 0 exactly for feasible solutions, and is comparable within one call.

        Parameters
        ----------
        solutions : Population
            Only `g` and `h` are read.

        Returns
        -------
        ndarray, shape (n_points,)
        """
        if not (self.inequalities or self.equalities):
            return np.zeros(len(solutions.g))
        violations = self.compute_constraint_violations(solutions.g, solutions.h)
        scale = np.abs(np.hstack([solutions.g, solutions.h])).max(axis=0, initial=0.0)
        total = (violations / np.where(scale > 0, scale, 1.0)).sum(axis=1)
        # A small violation divided by a large scale must not underflow to 0.
        return np.maximum(total, violations.any(axis=1) * np.finfo(float).tiny)

    def __repr__(self) -> str:
        objectives = "; ".join(
            f"{'maximise' if sign < 0 else 'minimise'} {name}"
            for name, sign in zip(self.objectives, self.signs, strict=True)
        )
        return (
            f"Space({self.n_variables} variables; {objectives}; "
            f"{self.n_inequalities} inequalities; {self.n_equalities} equalities)"
        )


def _restore_space(arguments: dict[str, Any]) -> Space:
    return Space.restore(**arguments)


def _check_bound(argument: str, value: ArrayLike, size: int) -> Floats:
    bound = check_vector(argument, value, size)
    if (np.abs(bound) > MAX_BOUND).any():
        raise make_argument_error(argument, f"finite bounds of magnitude <= {MAX_BOUND:g}", value)
    return bound


def _tighten_bounds(
    lower: Floats, upper: Floats, names: Sequence[str], integers: Sequence[int], suffix: str = ""
) -> tuple[Floats, Floats]:
    """Round the bounds of integer variables inwards. Raise `ArgumentError` if a range is empty."""
    indices = list(integers)
    low, high = lower.copy(), upper.copy()
    low[indices], high[indices] = np.ceil(low[indices]), np.floor(high[indices])
    for i in np.flatnonzero(low > high)[:1].tolist():
        expected = "lower <= upper" if lower[i] > upper[i] else "an integer between them"
        raise ArgumentError(
            f"lower, upper: expected {expected}, got {lower[i]} and {upper[i]} "
            f"for variable {names[i]!r}{suffix}"
        )
    return set_read_only(low), set_read_only(high)
