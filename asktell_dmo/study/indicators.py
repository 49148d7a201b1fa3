"""Quality indicators of a front, and their means over environments.

All objectives are minimised, and none is normalised.
"""

import math
from collections.abc import Iterable
from statistics import fmean

import attrs
import moocore
import numpy as np
from numpy.typing import ArrayLike

from asktell_dmo.numerics.dominance import is_nondominated
from asktell_dmo.values.errors import ArgumentError
from asktell_dmo.values.records import Floats
from asktell_dmo.values.validation import (
    check_floats,
    check_integer,
    check_matrix,
    check_number,
    make_argument_error,
)

IGD_CAP = 10.0
# The limit of moocore's hypervolume.
_MAX_OBJECTIVES = 31


def igd(f: ArrayLike, front: ArrayLike) -> float:
    """Return the inverted generational distance (IGD).

    Parameters
    ----------
    f : array_like of shape (n_points, n_objectives)
        The objectives of the feasible solutions. It may be empty.
    front : array_like of shape (n_reference_points, n_objectives)
        A non-empty sample of the true front.

    Returns
    -------
    float
        The mean distance from a point of `front` to the nearest of `f`; infinity if `f` is empty.

    Raises
    ------
    ArgumentError
        If an array has the wrong shape or a non-finite value.

    Examples
    --------
    >>> igd([[0, 1]], [[0, 1], [3, 5]])
    2.5
    """
    points, true_front = _check_point_sets(f, front)
    # moocore returns 0, the best possible score, for an empty set.
    return float(moocore.igd(points, true_front)) if len(points) else math.inf


def igd_plus(f: ArrayLike, front: ArrayLike) -> float:
    """Return IGD+: IGD over only the objectives in which `f` is worse (Ishibuchi et al., 2015).

    Parameters
    ----------
    f : array_like of shape (n_points, n_objectives)
        The objectives of the feasible solutions. It may be empty.
    front : array_like of shape (n_reference_points, n_objectives)
        A non-empty sample of the true front.

    Returns
    -------
    float
        Infinity if `f` is empty.

    Raises
    ------
    ArgumentError
        If an array has the wrong shape or a non-finite value.
    """
    points, true_front = _check_point_sets(f, front)
    return float(moocore.igd_plus(points, true_front)) if len(points) else math.inf


def reference_point(front: ArrayLike) -> Floats:
    """Return the default reference point of the hypervolume.

    Parameters
    ----------
    front : array_like of shape (n_reference_points, n_objectives)
        A non-empty sample of the true front.

    Returns
    -------
    ndarray of shape (n_objectives,)
        The nadir point plus a tenth of each objective's range. A range of 0 counts as 1.

    Raises
    ------
    ArgumentError
        If an array has the wrong shape or a non-finite value.
    """
    true_front = _check_front(front)
    ranges = np.ptp(true_front, axis=0)
    return true_front.max(axis=0) + 0.1 * np.where(ranges > 0, ranges, 1.0)


def hypervolume(f: ArrayLike, reference: ArrayLike) -> float:
    """Return the volume that `f` dominates, bounded by `reference`.

    Parameters
    ----------
    f : array_like of shape (n_points, n_objectives)
        The objectives of the feasible solutions. It may be empty.
    reference : array_like of shape (n_objectives,)
        The reference point, with at most 31 objectives.

    Returns
    -------
    float
        0 if `f` is empty.

    Raises
    ------
    ArgumentError
        If an array has the wrong shape or a non-finite value.

    Examples
    --------
    >>> hypervolume([[0, 1], [1, 0]], [2, 2])
    3.0
    """
    reference_f = _check_finite("reference", check_floats("reference", reference))
    if reference_f.ndim != 1 or not 1 <= len(reference_f) <= _MAX_OBJECTIVES:
        expected = f"one value for each of 1 to {_MAX_OBJECTIVES} objectives"
        raise make_argument_error("reference", expected, reference)
    return float(moocore.hypervolume(_check_points(f, len(reference_f)), reference_f))


