"""The transition of `State.add_observations`: route results that were never asked."""

import attrs
import numpy as np

from asktell_dmo.kernel.archive import MAX_SOLUTIONS, Archive
from asktell_dmo.kernel.model_interface import ModelBasedOptimizer
from asktell_dmo.kernel.model_state import ModelState
from asktell_dmo.kernel.observations import ObservationTable
from asktell_dmo.kernel.transitions import KernelState
from asktell_dmo.kernel.trials.deduplication import hash_rows, is_first_occurrence
from asktell_dmo.kernel.trials.queue import Queue
from asktell_dmo.kernel.trials.results import ResultBatch
from asktell_dmo.numerics.dominance import select_by_rank_and_crowding
from asktell_dmo.values.batch import SUGGESTION
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats, Ints
from asktell_dmo.values.space import Space

_MAX_MODEL_ROWS = 120
_MAX_SEARCH_ROWS = 300
# In ranges of a variable. A model learns nothing about the box from points further outside.
_MAX_DISTANCE = 1.0


def add_observations(kernel: KernelState, table: ObservationTable) -> KernelState:
    """Add valid current rows to the environment, and the most relevant other rows to the model."""
    domain, scene, optimizer = kernel.domain, kernel.environment.scene, kernel.algorithm.optimizer
    if kernel.environment.evaluation_count is None and isinstance(optimizer, ModelBasedOptimizer):
        # An environment of format 1 has no model, and its next change would discard these rows.
        model = ModelState.from_history(kernel.environment, optimizer)
        environment = attrs.evolve(kernel.environment, evaluation_count=0)
        kernel = attrs.evolve(kernel, model=model, environment=environment)
    if not table.is_past:
        z, is_valid = domain.snap_points(table.x, scene)
        if is_valid.any():
            kernel = _add_current(kernel, z[is_valid], table.outputs[is_valid])
        table = table[~is_valid]
    unit_x = scene.space.to_unit(domain.space.encode_points(table.x))
    table = table[np.all(np.abs(unit_x - 0.5) <= 0.5 + _MAX_DISTANCE, axis=1)]
    if not len(table):
        return kernel
    indices = table.select_relevant(_MAX_MODEL_ROWS, domain.space, scene)
    updated = _add_to_model(kernel, table, indices)
    if updated is not None:
        return updated
    if not table.is_past:
        return kernel
    # Without a model, the best of the rows with the nearest context are evaluated again.
    nearest = table[indices[-_MAX_MODEL_ROWS // 3 :]]
    solutions = _make_results(kernel, domain.repair_points(nearest.x, scene), nearest.outputs)
    best = _select_best(solutions.to_population(scene), scene.space, max(scene.size // 4, 1))
    return kernel.add_suggestions(best.x[is_first_occurrence(hash_rows(best.x))])


def _add_current(kernel: KernelState, z: Floats, outputs: Floats) -> KernelState:
    environment, optimizer = kernel.environment, kernel.algorithm.optimizer
    scene, results = environment.scene, _make_results(kernel, z, outputs)
    solutions, archive = results.to_population(scene), environment.archive
    # The archive receives every result. The optimiser needs only a spread sample and the best.
    for start in range(0, len(solutions), MAX_SOLUTIONS):
        archive = archive.add_results(solutions[start : start + MAX_SOLUTIONS], scene)
    if len(results) > _MAX_SEARCH_ROWS:
        best = _select_best(
            Archive(solutions).select_best(scene), scene.space, _MAX_SEARCH_ROWS // 2
        )
        spread = np.linspace(0, len(results) - 1, _MAX_SEARCH_ROWS // 2).astype(np.int64)
        results = results[np.union1d(spread, best.ids - kernel.trials.next_id)]
    updated = attrs.evolve(
        environment.process_results(results, optimizer, kernel.make_generator()),
        archive=archive,
        evaluation_count=environment.evaluation_count,
    ).mark_asked(Queue.from_points(z[-MAX_SOLUTIONS:], SUGGESTION))
    if not updated.warm_start.past and len(updated.sample) >= optimizer.first_sample(scene):
        updated = updated.skip_response()
    model = kernel.model
    if isinstance(optimizer, ModelBasedOptimizer):
        model = model.record_results(results, optimizer, scene.space)
    queue = kernel.queue
    return attrs.evolve(
        kernel,
        rng_counter=kernel.rng_counter + 1,
        environment=updated,
        trials=attrs.evolve(kernel.trials, next_id=kernel.trials.next_id + len(z)),
        queue=queue.mark_repeats(z),
        suggestions=kernel.suggestions.mark_repeats(z),
        model=attrs.evolve(model, observation_count=model.observation_count + len(z)),
    )


def _add_to_model(kernel: KernelState, table: ObservationTable, rows: Ints) -> KernelState | None:
    """Record `rows` as past environments. Return None if the optimiser keeps no model of them."""
    optimizer, scene, model = kernel.algorithm.optimizer, kernel.environment.scene, kernel.model
    if not isinstance(optimizer, ModelBasedOptimizer):
        return None
    # Each distinct time and context of the whole table is an environment, so that the model's
    # unit of time is the table's own interval.
    keys = np.column_stack([table.times, table.contexts])
    distinct_keys, ranks = np.unique(keys, axis=0, return_inverse=True)
    first_index, memo = model.first_index - len(distinct_keys), model.memo
    z = kernel.domain.space.encode_points(table.x[rows])
    results = _make_results(kernel, z, table.outputs[rows])
    outputs, ranks = results.to_population(scene).outputs, ranks[rows]
    for rank in dict.fromkeys(ranks.tolist()):
        key, is_member = distinct_keys[rank], ranks == rank
        batch = attrs.evolve(
            results.batch[is_member],
            environment=first_index + rank,
            time=float(key[0]),
            context=key[1:].copy(),
        )
        memo = optimizer.record_results(memo, batch, outputs[is_member], scene.space)
    if not memo:
        return None
    count = model.observation_count + len(rows)
    model = attrs.evolve(model, memo=memo, observation_count=count, first_index=first_index)
    return attrs.evolve(kernel, model=model)


def _make_results(kernel: KernelState, z: Floats, outputs: Floats) -> ResultBatch:
    scene = kernel.environment.scene
    batch = Queue.from_points(z, SUGGESTION).make_batch(kernel.trials.next_id, len(z), scene)
    return ResultBatch(batch, *map(np.ascontiguousarray, scene.space.split_outputs(outputs)))


def _select_best(solutions: Population, space: Space, count: int) -> Population:
    count = min(count, len(solutions))
    return solutions[select_by_rank_and_crowding(solutions.f, space.violation(solutions), count)]
