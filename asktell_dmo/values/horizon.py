"""`Horizon`: the space, the `carry` and the linear constraints of a plan over several periods."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from asktell_dmo.values.linear import LinearConstraints
from asktell_dmo.values.population import Point
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import MAX_VARIABLES, Space
from asktell_dmo.values.tables import check_known_names
from asktell_dmo.values.validation import (
    check_floats,
    check_integer,
    check_names,
    check_number,
    check_vector,
    make_argument_error,
)
from asktell_dmo.values.variables import Variable

type Terms = Mapping[str, ArrayLike]


class Horizon:
    """A plan that repeats the variables of one period, for receding-horizon control.

    The methods `limit_sum`, `limit_ramp` and `limit_storage` each return linear constraints; pass
    a list of them as ``linear``. A coefficient or a limit is one number, or one for each period.

    Parameters
    ----------
    variables : mapping of str to Real, Integer, Ordinal or Categorical
        The variables of one period.
    periods : int
        The number of periods.
    forecasts : sequence of str, optional
        The context variables that have a value for each period.
    context : sequence of str, optional
        The other context variables, such as a storage level.
    **options
        The other arguments of `Space.from_variables`.

    Attributes
    ----------
    space : Space
        Its variables and forecasts are named ``NAME[PERIOD]``, ordered by period, from 0.

    Examples
    --------
    >>> from asktell_dmo import Real
    >>> Horizon({"heat": Real(0, 5)}, 3).space.variables
    ('heat[0]', 'heat[1]', 'heat[2]')
    """

    def __init__(
        self,
        variables: Mapping[str, Variable],
        periods: int,
        *,
        forecasts: Sequence[str] = (),
        context: Sequence[str] = (),
        **options: Any,
    ) -> None:
        self._period_space = Space.from_variables(variables, context=forecasts)
        self._names, self._forecasts = self._period_space.variables, self._period_space.context
        self.periods = check_integer("periods", periods, 1, MAX_VARIABLES // len(self._names))
        self._context = check_names("context", context, "context", 0, MAX_VARIABLES)
        self.space = Space.from_variables(
            {f"{n}[{k}]": variable for k in range(periods) for n, variable in variables.items()},
            context=[
                *(f"{n}[{k}]" for k in range(periods) for n in self._forecasts),
                *self._context,
            ],
            **options,
        )

    def carry(self, x: Floats) -> Floats:
        """Drop the first period of each plan, and repeat the last. Pass this as ``carry``.

        Parameters
        ----------
        x : ndarray, shape (n_points, n_variables) or (n_variables,)

        Returns
        -------
        ndarray
            With the shape of `x`.
        """
        width = len(self._names)
        return np.concatenate([x[..., width:], x[..., -width:]], axis=-1)

    def make_context(self, **values: ArrayLike) -> dict[str, float]:
        """Return the ``context`` of a step.

        Parameters
        ----------
        **values : float or array_like
            Forecasts from the current period on, and the other context variables. A long
            forecast is truncated, and the last value of a short one is repeated.

        Returns
        -------
        dict of str to float

        Raises
        ------
        ArgumentError
            If a name is unknown, or a forecast is empty.
        """
        check_known_names("context", values, self._forecasts + self._context)
        context = {}
        for name, value in values.items():
            if name in self._context:
                context[name] = check_number(name, value)
                continue
            series = np.atleast_1d(check_floats(name, value))
            if series.ndim > 1 or not len(series):
                raise make_argument_error(name, "a forecast of at least one period", value)
            series = series.take(np.arange(self.periods), mode="clip")
            context |= {f"{name}[{k}]": entry for k, entry in enumerate(series.tolist())}
        return context

    def limit_sum(self, terms: Terms, lower: ArrayLike, upper: ArrayLike) -> LinearConstraints:
        """Limit a weighted sum in each period. Equal limits make it a balance.

        Parameters
        ----------
        terms : mapping of str to float or array_like of shape (periods,)
            The coefficient of each variable.
        lower, upper : float or array_like of shape (periods,)

        Returns
        -------
        LinearConstraints
        """
        return self._make_constraints(self._make_matrix(terms), lower, upper, 0.0)

    def limit_ramp(
        self,
        name: str,
        up: ArrayLike,
        down: ArrayLike | None = None,
        *,
        applied: float | None = None,
    ) -> LinearConstraints:
        """Limit a variable's change from each period to the next.

        Parameters
        ----------
        name : str
        up, down : float or array_like of shape (periods,)
            The largest rise and the largest fall into each period. By default `down` equals `up`.
        applied : float, optional
            The value now in use. Without it, the first period is free.

        Returns
        -------
        LinearConstraints
        """
        matrix = np.diff(self._make_matrix({name: 1}), axis=0, prepend=0)
        offsets = np.zeros(self.periods)
        offsets[0] = 0 if applied is None else -check_number("applied", applied)
        fall = check_vector("down", up if down is None else down, self.periods)
        ramps, first = self._make_constraints(matrix, -fall, up, offsets), int(applied is None)
        return LinearConstraints(ramps.A[first:], ramps.lb[first:], ramps.ub[first:])

    def limit_storage(
        self,
        terms: Terms,
        level: float,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        inflow: ArrayLike = 0.0,
        retention: float = 1.0,
    ) -> LinearConstraints:
        """Limit a level that follows ``level = retention * level + sum(terms) + inflow``.

        Parameters
        ----------
        terms : mapping of str to float or array_like of shape (periods,)
            What one unit of each variable adds to the level in a period.
        level : float
            The level now.
        lower, upper : float or array_like of shape (periods,)
            The limits at the end of each period.
        inflow : float or array_like of shape (periods,), default 0
        retention : float, default 1
            The fraction of the level that remains after a period.

        Returns
        -------
        LinearConstraints
        """
        retention, periods = check_number("retention", retention, 0, 1), np.arange(self.periods)
        accumulation = np.tril(retention ** np.abs(periods[:, None] - periods))
        offsets = accumulation @ check_vector("inflow", inflow, self.periods)
        offsets += check_number("level", level) * retention ** (periods + 1)
        return self._make_constraints(
            accumulation @ self._make_matrix(terms), lower, upper, offsets
        )

    def split_periods(self, plans: Any) -> dict[str, NDArray[Any]]:
        """Return each variable by period, and each forecast too if `plans` has a context.

        Parameters
        ----------
        plans : Batch, Population, Point, Candidate or ndarray

        Returns
        -------
        dict of str to ndarray
            Of shape (n_points, periods), or (periods,) for one plan. Categories have labels.
        """
        x = check_floats("plans", getattr(plans, "x", plans))
        if x.shape[-1:] != (self.space.n_variables,):
            raise make_argument_error("plans", f"{self.space.n_variables} variables each", x)
        shape, by_period = (*x.shape[:-1], self.periods), x.reshape(-1, len(self._names))
        read_column = self._period_space.columns.read_column
        columns = {n: read_column(n, by_period, by_period, ()).reshape(shape) for n in self._names}
        context, count = getattr(plans, "context", ()), len(self._forecasts)
        for index, name in enumerate(self._forecasts if len(context) else ()):
            columns[name] = np.broadcast_to(context[index : count * self.periods : count], shape)
        return columns

    def to_frame(self, plan: Point | Floats) -> Any:
        """Return one plan as a table.

        Parameters
        ----------
        plan : Point or ndarray of shape (n_variables,)

        Returns
        -------
        pandas.DataFrame
            With a row for each period, and a column for each variable.
        """
        import pandas as pd

        if np.ndim(plan.x if isinstance(plan, Point) else plan) != 1:
            raise make_argument_error("plan", "one point", plan)
        return pd.DataFrame(self.split_periods(plan)).rename_axis("period")

    def _make_matrix(self, terms: Terms) -> Floats:
        """Return the matrix whose row k is the sum of `terms` in period k."""
        check_known_names("terms", terms, self._names)
        matrix, periods = np.zeros((self.periods, self.space.n_variables)), np.arange(self.periods)
        for name, coefficients in terms.items():
            columns = periods * len(self._names) + self._names.index(name)
            matrix[periods, columns] = check_vector(f"terms[{name!r}]", coefficients, self.periods)
        return matrix

    def _make_constraints(
        self, matrix: Floats, lower: ArrayLike, upper: ArrayLike, offsets: Floats | float
    ) -> LinearConstraints:
        """Return ``lower <= matrix @ x + offsets <= upper``."""
        lb, ub = (
            check_vector("lower", lower, self.periods),
            check_vector("upper", upper, self.periods),
        )
        return LinearConstraints(matrix, lb - offsets, ub - offsets)
