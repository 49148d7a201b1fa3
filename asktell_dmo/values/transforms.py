"""The one mapping between the caller's units and the search coordinates.

==============  ====================================================================
Variable        Search coordinates
==============  ====================================================================
log             the natural logarithm
step, ordinal   the integer index of the value
semicontinuous  the value, or its minimum while off; then a binary on/off switch
categorical     one binary column per label, in sorted order; one column for two labels
==============  ====================================================================
"""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from asktell_dmo.values.errors import ArgumentError
from asktell_dmo.values.linear import LinearConstraints
from asktell_dmo.values.records import Floats, Ints, Mask
from asktell_dmo.values.variables import Categorical, Integer, Ordinal, Real, Variable

# Few enough that exp(log(x)) rounds back to x, so that a suggested point is asked unchanged.
_LOG_DIGITS = 12
_MAX_STEP_DECIMALS = 15
_INDEX_TOLERANCE = 1e-9


class Transform:
    """Encodes matrices with one column per variable as search coordinates, and decodes them."""

    def __init__(self, types: Sequence[Variable]) -> None:
        self.types = types
        widths = [_count_columns(variable) for variable in types]
        self.starts = np.cumsum([0, *widths[:-1]])
        self.owners = np.repeat(np.arange(len(types)), widths)
        reals = {i: v for i, v in enumerate(types) if isinstance(v, Real)}
        self._logs = np.array([i for i, v in reals.items() if v.log], dtype=int)
        self._switched = np.array([i for i, v in reals.items() if v.semicontinuous], dtype=int)
        self._minima = np.array([reals[i].lower for i in self._switched])
        self._stepped = np.array([i for i, v in reals.items() if v.step], dtype=int)
        self._origins = np.array([reals[i].lower for i in self._stepped])
        self._steps = np.array([reals[i].step for i in self._stepped])
        self._decimals = np.array([_count_decimals(reals[i]) for i in self._stepped])
        self._levels = {
            i: np.array(v.values, float) for i, v in enumerate(types) if isinstance(v, Ordinal)
        }
        # For each category, the indices of its labels in sorted order.
        self._orders: dict[int, Ints] = {
            i: np.argsort([repr(label) for label in v.labels])
            for i, v in enumerate(types)
            if isinstance(v, Categorical)
        }
        self.one_hot_blocks = {
            i: slice(self.starts[i], self.starts[i] + widths[i])
            for i in self._orders
            if widths[i] > 1
        }
        is_discrete = [not isinstance(v, Real) or bool(v.step) for v in types]
        self.integer_mask: Mask = np.repeat(is_discrete, widths)
        self.integer_mask[self.starts[self._switched] + 1] = True

    def encode_points(self, x: Floats) -> Floats:
        """Return the search coordinates, unrounded. A value without any becomes NaN."""
        z, starts = x[:, self.owners], self.starts
        positive = np.where(x[:, self._logs] > 0, x[:, self._logs], np.nan)
        z[:, starts[self._logs]] = np.log(_round_significant(positive))
        z[:, starts[self._stepped]] = (x[:, self._stepped] - self._origins) / self._steps
        is_on = x[:, self._switched] >= self._minima / 2
        z[:, starts[self._switched]] = np.where(is_on, x[:, self._switched], self._minima)
        z[:, starts[self._switched] + 1] = np.where(np.isnan(x[:, self._switched]), np.nan, is_on)
        for i, levels in self._levels.items():
            z[:, starts[i]] = np.interp(x[:, i], levels, np.arange(len(levels)))
        for i, order in self._orders.items():
            matches = np.rint(x[:, i, None]) == order
            one_hot = np.where(matches.any(axis=1, keepdims=True), matches, np.nan)
            if i in self.one_hot_blocks:
                z[:, self.one_hot_blocks[i]] = one_hot
            else:
                z[:, starts[i]] = 1 - one_hot[:, 0]
        return np.ascontiguousarray(z)

    def decode_points(self, z: Floats) -> Floats:
        """Return the points `z` in the caller's units."""
        x = np.ascontiguousarray(z[:, self.starts])
        x[:, self._logs] = _round_significant(np.exp(x[:, self._logs]))
        values, scale = self._origins + x[:, self._stepped] * self._steps, 10.0**self._decimals
        is_decimal = (self._decimals <= _MAX_STEP_DECIMALS) & (np.abs(values) < 2**50 / scale)
        rounded = np.rint(np.where(is_decimal, values, 0) * scale) / scale + 0.0
        x[:, self._stepped] = np.where(is_decimal, rounded, values)
        x[:, self._switched] *= z[:, self.starts[self._switched] + 1] > 0.5
        for i, levels in self._levels.items():
            x[:, i] = levels.take(np.rint(x[:, i]).astype(int), mode="clip")
        for i, order in self._orders.items():
            block = self.one_hot_blocks.get(i)
            x[:, i] = order[z[:, block].argmax(axis=1) if block else (x[:, i] > 0.5).astype(int)]
        return x

    def snap_points(self, z: Floats, lower: Floats, upper: Floats) -> Floats:
        """Return the nearest search coordinates that encode a point within the search bounds."""
        snapped = z.clip(lower, upper)
        np.rint(snapped, out=snapped, where=self.integer_mask)
        logs, switched = self.starts[self._logs], self.starts[self._switched]
        snapped[:, logs] = np.log(_round_significant(np.exp(snapped[:, logs])))
        snapped[:, switched] = np.where(
            snapped[:, switched + 1], snapped[:, switched], self._minima
        )
        if self.one_hot_blocks:
            # Ties are common after a crossover. Noise derived from the point favours no label.
            indices = np.arange(1, z.shape[1] + 1)
            phases = np.sin(snapped * np.sqrt(indices) * 1e3).sum(axis=1, keepdims=True)
            scores = np.where(upper > 0, z + 1e-9 * np.sin(1e3 * phases * indices), -np.inf)
            for block in self.one_hot_blocks.values():
                winners = scores[:, block].argmax(axis=1, keepdims=True)
                snapped[:, block] = winners == np.arange(block.stop - block.start)
        return snapped

    def encode_bounds(
        self, lower: Floats, upper: Floats, names: Sequence[str]
    ) -> tuple[Floats, Floats]:
        """Return the search bounds. Raise `ArgumentError` if a variable has no valid value."""
        low, high = self.encode_points(np.array([lower, upper]))
        switched = self.starts[self._switched]
        low[switched] = np.maximum(lower[self._switched], self._minima)
        high[switched] = np.maximum(upper[self._switched], self._minima)
        low[switched + 1] = lower[self._switched] > 0
        high[switched + 1] = upper[self._switched] >= self._minima
        for i, order in self._orders.items():
            is_allowed = (order >= lower[i]) & (order <= upper[i])
            if block := self.one_hot_blocks.get(i):
                low[block], high[block] = is_allowed * (is_allowed.sum() == 1), is_allowed
            else:
                low[self.starts[i]], high[self.starts[i]] = np.flatnonzero(is_allowed)[[0, -1]]
        low = np.where(self.integer_mask, np.ceil(low - _INDEX_TOLERANCE) + 0.0, low)
        high = np.where(self.integer_mask, np.floor(high + _INDEX_TOLERANCE), high)
        for i in self.owners[low > high][:1]:
            raise ArgumentError(
                f"lower, upper: expected a valid value between them, got {lower[i]} and "
                f"{upper[i]} for variable {names[i]!r}"
            )
        return low, high

    def encode_linear(
        self, linear: LinearConstraints | None, names: Sequence[str]
    ) -> LinearConstraints | None:
        """Return the constraints on the search coordinates, in which x must be affine."""
        if linear is None:
            return None
        matrix, offsets = np.zeros((len(linear.A), len(self.owners))), np.zeros(len(self.types))
        switch_rows, switch_limits = [], []
        for i in np.flatnonzero(linear.A.any(axis=0)).tolist():
            variable, start = self.types[i], self.starts[i]
            offsets[i], slope = _get_affine_terms(variable, names[i])
            matrix[:, start] = slope * linear.A[:, i]
            if isinstance(variable, Real) and variable.semicontinuous:
                # x = value - minimum * (1 - switch), where value = minimum while the switch is 0.
                offsets[i], matrix[:, start + 1] = -variable.lower, variable.lower * linear.A[:, i]
                switch_rows.append(np.zeros(len(self.owners)))
                switch_rows[-1][start : start + 2] = 1, variable.lower - variable.upper
                switch_limits.append(variable.lower)
        shift = linear.A @ offsets
        return LinearConstraints(
            np.vstack([matrix, *switch_rows]),
            np.append(linear.lb - shift, np.full(len(switch_rows), -np.inf)),
            np.append(linear.ub - shift, switch_limits),
        )


