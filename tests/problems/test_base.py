"""Argument validation and front caching, which all problems inherit."""

import numpy as np
import pytest

from asktell_dmo import problems
from asktell_dmo.values.errors import ArgumentError


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("evaluate", (np.zeros(9), 0), r"x: expected shape \(\w+, 10\)"),
        ("evaluate", ([0] * 9 + [np.nan], 0), "x: .*got nan in row 0, column 9"),
        ("evaluate", (np.zeros(10), 0.1), "k: expected .*got 0.1"),
        ("front", (-1,), "k: .*got -1"),
        ("front", (0, 0), "size: .*got 0"),
    ],
)
def test_methods_reject_invalid_arguments(method, arguments, message):
    with pytest.raises(ArgumentError, match=message):
        getattr(problems.get("DF1"), method)(*arguments)


def test_undefined_values_outside_the_bounds_are_nan_without_a_warning():
    f, _, _ = problems.get("FDA1").evaluate(np.full(10, -1), 0)
    assert np.isnan(f[0, 1])


def test_fronts_are_cached_and_read_only():
    front = problems.get("DF5").front(3)
    assert problems.get("df5").front(3, 500) is front
    assert not front.flags.writeable
    assert not np.array_equal(problems.get("DF5", n_t=5).front(3), front)
