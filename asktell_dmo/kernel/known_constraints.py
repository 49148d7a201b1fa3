"""Move candidates into the region that the caller's known nonlinear constraints allow.

A point is first projected with Gauss-Newton steps on its continuous variables. If that fails, it
is moved towards a valid point, by bisection. Both end at the boundary, where the front often lies.
"""

from collections.abc import Callable
from functools import cached_property

import attrs
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from asktell_dmo.kernel.trials.deduplication import HashIndex, hash_rows
from asktell_dmo.kernel.trials.queue import Queue
from asktell_dmo.numerics.distances import find_nearest
from asktell_dmo.values.batch import REPEAT
from asktell_dmo.values.domain import Domain
from asktell_dmo.values.errors import ArgumentError
from asktell_dmo.values.records import Floats, Mask
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import check_floats

type KnownConstraints = Callable[[Floats], ArrayLike]

_NEWTON_ITERATIONS, _BISECTIONS, _MAX_RESAMPLES = 12, 20, 8
# Both are fractions of a variable's range.
_DIFFERENCE_STEP, _MARGIN = 1e-7, 1e-7
_SAMPLE_COUNTS = (64, 1_000, 30_000)
_MAX_LINEAR_SAMPLES = 64  # Each needs a projection, possibly a mixed-integer one.
_PROJECTED_SAMPLES = 16
_MAX_ENTRIES = 4_000_000  # Of one argument of the caller's function.


