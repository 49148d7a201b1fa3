"""Convert the training data of the Bayesian search to another space."""

import attrs
import numpy as np

from asktell_dmo.optimizers.tracker.bayesian import schedule
from asktell_dmo.optimizers.tracker.bayesian.state import BayesianState
from asktell_dmo.surrogates.dynamic.state import SHIFT_COUNT
from asktell_dmo.values.conversion import SpaceConversion

_MAX_DISTANCE = 1.0  # From the new box, in ranges of a variable.


def convert_state(state: BayesianState, conversion: SpaceConversion) -> BayesianState:
    """Return the observations that the new space can express. The parameters are fitted again."""
    old, new = conversion.old.search_space, conversion.new.search_space
    observations, table = state.observations, state.table
    if observations is None or table is None or not schedule.is_supported(new, len(new.context)):
        return BayesianState()
    x = conversion.convert_points(old.from_unit(observations.x))
    unit_x = new.to_unit(conversion.new.encode_points(x))
    y = conversion.convert_outputs(observations.y)
    y[~observations.is_successful] = np.nan
    is_kept = np.all(np.abs(unit_x - 0.5) <= 0.5 + _MAX_DISTANCE, axis=1)
    observations = attrs.evolve(observations, x=unit_x, y=y)[is_kept]
    if not len(observations):
        return BayesianState()
    table = attrs.evolve(
        table,
        contexts=conversion.convert_contexts(table.contexts),
        shift_offsets=np.zeros((len(table.indices), SHIFT_COUNT, new.n_variables)),
    )
    return BayesianState(observations, table, unfitted_count=len(observations))
