"""The memo of `CompositePrediction`."""

import attrs

from asktell_dmo.responses.composite.simple import LineSearches, SimplePredictors
from asktell_dmo.values.memo import MemoRecord, memo_field
from asktell_dmo.values.records import Floats, Ints


@attrs.frozen(eq=False)
class PredictorTests(MemoRecord):
    """The predictions that the last probe tests, in normalised variables.

    Attributes
    ----------
    predictor_indices : ndarray of int, shape (n_tests,)
        The simple predictor behind each of the probe's first points.
    start_violations : ndarray, shape (n_tests,)
        The violation of the solution to which that predictor was applied.
    displacements : ndarray, shape (n_displacements, n_variables)
        Those of the integrated predictor, whose test points form the rest of the probe.
    forecast : ndarray, shape (n_points, n_variables)
        The autoencoder's prediction, which is proposed without a test.
    """

    predictor_indices: Ints = memo_field("used")
    start_violations: Floats = memo_field("before")
    displacements: Floats = memo_field("displacements")
    forecast: Floats = memo_field("forecast")


@attrs.frozen(eq=False)
class CompositeState(MemoRecord):
    """The simple predictors, and the progress of the response to the current change.

    Attributes
    ----------
    predictors : SimplePredictors
        The only field that outlasts a change.
    probe_start, probe_stop : int
        The last probe has the tags ``range(probe_start, probe_stop)``.
    line_searches : LineSearches or None
        Set while the last probe is a round of line searches.
    tests : PredictorTests or None
        Set while the last probe tests the predictors.
    """

    predictors: SimplePredictors
    probe_start: int = memo_field("since", default=0)
    probe_stop: int = memo_field("asked", default=0)
    line_searches: LineSearches | None = None
    tests: PredictorTests | None = None
