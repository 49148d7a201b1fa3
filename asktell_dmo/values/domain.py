"""An environment's valid points in the caller's units, and their conversion for the search."""

import attrs
import numpy as np

from asktell_dmo.values.linear import LinearConstraints
from asktell_dmo.values.records import ArrayRecord, Floats, Mask, set_read_only
from asktell_dmo.values.rounding import compute_rounding_error, describe_invalid_point, snap_points
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space


@attrs.frozen(eq=False)
class Domain(ArrayRecord):
    """The caller's space, with the current bounds and linear constraints.

    The matching `Scene` holds the same in search coordinates, which differ if `space.types` is set.
    """

    space: Space
    lower: Floats
    upper: Floats
    linear: LinearConstraints | None

    @classmethod
    def from_space(cls, space: Space) -> Domain:
        return cls(space, space.lower, space.upper, space.linear)

    def make_scene(self, size: int, index: int, time: float, context: Floats) -> Scene:
        """Return the scene. Raise `ArgumentError` if the search cannot represent the domain."""
        space, lower, upper, linear = self.space, self.lower, self.upper, self.linear
        if space.types:
            lower, upper = space.transform.encode_bounds(lower, upper, space.variables)
            linear = space.transform.encode_linear(linear, space.variables)
        return Scene(space.search_space, size, lower, upper, index, time, context, linear)

    def decode_points(self, z: Floats) -> Floats:
        """Return valid search coordinates in the caller's units."""
        if not self.space.types:
            return z
        return set_read_only(self.space.decode_points(z).clip(self.lower, self.upper))

    def repair_points(self, x: Floats, scene: Scene) -> Floats:
        """Return the search coordinates of the valid points nearest to the finite points `x`."""
        return scene.repair(self.space.encode_points(x.clip(self.lower, self.upper)))

    def snap_points(self, x: Floats, scene: Scene) -> tuple[Floats, Mask]:
        """Return the search coordinates of `x`, and a mask of the points valid up to rounding."""
        if not self.space.types:
            return snap_points(x, scene)
        z, is_within_rounding = self._round_points(x, scene)
        return z, is_within_rounding.all(axis=1) & snap_points(z, scene)[1]

    def describe_invalid_point(self, point: Floats, scene: Scene) -> str:
        """Return the first requirement that a point rejected by `snap_points` fails."""
        if not self.space.types:
            return describe_invalid_point(point, scene)
        for index in np.flatnonzero(~self._round_points(point[None], scene)[1])[:1]:
            return (
                f"expected a value of {self.space.types[index]} from {self.lower[index]} to "
                f"{self.upper[index]} for variable {self.space.variables[index]!r}, "
                f"got {point[index]}"
            )
        return f"expected a point that satisfies the linear constraints, got {point}"

    def _round_points(self, x: Floats, scene: Scene) -> tuple[Floats, Mask]:
        inside = np.fmin(np.fmax(x, self.lower), self.upper)
        z = scene.clip_and_round(self.space.encode_points(inside))
        rounded = self.decode_points(z)
        return z, np.abs(rounded - x) <= compute_rounding_error(rounded, self.space)
