"""The state of `ForecastRace` between calls. The memo keys are part of the file format."""

import attrs
import numpy as np

from asktell_dmo.responses.forecast_race.backtesting import PREDICTOR_NAMES
from asktell_dmo.values.memo import MemoRecord, memo_field
from asktell_dmo.values.records import Floats, Ints, set_read_only

_NO_WINS = set_read_only(np.zeros(len(PREDICTOR_NAMES)))


@attrs.frozen(eq=False)
class PredictedSets(MemoRecord):
    """The predictions whose probes are being evaluated."""

    predictor_indices: Ints = memo_field("names")  # (n_predictions,), into `PREDICTOR_NAMES`.
    normalized_x: Floats = memo_field("sets")  # (n_predictions, n_anchors, n_variables)


@attrs.frozen(eq=False)
class ForecastRaceState(MemoRecord):
    """`win_counts` has an exponentially decayed count for each of `PREDICTOR_NAMES`."""

    win_counts: Floats = memo_field("wins", default=_NO_WINS)
    predictions: PredictedSets | None = None
