"""The tracker's state between calls. The memo keys are part of the file format."""

import attrs

from asktell_dmo.surrogates.hyperparameters import Hyperparameters
from asktell_dmo.values.memo import MemoRecord, memo_field
from asktell_dmo.values.records import Floats, Ints


@attrs.frozen(eq=False)
class ArchiveState(MemoRecord):
    """The arrays of the archive's `Population`.

    In a noisy space, `f`, `g` and `h` are estimates, and `observed_outputs` has the measurements.
    """

    ids: Ints = memo_field("ids")
    x: Floats = memo_field("x")
    f: Floats = memo_field("f")
    g: Floats = memo_field("g")
    h: Floats = memo_field("h")
    tags: Ints = memo_field("tags")
    observed_outputs: Floats | None = memo_field("observed", default=None)


@attrs.frozen(eq=False)
class OperatorStatistics(MemoRecord):
    """Exponentially decayed records for operator selection. An array is None before its first use.

    Attributes
    ----------
    rewards : ndarray of shape (2, n_operators) or None
        Each operator's sum of rewards, then its number of trials.
    interpolation_successes : ndarray of shape (2,) or None
        The number of interpolated offspring that joined a dense front, then the number tried.
    is_converged : bool
        Whether interpolation alone now fills the front as well as the local search does.
    """

    rewards: Floats | None = memo_field("merits", default=None)
    interpolation_successes: Floats | None = memo_field("fills", default=None)
    is_converged: bool = memo_field("settled", default=False)


@attrs.frozen(eq=False)
class CoordinateSamples(MemoRecord):
    """The results of a coordinate search. Index 0 is its base point; infeasible `f` is infinite."""

    x: Floats = memo_field("scan_x")
    f: Floats = memo_field("scan_f")


@attrs.frozen(eq=False)
class CoordinateSearchState(MemoRecord):
    """The progress and the schedule of the coordinate search.

    Attributes
    ----------
    round_count : int
        The number of sampling rounds of the search in progress, or 0 if there is none.
    samples : CoordinateSamples or None
    next_result_count : int or None
        The `TrackerState.result_count` at which the next search is scheduled.
    backoff, skips_remaining : int
        The number of scheduled searches to skip after the last failure, and how many remain.
    is_multimodal : bool
        Whether the last search saw another local minimum.
    degradation_threshold : ndarray of shape (n_objectives,) or None
        A front whose nadir point exceeds this in any objective triggers an early search.
    """

    round_count: int = memo_field("scan_round", default=0)
    samples: CoordinateSamples | None = None
    next_result_count: int | None = memo_field("scan_due", default=None)
    backoff: int = memo_field("scan_pause", default=0)
    skips_remaining: int = memo_field("scan_rest", default=0)
    is_multimodal: bool = memo_field("scan_rugged", default=False)
    degradation_threshold: Floats | None = memo_field("scan_alarm", default=None)


@attrs.frozen(eq=False)
class PastObservations(MemoRecord):
    """Training data of earlier environments, oldest first, with each observation's context."""

    x: Floats = memo_field("past_x")
    y: Floats = memo_field("past_y")
    front_distances: Floats = memo_field("past_remoteness")
    ages: Ints = memo_field("past_ages")
    contexts: Floats = memo_field("past_contexts")


@attrs.frozen(eq=False)
class TrackerState(MemoRecord):
    """Everything that `Tracker` keeps. `archive` and `result_count` restart at each change."""

    archive: ArchiveState | None = None
    result_count: int = memo_field("told", default=0)
    hyperparameters: Hyperparameters = attrs.field(factory=Hyperparameters)
    results_since_prior_update: int = memo_field("uncarried", default=0)
    operator_statistics: OperatorStatistics = attrs.field(factory=OperatorStatistics)
    coordinate_search: CoordinateSearchState = attrs.field(factory=CoordinateSearchState)
    past_observations: PastObservations | None = None
