"""Inverse Cholesky factors of covariance matrices that may be singular."""

import numpy as np

from asktell_dmo.values.records import Floats

_JITTER_GROWTH, _MAX_ATTEMPTS = 100, 8


def invert_cholesky(matrix: Floats, noise: Floats | float, relative_jitter: float) -> Floats:
    """Return the inverse of L, where ``L L' = matrix + diag(noise + jitter)``.

    The jitter starts at `relative_jitter` times the trace, and grows until L exists.
    """
    from scipy.linalg import lapack

    jitter = relative_jitter * (matrix.trace() + 1e-9)
    for _ in range(_MAX_ATTEMPTS):
        shifted = matrix.copy(order="F")
        shifted[np.diag_indices(len(matrix))] += noise + jitter
        factor, error_code = lapack.dpotrf(shifted, lower=True, overwrite_a=True)
        if not error_code:
            break
        jitter *= _JITTER_GROWTH
    return np.ascontiguousarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])
