"""A simulator's named outputs, and the limits on them that define g and h."""

import math
import sys
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Literal

import attrs
import numpy as np

from asktell_dmo.values.records import Floats, Ints
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import check_number, make_argument_error


@attrs.frozen
class Limit:
    """A constraint on an output, in the units of that output: ``Limit("heat", "<=", 80)``.

    Parameters
    ----------
    output : str
        The name of the output.
    relation : {"<=", ">=", "==", "<", ">"}
        The relation that the output must have to `value`.
    value : float, default 0
        The right-hand side.

    Raises
    ------
    ArgumentError
        If `relation` is unknown or `value` is not finite.
    """

    output: str
    relation: Literal["<=", ">=", "==", "<", ">"]
    value: float = 0.0

    def __attrs_post_init__(self) -> None:
        if self.relation not in ("<=", ">=", "==", "<", ">"):
            raise make_argument_error("relation", "one of <=, >=, ==, < and >", self.relation)
        check_number(f"the limit on {self.output!r}", self.value)

    @property
    def sign(self) -> float:
        """The factor in ``g = sign * (output - inclusive_bound)``."""
        return -1.0 if ">" in self.relation else 1.0

    @property
    def inclusive_bound(self) -> float:
        """The value nearest to `value` that satisfies the limit."""
        if "=" in self.relation:
            return self.value
        # Never a subnormal number: some libraries set the CPU to flush those to zero.
        return self.value - self.sign * max(math.ulp(self.value), sys.float_info.min)

    def __str__(self) -> str:
        return f"{self.output} {self.relation} {self.value:.15g}"


def make_range_limits(output: str, lower: float, upper: float, strict: bool = False) -> list[Limit]:
    """Return the limits for ``lower <= output <= upper``. An infinite bound needs none."""
    lower_limits = [] if lower == -math.inf else [Limit(output, ">" if strict else ">=", lower)]
    upper_limits = [] if upper == math.inf else [Limit(output, "<" if strict else "<=", upper)]
    return lower_limits + upper_limits


@attrs.frozen
class Outputs:
    """The mapping between a simulator's outputs, in the order of `names`, and f, g and h.

    Parameters
    ----------
    objectives : sequence of str
        The outputs that are objectives.
    limits : sequence of Limit, optional
        The constraints. Those with the relation ``==`` define h, and the others g.

    Examples
    --------
    >>> outputs = Outputs(["cost"], [Limit("heat", "<=", 80), Limit("cost", ">=", 1)])
    >>> outputs.names, outputs.to_kernel(np.array([[3.0, 75.0]]))
    (('cost', 'heat'), array([[ 3., -5., -2.]]))
    """

    objectives: Sequence[str]
    limits: Sequence[Limit] = ()

    @staticmethod
    def from_space(space: Space) -> Outputs:
        """Return the identity mapping, whose outputs are the f, g and h of `space`."""
        return _make_identity_outputs(space.objectives, space.inequalities, space.equalities)

    @property
    def inequalities(self) -> list[Limit]:
        """The limits that define g."""
        return [limit for limit in self.limits if limit.relation != "=="]

    @property
    def equalities(self) -> list[Limit]:
        """The limits that define h."""
        return [limit for limit in self.limits if limit.relation == "=="]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The distinct output names: the objectives, then the constrained outputs."""
        return tuple(dict.fromkeys([*self.objectives, *(limit.output for limit in self.limits)]))

    @cached_property
    def _affine_map(self) -> tuple[Ints, Floats, Floats]:
        """The output index, sign and offset of each column of f, g and h."""
        columns = [
            *(Limit(name, "<=") for name in self.objectives),
            *self.inequalities,
            *self.equalities,
        ]
        indices = {name: index for index, name in enumerate(self.names)}
        return (
            np.array([indices[column.output] for column in columns]),
            np.array([column.sign for column in columns]),
            np.array([column.inclusive_bound for column in columns], dtype=float),
        )

    def to_kernel(self, outputs: Floats) -> Floats:
        """Convert outputs to f, g and h.

        Parameters
        ----------
        outputs : ndarray of shape (n_points, len(names))

        Returns
        -------
        ndarray of shape (n_points, len(objectives) + len(limits))
        """
        indices, signs, offsets = self._affine_map
        return (outputs[:, indices] - offsets) * signs

    def from_kernel(self, values: Floats) -> Floats:
        """Convert f, g and h to outputs.

        Parameters
        ----------
        values : ndarray of shape (n_points, len(objectives) + len(limits))

        Returns
        -------
        ndarray of shape (n_points, len(names))
        """
        indices, signs, offsets = self._affine_map
        return (values * signs + offsets)[:, np.unique(indices, return_index=True)[1]]


@lru_cache(maxsize=8)  # A subprocess simulator needs it for every evaluation.
def _make_identity_outputs(
    objectives: tuple[str, ...], inequalities: tuple[str, ...], equalities: tuple[str, ...]
) -> Outputs:
    limits = [Limit(name, "<=") for name in inequalities]
    return Outputs(objectives, limits + [Limit(name, "==") for name in equalities])
