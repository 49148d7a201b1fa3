"""Variation operators: SBX, polynomial mutation, bound repair and Latin hypercube sampling."""

import numpy as np
from numpy.random import Generator

from asktell_dmo.values.records import Floats, set_read_only

DISTRIBUTION_INDEX = 20.0
_MIN_DIVISOR = 1e-300


def _tabulate_sbx_weights(table_size: int = 1 << 14) -> Floats:
    """Tabulate the weight of the mate in an SBX child, so that sampling is a table lookup.

    A child is ``(p + q)/2 + beta (p - q)/2 = p + (q - p)(1 - beta)/2``, for a spread factor beta
    of random sign. Half of the entries are 0, because a variable crosses with probability 0.5.
    """
    u = (np.arange(table_size // 4) + 0.5) / (table_size // 4)
    beta = np.where(u <= 0.5, 2 * u, 1 / (2 - 2 * u)) ** (1 / (DISTRIBUTION_INDEX + 1))
    weights = np.concatenate([(1 - beta) / 2, (1 + beta) / 2, np.zeros(table_size // 2)])
    return set_read_only(weights)


_SBX_WEIGHTS = _tabulate_sbx_weights()


def sample_sbx_steps(
    parents: Floats, mates: Floats, rng: Generator, probability: float = 1.0
) -> Floats:
    """Return the steps of simulated binary crossover (Deb and Agrawal 1995).

    The offspring of a pair are ``parent + step`` and ``mate - step``, before clipping. A pair
    crosses with `probability`.
    """
    # Each raw 64-bit draw gives four 14-bit table indices.
    draws = rng.bit_generator.random_raw(parents.size // 4 + 1).view(np.uint16)[: parents.size]
    steps = _SBX_WEIGHTS.take(draws >> 2).reshape(parents.shape)
    steps *= mates - parents
    if probability < 1:
        steps[(rng.random(len(steps)) >= probability).nonzero()] = 0.0
    return steps


def apply_polynomial_mutation(
    x: Floats,
    lower: Floats,
    upper: Floats,
    rng: Generator,
    rate: float | None = None,
    distribution_index: float = DISTRIBUTION_INDEX,
) -> Floats:
    """Return `x` clipped to the bounds, after polynomial mutation (Deb and Goyal 1996).

    Each variable mutates with probability `rate`, by default ``1 / n_variables``.
    """
    x = np.minimum(np.maximum(x, lower, order="C"), upper)
    apply_polynomial_mutation_in_place(x, lower, upper, rng, rate, distribution_index)
    return np.minimum(np.maximum(x, lower, out=x), upper, out=x)


def apply_polynomial_mutation_in_place(
    x: Floats,
    lower: Floats,
    upper: Floats,
    rng: Generator,
    rate: float | None = None,
    distribution_index: float = DISTRIBUTION_INDEX,
) -> None:
    """Mutate `x` in place, as `apply_polynomial_mutation` does. The caller must clip it."""
    variable_count, exponent = x.shape[1], distribution_index + 1
    probability = 1 / variable_count if rate is None else rate
    draws = rng.random(x.size)
    (entries,) = (draws < probability).nonzero()
    columns = entries % variable_count
    minimum, width = lower[columns], (upper - lower)[columns]
    offsets = np.minimum(np.maximum(x.take(entries) - minimum, 0.0), width)
    # A draw below `probability` is uniform on that interval, so it is reused as v in [-1, 1).
    # The sign of v is the direction, and 1 - |v| is the textbook's 2u or 2(1 - u).
    v = draws[entries] * (2 / max(probability, _MIN_DIVISOR)) - 1.0
    # The textbook's 1 - delta, where delta is the normalised distance to the bound ahead.
    complement = np.abs((v < 0) - offsets / np.maximum(width, _MIN_DIVISOR))
    delta_q = 1.0 - (1.0 + np.abs(v) * (complement**exponent - 1.0)) ** (1 / exponent)
    x.put(entries, minimum + offsets + np.copysign(delta_q, v) * width)


def sample_latin_hypercube(count: int, variable_count: int, rng: Generator) -> Floats:
    """Return `count` points of the unit hypercube, one in each stratum of every variable."""
    strata = rng.permuted(np.tile(np.arange(count), (variable_count, 1)), axis=1).T
    return (strata + rng.random((count, variable_count))) / count


def repair_bounce_back(
    x: Floats, parents: Floats, lower: Floats, upper: Floats, fraction: float | Floats = 0.5
) -> Floats:
    """Replace each entry outside the bounds with ``bound + fraction * (parent - bound)``."""
    clipped = np.minimum(np.maximum(x, lower), upper)
    return np.where(clipped == x, x, clipped + fraction * (parents - clipped))
