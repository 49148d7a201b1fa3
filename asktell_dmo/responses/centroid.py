"""Centroid shift, a common baseline that is cheap and accurate under smooth motion."""

from numpy.random import Generator

from asktell_dmo.responses._common.history import compute_centroid_series
from asktell_dmo.responses._common.sampling import translate_points
from asktell_dmo.values.history import History, Proposal


def shift_centroid(history: History, rng: Generator) -> Proposal:
    """Translate the last population by the last displacement of the Pareto set's centroid.

    Parameters
    ----------
    history : History
        The last two environments are used, so the algorithm needs a depth of 2.
    rng : numpy.random.Generator
        Unused.

    Returns
    -------
    Proposal
        The translated and repaired population. At the first change the displacement is zero.
    """
    centroids = compute_centroid_series(history, 2)
    return Proposal(translate_points(history.past[-1].x, centroids[-1] - centroids[0], history))


shift_centroid.min_depth = 2  # type: ignore[attr-defined]
