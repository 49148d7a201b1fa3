"""The settings of a generated problem, and the named families."""

from typing import Any, Literal, get_args

import attrs

from asktell_dmo.values.errors import make_unknown_name_error
from asktell_dmo.values.space import MAX_VARIABLES
from asktell_dmo.values.validation import (
    check_integer,
    make_argument_error,
    require_integer,
    require_number,
)


def _require_literal(_: object, field: Any, value: str) -> None:
    """Raise `ArgumentError` unless `value` is one of the field's `Literal` values."""
    if value not in get_args(field.type):
        raise make_unknown_name_error(field.name, value, get_args(field.type))


@attrs.frozen(kw_only=True)
class Family:
    """The properties of a generated problem. Lengths are fractions of each variable's range.

    Parameters
    ----------
    n_variables, n_objectives : int
    conditioning : float
        The ratio of the largest to the smallest curvature across the Pareto set.
    bend : float
        How far the Pareto set deviates from an affine subspace.
    terrain : {"smooth", "kinked", "rugged"}
        Whether the objectives are quadratic, non-differentiable or multimodal across the set.
    motion : {"drift", "walk", "regimes", "jumps"}
        How the Pareto set moves: smoothly with no period, in a random walk, among four recurring
        locations, or as a linear function of a random context.
    context : {"none", "true", "useless"}
        Whether `Generated.context` returns None, the variables that cause the jumps, or unrelated
        numbers.
    inequalities, equalities : int
        The numbers of constraints, together at most ``n_variables - n_objectives + 1``. All of
        them move, and every second inequality is active on the front.
    noise : float
        The standard deviation of the objectives, as a fraction of the front's range.

    Raises
    ------
    ArgumentError
        If a setting is invalid.
    """

    n_variables: int = attrs.field(default=10, validator=require_integer(2, MAX_VARIABLES))
    n_objectives: int = 2
    conditioning: float = attrs.field(default=10.0, validator=require_number())
    bend: float = attrs.field(default=0.0, validator=require_number())
    terrain: Literal["smooth", "kinked", "rugged"] = attrs.field(
        default="smooth", validator=_require_literal
    )
    motion: Literal["drift", "walk", "regimes", "jumps"] = attrs.field(
        default="drift", validator=_require_literal
    )
    context: Literal["none", "true", "useless"] = attrs.field(
        default="none", validator=_require_literal
    )
    inequalities: int = 0
    equalities: int = 0
    noise: float = attrs.field(default=0.0, validator=require_number(0))

    def __attrs_post_init__(self) -> None:
        if self.conditioning <= 0:
            raise make_argument_error("conditioning", "a positive number", self.conditioning)
        check_integer("n_objectives", self.n_objectives, 2, self.n_variables)
        # Each constraint bounds a distance coordinate of its own.
        distance_count = self.n_variables - self.n_objectives + 1
        check_integer("inequalities", self.inequalities, 0, distance_count)
        check_integer("equalities", self.equalities, 0, distance_count - self.inequalities)


MILD = {
    "small": Family(n_variables=6, motion="walk"),
    "rotated": Family(n_variables=12, conditioning=100),
    "bent": Family(bend=0.06),
    "constrained": Family(inequalities=4, motion="walk"),
    "balanced": Family(n_variables=8, inequalities=2, equalities=1, bend=0.02),
    "driven": Family(n_variables=15, motion="jumps", context="true", bend=0.03),
    "returning": Family(n_variables=20, motion="regimes"),
    "noisy": Family(n_variables=8, noise=0.01),
    "three": Family(n_objectives=3, bend=0.02),
    "wide": Family(n_variables=40),
}
HARSH = {
    "stiff": Family(conditioning=1e4),
    "twisted": Family(bend=0.15, motion="walk"),
    "kinked": Family(terrain="kinked"),
    "rugged": Family(terrain="rugged", n_variables=5),
    "loud": Family(noise=0.05, inequalities=2),
    "blind": Family(motion="jumps", bend=0.03),
    "misled": Family(motion="jumps", bend=0.03, context="useless"),
    "five": Family(n_objectives=5),
    "huge": Family(n_variables=100),
}
FAMILIES = MILD | HARSH
