"""Build the search space and the column schema from a study file."""

import math

import attrs

from asktell_dmo.cli.columns import ColumnSchema, check_column_names
from asktell_dmo.cli.config.schema import (
    ConstraintTable,
    LinearTable,
    RangeTable,
    StudyFile,
    VariableTable,
)
from asktell_dmo.cli.structuring import check_keys
from asktell_dmo.coupling.outputs import Limit, Outputs, make_range_limits
from asktell_dmo.values.errors import ArgumentError, make_unknown_name_error
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import make_argument_error
from asktell_dmo.values.variables import Categorical, Integer, Ordinal, Real, Variable

_DEFAULT_TOLERANCE = 1e-4
_MINIMIZE = ("minimize", "minimise", "min")
_MAXIMIZE = ("maximize", "maximise", "max")


def build_column_schema(study: StudyFile) -> ColumnSchema:
    """Return the schema of `study`, which holds its `Space`. Raise `ArgumentError` if invalid."""
    variables = {name: _build_variable(name, value) for name, value in study.variables.items()}
    limits = [limit for item in study.constraints.items() for limit in _build_limits(*item)]
    outputs = Outputs(tuple(study.objectives), limits)
    linear_rows = [
        _build_linear_row(f"linear[{index}]", table, list(variables))
        for index, table in enumerate(study.linear)
    ]
    check_column_names([*variables, *study.context], outputs.names)
    space = Space.from_variables(
        variables,
        objectives=list(study.objectives),
        inequalities=list(map(str, outputs.inequalities)),
        equalities=list(map(str, outputs.equalities)),
        equality_tolerance=[
            _DEFAULT_TOLERANCE if table.tolerance is None else table.tolerance
            for table in study.constraints.values()
            if table.equals is not None
        ],
        context=list(study.context),
        maximize=[name for name, sense in study.objectives.items() if _is_maximized(name, sense)],
        linear=tuple(zip(*linear_rows, strict=True)) or None,
        noisy=study.noisy,
    )
    check_keys("choice.prices", study.choice.prices or (), study.objectives)
    check_keys("choice.limits", study.choice.limits or (), study.objectives)
    context_names = tuple(study.context)
    return ColumnSchema(space, outputs, context_names, study.choice.prices, study.choice.limits)


def _build_variable(name: str, table: list[float] | VariableTable) -> Variable:
    path = f"variables.{name}"
    if not isinstance(table, VariableTable):
        if len(table) != 2:
            raise make_argument_error(path, "[lower, upper] or a table with lower and upper", table)
        table = VariableTable(lower=table[0], upper=table[1])
    keys = [k for k, v in attrs.asdict(table).items() if v is not None and v is not False]
    kinds = [key for key in keys if key not in ("lower", "upper", "default")]
    is_list = table.values is not None or table.labels is not None
    if len(kinds) > 1 or (is_list and {"lower", "upper"} & set(keys)):
        raise ArgumentError(f"{path}: {' and '.join(keys)} cannot be combined")
    for side in () if is_list else ("lower", "upper"):
        if side not in keys:
            raise ArgumentError(f"{path}.{side} is missing")
    try:
        if table.lower is None or table.upper is None:
            return (
                Categorical(table.labels or ()) if table.values is None else Ordinal(table.values)
            )
        if table.integer:
            return Integer(table.lower, table.upper)
        bounds = (table.lower, table.upper)
        return Real(*bounds, log=table.log, step=table.step, semicontinuous=table.semicontinuous)
    except ArgumentError as error:
        raise ArgumentError(f"{path}: {error}") from None


def _is_maximized(name: str, sense: str) -> bool:
    if sense.casefold() not in (*_MINIMIZE, *_MAXIMIZE):
        raise make_unknown_name_error(f"objectives.{name}", sense, ("minimize", "maximize"))
    return sense.casefold() in _MAXIMIZE


def _resolve_range(path: str, table: RangeTable) -> tuple[float, float]:
    """Return the lower and upper limit, which are equal for an equality."""
    if (table.equals is None) == (table.min is None and table.max is None):
        raise ArgumentError(f"{path}: expected min, max or both, or else equals")
    if table.equals is not None:
        return table.equals, table.equals
    lower = -math.inf if table.min is None else table.min
    upper = math.inf if table.max is None else table.max
    if lower >= upper:
        raise ArgumentError(f"{path}: expected min < max, got min={lower} and max={upper}")
    return lower, upper


def _build_limits(name: str, table: ConstraintTable) -> list[Limit]:
    lower, upper = _resolve_range(f"constraints.{name}", table)
    if lower == upper:
        return [Limit(name, "==", lower)]
    if table.tolerance is not None:
        raise ArgumentError(f"constraints.{name}.tolerance requires equals")
    return make_range_limits(name, lower, upper)


def _build_linear_row(
    path: str, table: LinearTable, variable_names: list[str]
) -> tuple[list[float], float, float]:
    """Return one row of `(A, lb, ub)`."""
    check_keys(f"{path}.terms", table.terms, variable_names)
    return [table.terms.get(name, 0.0) for name in variable_names], *_resolve_range(path, table)