@attrs.frozen(eq=False)
class KnownRegion:
    """The points of `scene` with ``function(x) <= 0``. `seeds` are likely to be among them."""

    function: KnownConstraints
    domain: Domain
    scene: Scene
    seeds: Floats
    rng: Generator

    def repair_queue(self, queue: Queue, asked_points: HashIndex) -> Queue:
        """Replace each invalid candidate with a valid one that is new, if there is any."""
        is_moved = ~self._contains(queue.x)
        if not is_moved.any():
            return queue
        x, is_repeated = queue.x.copy(), is_moved.copy()
        for attempt in range(_MAX_RESAMPLES):
            count = int(is_repeated.sum())
            starts = self.scene.uniform(count, self.rng) if attempt else x[is_repeated]
            x[is_repeated] = self.repair_points(starts)
            is_repeated[is_moved] = ~asked_points.is_new(hash_rows(x[is_moved]))
            if not is_repeated.any():
                break
        kinds = np.where(is_moved, queue.kinds & ~np.uint8(REPEAT), queue.kinds)
        return Queue(x, kinds | np.uint8(REPEAT) * is_repeated, queue.tags)

    def repair_points(self, x: Floats) -> Floats:
        """Return valid points near `x`, which must be valid apart from the known constraints."""
        x = self._project_points(x)
        if (is_invalid := ~self._contains(x)).any():
            x[is_invalid] = self._bisect_points(x[is_invalid])
        return x

    def make_scene(self) -> Scene:
        """Return a scene whose rounding applies the constraints, so that a model can rank them."""
        region = attrs.evolve(self, scene=attrs.evolve(self.scene, linear=None))
        return _ConstrainedScene(**attrs.asdict(self.scene, recurse=False), known_region=region)

    def _evaluate(self, z: Floats) -> Floats:
        values = check_floats(
            "known_constraints", self.function(self.domain.decode_points(z).copy())
        )
        if values.ndim not in (1, 2) or len(values) != len(z):
            raise ArgumentError(
                f"known_constraints: expected a result of shape ({len(z)},) or ({len(z)}, any), "
                f"got shape {values.shape}"
            )
        return values.reshape(len(z), -1)

    def _contains(self, z: Floats) -> Mask:
        return np.all(self._evaluate(z) <= 0, axis=1) if len(z) else np.ones(0, dtype=bool)

    def _project_points(self, x: Floats) -> Floats:
        x, scene = x.copy(), self.scene
        is_free = (scene.upper > scene.lower) & ~scene.space.integer_mask
        (invalid,) = (~self._contains(x)).nonzero()
        if not is_free.any():
            return x
        chunk_size = max(_MAX_ENTRIES // (int(is_free.sum()) * x.shape[1]), 1)
        for start in range(0, len(invalid), chunk_size):
            rows = invalid[start : start + chunk_size]
            values = self._evaluate(x[rows])
            is_active = values > 0
            for _ in range(_NEWTON_ITERATIONS):
                x[rows] = scene.repair(self._take_step(x[rows], values, is_active, is_free))
                values = self._evaluate(x[rows])
                is_left = (values > 0).any(axis=1)
                # A constraint stays active, or two of them would be violated in turn.
                is_active = (is_active | (values > 0))[is_left]
                rows, values = rows[is_left], values[is_left]
                if not len(rows):
                    break
        return x

    def _take_step(self, x: Floats, values: Floats, is_active: Mask, is_free: Mask) -> Floats:
        """Return `x` after the shortest step that meets the linearised active constraints."""
        lower, upper, (free,) = self.scene.lower, self.scene.upper, is_free.nonzero()
        widths, points = (upper - lower)[free], x[:, free]
        steps = np.where(points - lower[free] < widths / 2, _DIFFERENCE_STEP, -_DIFFERENCE_STEP)
        neighbor_values = np.empty((len(x), len(free), values.shape[1]))
        for block in np.array_split(np.arange(len(free)), x.size * len(free) // _MAX_ENTRIES + 1):
            neighbors = np.repeat(x[:, None], len(block), axis=1)
            neighbors[:, np.arange(len(block)), free[block]] += (steps * widths)[:, block]
            outputs = self._evaluate(neighbors.reshape(-1, x.shape[1]))
            neighbor_values[:, block] = outputs.reshape(len(x), len(block), -1)
        with np.errstate(all="ignore"):
            jacobian = ((neighbor_values - values[:, None]) / steps[:, :, None]).mT
            is_blocked = np.where(
                jacobian > 0, (points <= lower[free])[:, None], (points >= upper[free])[:, None]
            )
            jacobian = np.where(is_blocked, 0, jacobian)
            norms = np.linalg.norm(jacobian, axis=2)
            is_used = is_active & (norms > 0) & np.isfinite(norms) & np.isfinite(values)
            normals = np.where(is_used[:, :, None], jacobian / norms[:, :, None], 0)
            distances = np.where(is_used, np.clip(values / norms + _MARGIN, 0, 1), 0)
        moved = x.copy()
        moved[:, free] -= np.matvec(np.linalg.pinv(normals, rtol=1e-4), distances) * widths
        return moved

    def _bisect_points(self, outside: Floats) -> Floats:
        to_unit = self.scene.space.to_unit
        inside = self._anchors[find_nearest(to_unit(outside), to_unit(self._anchors))]
        result = inside.copy()
        for _ in range(_BISECTIONS):
            middle = 0.5 * (inside + outside)
            rounded = self.scene.clip_and_round(middle)
            is_valid = (self._contains(rounded) & self._is_linear_feasible(rounded))[:, None]
            inside, outside = (
                np.where(is_valid, middle, inside),
                np.where(is_valid, outside, middle),
            )
            result = np.where(is_valid, rounded, result)
        return result

    def _is_linear_feasible(self, z: Floats) -> Mask | bool:
        return self.scene.region is None or self.scene.region.contains(z)

    @cached_property
    def _anchors(self) -> Floats:
        """Some valid points. Raise `ArgumentError` if a bounded search finds none."""
        scene, seeds = self.scene, self.scene.clip_and_round(self.seeds)
        x = seeds[scene.contains(seeds) & self._is_linear_feasible(seeds)]
        max_count = _MAX_ENTRIES // x.shape[1] if scene.linear is None else _MAX_LINEAR_SAMPLES
        for count in _SAMPLE_COUNTS:
            x = np.vstack([x, scene.uniform(min(count, max_count), self.rng)])
            violations = self._evaluate(x).max(axis=1, initial=0)
            if not (violations <= 0).any():
                x = self._project_points(x[violations.argsort()[:_PROJECTED_SAMPLES]])
                violations = self._evaluate(x).max(axis=1, initial=0)
            if (violations <= 0).any():
                return x[violations <= 0]
        raise ArgumentError(
            "known_constraints: found no point at which all values are <= 0; the smallest maximum "
            f"was {np.fmin.reduce(violations):.3g}. The region is empty, or too thin to find: "
            "relax the constraints, or suggest a valid point"
        )


@attrs.frozen(eq=False)
class _ConstrainedScene(Scene):
    """Exists during one call only, since a state holds no code."""

    known_region: KnownRegion

    def clip_and_round(self, x: Floats) -> Floats:
        rounded = Scene.clip_and_round(self, x)
        return self.known_region.repair_points(np.atleast_2d(rounded)).reshape(x.shape)