def _get_affine_terms(variable: Variable, name: str) -> tuple[float, float]:
    """Return the offset and the slope of a variable's value in its first search coordinate."""
    if isinstance(variable, Integer):
        return 0.0, 1.0
    if isinstance(variable, Real) and not variable.log:
        return (variable.lower, variable.step) if variable.step else (0.0, 1.0)
    if isinstance(variable, Ordinal):
        gaps = np.diff(variable.values)
        if np.allclose(gaps, gaps[:1], rtol=1e-12, atol=0):
            return variable.values[0], float(gaps.max(initial=0))
    kinds = {Real: "log-scale", Ordinal: "unevenly spaced ordinal", Categorical: "categorical"}
    raise ArgumentError(
        f"linear: expected no term in the {kinds[type(variable)]} variable {name!r}; "
        "pass this constraint as known_constraints"
    )


def _count_columns(variable: Variable) -> int:
    if isinstance(variable, Categorical):
        return len(variable.labels) if len(variable.labels) > 2 else 1
    return 2 if isinstance(variable, Real) and variable.semicontinuous else 1


def _count_decimals(variable: Real) -> int:
    exponents = (Decimal(repr(v)).as_tuple().exponent for v in (variable.lower, variable.step))
    return min(max(0, *(-int(exponent) for exponent in exponents)), _MAX_STEP_DECIMALS + 1)


def _round_significant(values: Floats) -> Floats:
    exponents = np.maximum(np.floor(np.log10(values)) + 1 - _LOG_DIGITS, -305)
    # Only non-negative powers of ten are exact, so one of the two factors is always 1.
    multipliers, divisors = 10 ** np.maximum(-exponents, 0), 10 ** np.maximum(exponents, 0)
    return np.rint(values * multipliers / divisors) / multipliers * divisors
