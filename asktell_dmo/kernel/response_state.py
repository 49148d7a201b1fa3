"""Run a change response through its probe rounds to its proposal."""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.trials.deduplication import HashIndex, hash_rows, is_first_occurrence
from asktell_dmo.kernel.trials.queue import Queue
from asktell_dmo.kernel.trials.results import ResultBatch
from asktell_dmo.parallel.thread_limits import limit_to_one_thread
from asktell_dmo.values.batch import CONSTRAINTS_ONLY, PROBE, REPEAT, RESPONSE, Batch
from asktell_dmo.values.errors import ContractError
from asktell_dmo.values.history import Environment, History, Probe, Proposal, Response
from asktell_dmo.values.memo import Memo
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import ArrayRecord, Floats, Hashes, Ints, Mask
from asktell_dmo.values.scene import Scene

MAX_ROUNDS = 16


@attrs.frozen(eq=False)
class ResponseState(ArrayRecord):
    """The progress of the response to the last change.

    Probed points are indexed through all rounds; `probe_hashes` and `needs_objectives` have one
    entry per index. The latest probe begins at `probe_start_index`, and the response is called
    again once `required_result_count` of its points have a result.
    """

    memo: Memo
    probed: Population
    is_done: bool = False
    round_count: int = 0
    failed_indices: Ints = attrs.field(factory=lambda: np.empty(0, dtype=np.int64))
    probe_hashes: Hashes = attrs.field(factory=lambda: np.empty(0, dtype=np.uint64))
    needs_objectives: Mask = attrs.field(factory=lambda: np.empty(0, dtype=bool))
    probe_start_index: int = 0
    required_result_count: int = 0

    def add_results(self, results: ResultBatch, scene: Scene) -> ResponseState:
        """Record the results and failures of probed points."""
        is_successful = results.is_successful()
        solutions = results[is_successful].to_population(scene)
        has_f = np.isfinite(solutions.f).all(axis=1, keepdims=True)
        probed = self.probed + attrs.evolve(solutions, f=np.where(has_f, solutions.f, np.nan))
        failed = np.union1d(self.failed_indices, results.batch.tags[~is_successful])
        return attrs.evolve(self, probed=probed[probed.tags.argsort()], failed_indices=failed)

    def get_complete_results(self) -> Population:
        """Return the probe results that include objectives."""
        return self.probed[~np.isnan(self.probed.f[:, 0])]

    def must_wait(self, pending: Batch | None) -> bool:
        """Return whether the latest probe has too few results, and more can still arrive."""
        start = self.probe_start_index
        result_count = np.count_nonzero(self.probed.tags >= start)
        if pending is None or result_count >= self.required_result_count:
            return False
        return bool((pending.tags[pending.has_origin("probe")] >= start).any())


def call_response(
    response: Response,
    state: ResponseState,
    past: tuple[Environment, ...],
    asked_points: HashIndex,
    scene: Scene,
    rng: Generator,
) -> tuple[ResponseState, Queue, Population]:
    """Call `response` once.

    Return its new state, the candidates to ask, and the probe results that its proposal reuses.
    """
    history = History(
        **attrs.asdict(scene, recurse=False),
        past=past,
        memo=state.memo,
        rounds=state.round_count,
        probed=state.probed,
        failed=state.failed_indices,
    )
    with limit_to_one_thread():
        output = validate_response_output(response, response(history, rng), scene)
    if output.memo is not None:
        state = attrs.evolve(state, memo=output.memo)
    x = scene.repair(output.x)
    hashes = hash_rows(x)
    is_new = asked_points.is_new(hashes)
    repeat_flags = REPEAT * (np.isin(hashes, hash_rows(past[-1].x)) | ~is_new)
    if isinstance(output, Probe) and state.round_count < MAX_ROUNDS:
        return *_start_probe(state, output, x, hashes, repeat_flags), Population.empty(scene.space)
    must_ask, reused = _match_probe_results(state, hashes, is_new)
    queue = Queue.from_points(x, RESPONSE | repeat_flags)[must_ask]
    return attrs.evolve(state, is_done=True), queue, reused


def validate_response_output(component: object, output: object, scene: Scene) -> Proposal | Probe:
    """Return `output`. Raise `ContractError` if its points cannot become candidates."""
    name = getattr(component, "__name__", type(component).__name__)
    if not isinstance(output, Proposal | Probe):
        raise ContractError(f"{name}: expected a Proposal or a Probe, got {type(output).__name__}")
    if output.x.ndim != 2 or output.x.shape[1] != scene.space.n_variables:
        raise ContractError(
            f"{name}: expected x of shape (rows, {scene.space.n_variables}), got {output.x.shape}"
        )
    if not np.isfinite(output.x).all():
        raise ContractError(f"{name}: expected finite x, got NaN or infinite values")
    return output


def _start_probe(
    state: ResponseState, probe: Probe, x: Floats, hashes: Hashes, repeat_flags: Ints
) -> tuple[ResponseState, Queue]:
    needs_objectives = np.broadcast_to(probe.needs_objectives, len(x))
    start = len(state.probe_hashes)
    kinds = PROBE | repeat_flags | CONSTRAINTS_ONLY * ~needs_objectives
    state = attrs.evolve(
        state,
        round_count=state.round_count + 1,
        probe_hashes=np.concatenate([state.probe_hashes, hashes]),
        needs_objectives=np.concatenate([state.needs_objectives, needs_objectives]),
        probe_start_index=start,
        required_result_count=int(np.ceil(probe.share * len(x))),
    )
    return state, Queue.from_points(x, kinds, start + np.arange(len(x)))


def _match_probe_results(
    state: ResponseState, hashes: Hashes, is_new: Mask
) -> tuple[Mask, Population]:
    """Return a mask of the proposed points that need an evaluation, and the reusable results."""
    complete = state.get_complete_results()
    # The two differ where the simulator adjusted a point.
    requested, evaluated = state.probe_hashes[complete.tags], hash_rows(complete.x)
    reused = complete[np.isin(requested, hashes) | np.isin(evaluated, hashes)]
    # A point that was probed only for its constraints is asked again, for its objectives.
    with_f = np.concatenate([state.probe_hashes[state.needs_objectives], requested, evaluated])
    probed = np.concatenate([state.probe_hashes, hash_rows(state.probed.x)])
    lacks_f = np.isin(hashes, probed) & ~np.isin(hashes, with_f) & is_first_occurrence(hashes)
    return (is_new & ~np.isin(hashes, evaluated)) | lacks_f, reused
