"""The state that the Bayesian search keeps across environments, and how results enter it."""

import attrs
import numpy as np

from asktell_dmo.surrogates.dynamic.state import (
    SHIFT_COUNT,
    EnvironmentTable,
    ModelParameters,
    Observations,
)
from asktell_dmo.surrogates.transforms import find_inliers
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.memo import MemoRecord
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space

# Beyond these counts the oldest are dropped. A fit prunes the successes further, by information.
_MAX_SUCCESSES, _MAX_FAILURES = 400, 80
_MIN_OUTLIER_REFERENCE = 5
_RESCALING_COUNT = 8  # So many outliers in a row show that the outputs have changed their scale.


@attrs.frozen(eq=False)
class BayesianState(MemoRecord):
    """The field names are memo keys, and so part of the file format.

    Attributes
    ----------
    unfitted_count : int
        The number of results since the parameters were last updated.
    predicted_set : ndarray of shape (n_points, n_variables) or None
        The last predicted Pareto set and local optima, in the unit box, minus the input shift.
    proposal_environment, proposal_count : int
        The index of the last environment with a proposal, and its number of proposals.
    """

    observations: Observations | None = None
    table: EnvironmentTable | None = None
    parameters: ModelParameters | None = None
    unfitted_count: int = 0
    predicted_set: Floats | None = None
    proposal_environment: int = -1
    proposal_count: int = 0

    @property
    def success_count(self) -> int:
        return 0 if self.observations is None else int(self.observations.is_regular.sum())

    def count_proposals(self, environment: int) -> int:
        return self.proposal_count if environment == self.proposal_environment else 0

    def add_results(self, batch: Batch, y: Floats, space: Space) -> BayesianState:
        """Record the outputs `y` of `batch`. A failure has NaN outputs."""
        x, environment, time, context = batch.x, batch.environment, batch.time, batch.context
        environments, is_regular = np.full(len(x), environment), ~np.isnan(y[:, 0])
        new = Observations(space.to_unit(x), y, environments, np.zeros(len(x)), is_regular)
        observations = new if self.observations is None else self.observations + new
        observations = _flag_outliers(observations)
        is_regular = observations.is_regular
        newer_counts = np.where(
            is_regular, is_regular[::-1].cumsum()[::-1], (~is_regular)[::-1].cumsum()[::-1]
        )
        observations = observations[
            newer_counts <= np.where(is_regular, _MAX_SUCCESSES, _MAX_FAILURES)
        ]
        table = self.table
        if table is None:
            offsets = np.zeros((1, SHIFT_COUNT, space.n_variables))
            table = EnvironmentTable(
                np.array([environment]), np.array([time]), context[None], offsets
            )
        table = table.add_environment(environment, time, context)
        is_used = np.isin(table.indices, observations.environments)
        is_used[-1] = True
        count = self.unfitted_count + len(x)
        return attrs.evolve(
            self, observations=observations, table=table[is_used], unfitted_count=count
        )


def _flag_outliers(observations: Observations) -> Observations:
    """Test every result against those that were regular, so that outliers cannot become typical."""
    reference = observations.y[observations.is_regular]
    if len(reference) < _MIN_OUTLIER_REFERENCE:
        return observations
    is_successful = observations.is_successful
    is_regular = is_successful & find_inliers(observations.y, reference)[1]
    latest = np.flatnonzero(is_successful)[-_RESCALING_COUNT:]
    if not is_regular[latest].any():
        is_regular = is_successful & find_inliers(observations.y, observations.y[latest])[1]
    return attrs.evolve(observations, is_regular=is_regular) if is_regular.any() else observations
