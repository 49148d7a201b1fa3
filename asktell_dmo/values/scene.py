"""The description of the current environment that every component receives."""

from functools import cached_property

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.values.linear import LinearConstraints
from asktell_dmo.values.polytope import Polytope
from asktell_dmo.values.records import ArrayRecord, Floats, Mask
from asktell_dmo.values.space import Space

# What single precision loses, relative to the magnitude of a linear constraint's terms.
LINEAR_TOLERANCE = 1e-6


@attrs.frozen(eq=False)
class Scene(ArrayRecord):
    """What is known about an environment before anything is evaluated in it.

    Attributes
    ----------
    space : Space
        The problem in search coordinates: the caller's `Space.search_space`.
    size : int
        The population size.
    lower, upper : ndarray, shape (n_variables,)
        The current bounds, within those of the space.
    index : int
        The number of changes so far.
    time : float
        When the environment began.
    context : ndarray, shape (n_context,)
        The context variables. Empty if the caller has passed none.
    linear : LinearConstraints or None
        The current linear constraints, ``lb <= A @ x <= ub``.
    """

    space: Space
    size: int
    lower: Floats
    upper: Floats
    index: int
    time: float
    context: Floats
    linear: LinearConstraints | None

    @cached_property
    def region(self) -> Polytope | None:
        """The subset of the current bounds that satisfies the linear constraints, if any."""
        if self.linear is None:
            return None
        integer_mask = self.space.integer_mask
        bounds, has_switches = (self.lower, self.upper), bool(self.space.encoded_types)
        return Polytope.from_constraints(self.linear, *bounds, integer_mask, has_switches)

    def repair(self, x: Floats) -> Floats:
        """Return the nearest points that satisfy the bounds, integrality and linear constraints.

        Parameters
        ----------
        x : ndarray, shape (n_points, n_variables)

        Returns
        -------
        ndarray, shape (n_points, n_variables)
        """
        x = self.clip_and_round(x)
        return x if self.region is None else self.clip_and_round(self.region.project(x))

    def clip_and_round(self, x: Floats) -> Floats:
        """Return `x` clipped to the current bounds, with its integer variables rounded."""
        if self.space.encoded_types:
            return self.space.transform.snap_points(x, self.lower, self.upper)
        x = np.maximum(x, self.lower)
        np.minimum(x, self.upper, out=x)
        if self.space.integers:
            np.rint(x, out=x, where=self.space.integer_mask)
        return x

    def contains(self, x: Floats) -> Mask:
        """Return a mask of the rows of `x` that satisfy the bounds and the linear constraints.

        The linear constraints have a relative tolerance of 1e-6.

        Parameters
        ----------
        x : ndarray, shape (n_points, n_variables)

        Returns
        -------
        ndarray of bool, shape (n_points,)
        """
        inside: Mask = np.all((x >= self.lower) & (x <= self.upper), axis=1)
        if self.region is not None:
            inside[inside] = self.region.contains(x[inside], LINEAR_TOLERANCE)
        return inside

    def scale_unit_samples(self, samples: Floats) -> Floats:
        """Map samples of the unit box to valid points, with equal probability for each integer."""
        margin = 0.5 * self.space.integer_mask
        return self.repair(self.lower - margin + samples * (self.upper - self.lower + 2 * margin))

    def uniform(self, count: int, rng: Generator) -> Floats:
        """Sample points uniformly within the current bounds, and repair them.

        Parameters
        ----------
        count : int
        rng : numpy.random.Generator

        Returns
        -------
        ndarray, shape (count, n_variables)
        """
        return self.scale_unit_samples(rng.random((count, self.space.n_variables)))
