"""Detect a platform whose floating-point results differ from those behind `released/`.

A version 1 journal stores only checksums of its candidates, so its replay needs bit-identical
arithmetic. The fingerprint uses none of the library's code: a regression there cannot cause a skip.
"""

import hashlib

import numpy as np
import pytest
import scipy.linalg
from threadpoolctl import threadpool_limits

# The fingerprint of a platform on which the released journals replay.
RELEASE_FINGERPRINT = "955eff382774061e"


def generate_results():
    """Yield results of NumPy's transcendental functions and reductions, BLAS and LAPACK."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0.01, 8, 4_099)  # An odd size also covers the remainder loops of SIMD code.
    yield from (function(x) for function in (np.exp, np.log, np.log1p, np.sin, np.cos, np.tanh))
    yield from (x ** (1 / 21), x ** x[::-1], x.sum(), rng.normal(size=1_000))
    for size in (2, 3, 5, 8, 21, 60, 130):  # BLAS selects its kernel by the size.
        a, b = rng.normal(size=(2, size, size))
        gram = a @ a.T + np.eye(size)
        cholesky = np.linalg.cholesky(gram)
        yield from (a @ b, a @ b[0], a[0] @ b[0], gram, np.einsum("ij,ij->i", a, b), cholesky)
        yield from (np.linalg.solve(gram, b), np.linalg.inv(gram), *np.linalg.eigh(gram))
        yield from (*np.linalg.svd(a), *np.linalg.qr(a), np.linalg.lstsq(a, b)[0])
        yield from (scipy.linalg.cholesky(gram), scipy.linalg.cho_solve((cholesky, True), b))


def compute_fingerprint():
    with threadpool_limits(1):  # The thread count changes the rounding.
        data = b"".join(result.tobytes() for result in generate_results())
    return hashlib.sha256(data).hexdigest()[:16]


needs_release_arithmetic = pytest.mark.skipif(
    compute_fingerprint() != RELEASE_FINGERPRINT,
    reason="BLAS, LAPACK or NumPy rounds differently than where the released journal was written",
)