def hypervolume_ratio(f: ArrayLike, front: ArrayLike, reference: ArrayLike | None = None) -> float:
    """Return the hypervolume of `f` divided by that of `front`.

    Parameters
    ----------
    f : array_like of shape (n_points, n_objectives)
        The objectives of the feasible solutions. It may be empty.
    front : array_like of shape (n_reference_points, n_objectives)
        A non-empty sample of the true front.
    reference : array_like of shape (n_objectives,), optional
        The hypervolume's reference point. The default is ``reference_point(front)``.

    Returns
    -------
    float
        It can exceed 1, because `front` is a finite sample.

    Raises
    ------
    ArgumentError
        If an array has the wrong shape or a non-finite value, or `front` has no volume.
    """
    return _compute_volume_and_ratio(*_check_point_sets(f, front), reference)[1]


def spacing(f: ArrayLike, *, norm: int = 1) -> float:
    """Return the standard deviation of the nearest-neighbour distances (Schott, 1995).

    Parameters
    ----------
    f : array_like of shape (n_points, n_objectives)
        The objectives of the feasible solutions. It may be empty.
    norm : {1, 2}
        Selects Manhattan or Euclidean distances.

    Returns
    -------
    float
        NaN for fewer than two points.

    Raises
    ------
    ArgumentError
        If `f` has the wrong shape or a non-finite value, or `norm` is not 1 or 2.
    """
    from scipy.spatial import KDTree

    norm = check_integer("norm", norm, 1, 2)
    array = check_floats("f", f)
    points = _check_points(array, array.shape[-1] if array.ndim else 1)
    if len(points) < 2 or not points.size:
        return math.nan
    distances, _ = KDTree(points).query(points, k=2, p=norm)
    return float(distances[:, 1].std(ddof=1))


@attrs.frozen(kw_only=True)
class Score:
    """The indicators of one environment.

    Attributes
    ----------
    points : int
        The number of distinct, feasible, non-dominated points.
    igd, igd_plus, hypervolume, hypervolume_ratio, spacing : float
        The results of the functions with these names.
    """

    points: int
    igd: float
    igd_plus: float
    hypervolume: float
    hypervolume_ratio: float
    spacing: float


def score(f: ArrayLike, front: ArrayLike, reference: ArrayLike | None = None) -> Score:
    """Return all indicators of the distinct non-dominated points of `f`.

    Parameters
    ----------
    f : array_like of shape (n_points, n_objectives)
        The objectives of the feasible solutions. It may be empty.
    front : array_like of shape (n_reference_points, n_objectives)
        A non-empty sample of the true front.
    reference : array_like of shape (n_objectives,), optional
        The hypervolume's reference point. The default is ``reference_point(front)``.

    Returns
    -------
    Score

    Raises
    ------
    ArgumentError
        If an array has the wrong shape or a non-finite value, or `front` has no volume.
    """
    points, true_front = _check_point_sets(f, front)
    points = points[is_nondominated(points)]
    volume, ratio = _compute_volume_and_ratio(points, true_front, reference)
    return Score(
        points=len(points),
        igd=igd(points, true_front),
        igd_plus=igd_plus(points, true_front),
        hypervolume=volume,
        hypervolume_ratio=ratio,
        spacing=spacing(points),
    )


@attrs.frozen(kw_only=True)
class Summary:
    """The means of a run's indicators. A mean over no environments is NaN.

    Attributes
    ----------
    environments, infeasible, single_point : int
        The number of all environments, of those without a feasible point, and of those with one.
    capped_migd : float
        The mean capped IGD over all environments. An infeasible environment counts as the cap.
    migd, migd_plus, mhv, mean_hypervolume_ratio : float
        Means over the environments with a feasible point.
    mean_spacing : float
        The mean over the environments with at least two points.
    """

    environments: int
    infeasible: int
    single_point: int
    capped_migd: float
    migd: float
    migd_plus: float
    mhv: float
    mean_hypervolume_ratio: float
    mean_spacing: float

    def __str__(self) -> str:
        return (
            f"capped MIGD {self.capped_migd:.4g}; nothing feasible in {self.infeasible} of "
            f"{self.environments} environments; over the rest: MIGD {self.migd:.4g}, "
            f"MIGD+ {self.migd_plus:.4g}, MHV {self.mhv:.4g}, "
            f"hypervolume ratio {self.mean_hypervolume_ratio:.4g}, spacing {self.mean_spacing:.4g}"
            + (f" (without {self.single_point} of a single point)" if self.single_point else "")
        )


