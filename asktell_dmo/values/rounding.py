"""Distinguish points that rounding has made invalid from points that really are invalid."""

import numpy as np

from asktell_dmo.values.records import Floats, Mask
from asktell_dmo.values.scene import LINEAR_TOLERANCE, Scene
from asktell_dmo.values.space import Space

# Half a unit in the last of six significant digits (%g), and of six decimals (%f), plus what a
# preceding conversion to single precision adds.
_RELATIVE_ERROR = 5.2e-6
_ABSOLUTE_ERROR = 5.2e-7
_FLOAT32_ERROR = float(np.finfo(np.float32).eps)
# A larger error, as a fraction of a variable's range or of an integer step, is not negligible.
_MAX_ERROR_FRACTION = 0.01


def snap_points(x: Floats, scene: Scene) -> tuple[Floats, Mask]:
    """Return `x` clipped and rounded, and a mask of the rows that were valid up to rounding."""
    snapped = scene.clip_and_round(x)
    is_valid: Mask = _is_within_rounding(x, scene).all(axis=1)
    if scene.region is not None:
        points = snapped[is_valid]
        x_error = compute_rounding_error(points, scene.space) * ~scene.space.integer_mask
        tolerance = np.maximum(scene.region.propagate_error(x_error), LINEAR_TOLERANCE)
        is_valid[is_valid] = scene.region.contains(points, tolerance)
    return snapped, is_valid


def describe_invalid_point(point: Floats, scene: Scene) -> str:
    """Return a message with the first requirement that a point rejected by `snap_points` fails."""
    for index in np.flatnonzero(~_is_within_rounding(point, scene))[:1]:
        expected = "an integer" if scene.space.integer_mask[index] else "a number"
        return (
            f"expected {expected} from {scene.lower[index]} to {scene.upper[index]} "
            f"for variable {scene.space.variables[index]!r}, got {point[index]}"
        )
    values = np.array2string(point, threshold=8, separator=", ")
    return f"expected a point that satisfies the linear constraints, got {values}"


def _is_within_rounding(x: Floats, scene: Scene) -> Mask:
    clipped = x.clip(scene.lower, scene.upper)
    error = compute_rounding_error(clipped, scene.space)
    is_integral = np.abs(clipped - np.rint(clipped)) <= np.minimum(error, _MAX_ERROR_FRACTION)
    is_in_bounds = (x >= scene.lower - error) & (x <= scene.upper + error)
    return is_in_bounds & (is_integral | ~scene.space.integer_mask)


def compute_rounding_error(x: Floats, space: Space) -> Floats:
    """Return the largest error in each entry of `x` that counts as rounding."""
    magnitude = np.abs(x)
    printing_error = np.maximum(_RELATIVE_ERROR * magnitude, _ABSOLUTE_ERROR)
    max_error = _MAX_ERROR_FRACTION * space.width
    return np.maximum(np.minimum(printing_error, max_error), _FLOAT32_ERROR * magnitude)
