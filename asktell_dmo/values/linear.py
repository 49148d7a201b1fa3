"""Known linear constraints, which candidates satisfy without being evaluated."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from asktell_dmo.values.errors import ArgumentError
from asktell_dmo.values.records import ArrayRecord, Floats
from asktell_dmo.values.tables import check_known_names, get_table, stack_columns
from asktell_dmo.values.validation import check_matrix, check_vector, make_argument_error

MAX_MATRIX_ENTRIES = 10_000_000


@attrs.frozen(eq=False)
class LinearConstraints(ArrayRecord):
    """``lb <= A @ x <= ub``, as in SciPy's `LinearConstraint`."""

    A: Floats
    lb: Floats
    ub: Floats

    def to_inequalities(self) -> tuple[Floats, Floats]:
        """Return `A` and `b` of the equivalent one-sided form ``A @ x <= b``."""
        b = np.concatenate([self.ub, -self.lb])
        return np.vstack([self.A, -self.A])[np.isfinite(b)], b[np.isfinite(b)]


def check_linear(value: Any, variables: Sequence[str]) -> LinearConstraints | None:
    """Convert a `LinearConstraint`, a triple (A, lb, ub) or a list of them; None if empty."""
    if value is None:
        return None
    if isinstance(value, list) and all(map(_is_constraint, value)):
        parts = [part for item in value if (part := check_linear(item, variables))]
        if not parts:
            return None
        value = tuple(map(np.concatenate, zip(*((p.A, p.lb, p.ub) for p in parts), strict=True)))
    if all(hasattr(value, name) for name in ("A", "lb", "ub")):
        value = (value.A, value.lb, value.ub)
    if not isinstance(value, tuple | list) or len(value) != 3:
        raise make_argument_error("linear", "a LinearConstraint or a triple (A, lb, ub)", value)
    matrix, lb, ub = value
    if (terms := get_table(matrix, variables)) is not None:
        check_known_names("linear", terms, variables)
        if isinstance(matrix, list | tuple):
            terms = {name: [row.get(name, 0.0) for row in matrix] for name in terms}
        matrix = stack_columns("linear", {**dict.fromkeys(variables, 0.0), **terms}, variables)
    if np.prod(getattr(matrix, "shape", 0)) > MAX_MATRIX_ENTRIES:
        raise make_argument_error(
            "linear", f"a matrix of at most {MAX_MATRIX_ENTRIES:,} entries", matrix.shape
        )
    dense_matrix = matrix.toarray() if hasattr(matrix, "toarray") else matrix
    matrix = check_matrix("linear: A", dense_matrix, len(variables))
    if not np.isfinite(matrix).all():
        raise make_argument_error("linear: A", "finite numbers", matrix)
    lb = check_vector("linear: lb", lb, len(matrix))
    ub = check_vector("linear: ub", ub, len(matrix))
    for row in np.flatnonzero((lb > ub) | (lb == np.inf) | (ub == -np.inf))[:1]:
        expected = "lb <= ub" if lb[row] > ub[row] else "lb < inf and ub > -inf"
        raise ArgumentError(
            f"linear: expected {expected}, got lb[{row}]={lb[row]} and ub[{row}]={ub[row]}"
        )
    return LinearConstraints(matrix, lb, ub) if len(matrix) else None


def _is_constraint(value: Any) -> bool:
    """Distinguish an entry of a list of constraints from an entry of a triple (A, lb, ub)."""
    if isinstance(value, tuple) and len(value) == 3:
        return isinstance(value[0], Mapping | list) or getattr(value[0], "ndim", 0) > 0
    return hasattr(value, "lb")