def summarize(scores: Iterable[Score], *, cap: float = IGD_CAP) -> Summary:
    """Average the scores of a run's environments.

    Parameters
    ----------
    scores : iterable of Score
        One result of `score` per environment.
    cap : float
        The maximum IGD that one environment contributes to the capped MIGD.

    Returns
    -------
    Summary

    Raises
    ------
    ArgumentError
        If `scores` is empty or contains another type, or `cap` is negative.

    Examples
    --------
    >>> front = [[0, 1], [1, 0]]
    >>> summary = summarize([score(front, front), score([], front)])
    >>> summary.migd, summary.infeasible, summary.capped_migd
    (0.0, 1, 5.0)
    """
    score_list = list(scores) if isinstance(scores, Iterable) else []
    if not score_list or not all(isinstance(entry, Score) for entry in score_list):
        raise make_argument_error("scores", "one or more results of score()", score_list or scores)
    feasible_scores = [entry for entry in score_list if entry.points]
    return Summary(
        environments=len(score_list),
        infeasible=len(score_list) - len(feasible_scores),
        single_point=sum(entry.points == 1 for entry in feasible_scores),
        capped_migd=capped_migd([entry.igd for entry in score_list], cap=cap),
        migd=_compute_mean([entry.igd for entry in feasible_scores]),
        migd_plus=_compute_mean([entry.igd_plus for entry in feasible_scores]),
        mhv=_compute_mean([entry.hypervolume for entry in feasible_scores]),
        mean_hypervolume_ratio=_compute_mean(
            [entry.hypervolume_ratio for entry in feasible_scores]
        ),
        mean_spacing=_compute_mean(
            [entry.spacing for entry in feasible_scores if entry.points > 1]
        ),
    )


def capped_migd(igds: ArrayLike, *, cap: float = IGD_CAP) -> float:
    """Return the mean IGD over environments, with each value limited to `cap`.

    Parameters
    ----------
    igds : array_like of shape (n_environments,)
        The IGD of each environment; infinity if it had no feasible solution.
    cap : float
        The maximum IGD that one environment contributes to the capped MIGD.

    Returns
    -------
    float

    Raises
    ------
    ArgumentError
        If `igds` is empty or contains NaN or a negative value, or `cap` is negative.
    """
    values = check_floats("igds", igds)
    if values.ndim != 1 or not values.size or not (values >= 0).all():
        raise make_argument_error("igds", "a non-empty vector of values >= 0", igds)
    return fmean(np.minimum(values, check_number("cap", cap, 0)))


def _compute_mean(values: list[float]) -> float:
    return fmean(values) if values else math.nan


def _compute_volume_and_ratio(
    points: Floats, true_front: Floats, reference: ArrayLike | None
) -> tuple[float, float]:
    reference_f = (
        reference_point(true_front) if reference is None else check_floats("reference", reference)
    )
    if reference_f.shape != true_front.shape[1:] or not (
        true_volume := hypervolume(true_front, reference_f)
    ):
        expected = f"{true_front.shape[1]} values that lie beyond some point of the front"
        raise make_argument_error("reference", expected, reference)
    volume = hypervolume(points, reference_f)
    return volume, volume / true_volume


def _check_point_sets(f: ArrayLike, front: ArrayLike) -> tuple[Floats, Floats]:
    true_front = _check_front(front)
    return _check_points(f, true_front.shape[1]), true_front


def _check_front(front: ArrayLike) -> Floats:
    true_front = check_floats("front", front)
    if true_front.ndim != 2 or not true_front.size:
        raise ArgumentError(
            f"front: expected a matrix with at least one point, got shape {true_front.shape}"
        )
    return _check_finite("front", true_front)


def _check_points(f: ArrayLike, objective_count: int) -> Floats:
    return _check_finite("f", check_matrix("f", f, objective_count))


def _check_finite(argument: str, values: Floats) -> Floats:
    # moocore accepts NaN, and may score it as a distance of 0.
    if not np.isfinite(values).all():
        raise make_argument_error(argument, "finite values", float(values[~np.isfinite(values)][0]))
    return values
