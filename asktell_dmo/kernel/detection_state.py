"""Schedule a change detector's checks."""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import EMPTY_MEMO, Detector, Verdict
from asktell_dmo.kernel.response_state import validate_response_output
from asktell_dmo.kernel.trials.queue import Queue
from asktell_dmo.kernel.trials.table import TrialTable
from asktell_dmo.values.batch import DETECTION, Batch
from asktell_dmo.values.memo import Memo
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import FrozenRecord, Mask
from asktell_dmo.values.scene import Scene


@attrs.frozen(eq=False)
class DetectionState(FrozenRecord):
    """A check is due once `Scene.size` candidates have been asked since `first_id`.

    While a check `is_active`, no result is processed, since it may belong to a new environment.
    The search continues for one generation; then the check has `timed_out`, and is decided on the
    results that have arrived.
    """

    first_id: int
    memo: Memo = EMPTY_MEMO
    is_active: bool = False
    timed_out: bool = False

    def is_due(self, next_id: int, scene: Scene) -> bool:
        return next_id - self.first_id >= scene.size

    def start_check(
        self, detector: Detector, population: Population, next_id: int, scene: Scene, rng: Generator
    ) -> tuple[DetectionState, Queue]:
        probe = validate_response_output(
            detector, detector.sentinels(population, self.memo, scene, rng), scene
        )
        memo = self.memo if probe.memo is None else probe.memo
        queue = Queue.from_points(scene.repair(probe.x), DETECTION, np.arange(len(probe.x)))
        return DetectionState(next_id, memo, is_active=len(queue) > 0), queue

    def can_finish(self, trials: TrialTable, queue: Queue) -> bool:
        if not self.timed_out and len(queue):
            return False
        pending = trials.get_pending()
        is_complete = pending is None or not self._is_sentinel(pending).any()
        return is_complete or (self.timed_out and not len(queue))

    def compute_verdict(self, detector: Detector, trials: TrialTable, scene: Scene) -> Verdict:
        sentinels = Population.empty(scene.space)
        if results := trials.get_results():
            sentinel_results = results[self._is_sentinel(results.batch)]
            sentinels = sentinel_results.drop_incomplete().to_population(scene)
        return detector.judge(sentinels, self.memo, scene)

    def _is_sentinel(self, batch: Batch) -> Mask:
        return batch.has_origin("detection") & (batch.ids >= self.first_id)
