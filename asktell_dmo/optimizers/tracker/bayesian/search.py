"""One generation of the Bayesian search."""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.model_interface import SearchStatus
from asktell_dmo.numerics.dominance import is_nondominated
from asktell_dmo.optimizers.tracker.bayesian import schedule
from asktell_dmo.optimizers.tracker.bayesian.acquisition import (
    REFERENCE_LEVEL,
    Acquisition,
    is_duplicate,
)
from asktell_dmo.optimizers.tracker.bayesian.candidates import CandidateGenerator
from asktell_dmo.optimizers.tracker.bayesian.fitting import fit_failure_model, fit_output_model
from asktell_dmo.optimizers.tracker.bayesian.predicted_front import PredictedFront
from asktell_dmo.optimizers.tracker.bayesian.repair import (
    avoid_singular_bounds,
    make_valid,
    restore_feasibility,
)
from asktell_dmo.optimizers.tracker.bayesian.state import BayesianState
from asktell_dmo.optimizers.tracker.ranking import Normalization
from asktell_dmo.surrogates.dynamic.model import DynamicModel
from asktell_dmo.surrogates.dynamic.state import Observations
from asktell_dmo.values.records import Floats, Mask
from asktell_dmo.values.scene import Scene

_TARGET_COUNT, _HYPERVOLUME_SAMPLE_COUNT = 40, 400
_RECENT_SEED_COUNT = 60
_MAX_PENDING, _MARGIN_PER_PENDING = 100, 0.5


def propose_points(
    state: BayesianState, status: SearchStatus, scene: Scene, rng: Generator
) -> tuple[Floats, BayesianState]:
    """Return the next candidates in the caller's units, and the updated state."""
    if status.unchanged_choice is not None and schedule.can_reevaluate(state, status, scene):
        x = status.unchanged_choice[None]
    else:
        count = schedule.get_batch_size(state, status, scene)
        x, state = _maximize_acquisition(state, status, scene, count, rng)
    total = state.count_proposals(scene.index) + len(x)
    return x, attrs.evolve(state, proposal_environment=scene.index, proposal_count=total)


def _maximize_acquisition(
    state: BayesianState, status: SearchStatus, scene: Scene, count: int, rng: Generator
) -> tuple[Floats, BayesianState]:
    space = scene.space
    failure_model = fit_failure_model(state, scene)
    model, state = fit_output_model(state, scene, rng)
    assert state.observations is not None
    observations = state.observations
    scene = avoid_singular_bounds(scene, observations)
    is_current = observations.environments == scene.index
    f, is_feasible = _get_objectives(model, observations, is_current, scene)

    seeds = _collect_seeds(model, state, status, scene, observations.x[is_feasible], f)
    seeds = make_valid(seeds, model, failure_model, scene)
    front = PredictedFront.from_points(model, seeds, space)
    target_x, targets = front.sample_points(_TARGET_COUNT, rng)
    acquisition = Acquisition(
        model,
        failure_model,
        space,
        front.normalization,
        front.normalization.normalize_objectives(f),
        targets,
        _sample_objective_space(targets, rng),
        *_normalize_preference(status, model, front.normalization),
    )
    generator = CandidateGenerator(acquisition, front, scene, count, rng)
    optima = generator.search_model(target_x)
    pending_x = space.to_unit(status.pending_x[-_MAX_PENDING:])
    x = np.vstack([pending_x, generator.refine_candidates(optima)])
    is_known = is_duplicate(x, observations.x[is_current])
    selected = x[acquisition.select_batch(x, len(pending_x), count, is_known)]
    if len(pending_x) and not is_current.any():
        # Before an environment's first result, all points share one forecast error. Later ones
        # keep ever wider margins, so that some are feasible despite that error.
        multipliers = _MARGIN_PER_PENDING * len(pending_x) * rng.random((len(selected), 1)) ** 2
        selected = restore_feasibility(model, selected, scene, multipliers)

    state = attrs.evolve(
        state,
        observations=_update_front_distances(observations, is_current, acquisition),
        predicted_set=np.vstack([front.x, optima]) - model.processes[0].inputs.shift,
    )
    return space.from_unit(selected), state


def _get_objectives(
    model: DynamicModel, observations: Observations, is_current: Mask, scene: Scene
) -> tuple[Floats, Mask]:
    """Return the standardised objectives of this environment's feasible results, and their mask."""
    space, is_feasible = scene.space, is_current & observations.is_successful
    y, transform = observations.y[is_feasible], model.output_transform
    if space.noisy and len(y):
        y = transform.restore_outputs(
            model.compute_posterior(observations.x[is_feasible] - 0.5).mean
        )
    is_met = ~space.compute_constraint_violations(*space.split_outputs(y)[1:]).any(axis=1)
    is_feasible[is_feasible.nonzero()] = is_met
    return transform.scale_outputs(y[is_met])[:, : space.n_objectives], is_feasible


def _collect_seeds(
    model: DynamicModel,
    state: BayesianState,
    status: SearchStatus,
    scene: Scene,
    feasible_x: Floats,
    feasible_f: Floats,
) -> Floats:
    """Return points that may lie on the model's front."""
    inputs = model.processes[0].inputs
    seeds = [feasible_x[is_nondominated(feasible_f)]] if len(feasible_x) else []
    if state.predicted_set is not None:
        seeds.append(state.predicted_set + inputs.shift)
    if not state.count_proposals(scene.index):
        seeds.append(scene.space.to_unit(status.previous_x[:_RECENT_SEED_COUNT]))
    seeds.append(inputs.points[-_RECENT_SEED_COUNT:] + inputs.origin)
    return np.vstack(seeds)


def _sample_objective_space(targets: Floats, rng: Generator) -> Floats:
    """Return points below the reference point, the more densely the nearer to the front."""
    count = _HYPERVOLUME_SAMPLE_COUNT if targets.shape[1] > 2 else 0
    anchors = targets[rng.integers(len(targets), size=count)]
    uniform = rng.uniform(-0.3, REFERENCE_LEVEL, anchors.shape)
    return anchors + rng.random((count, 1)) * (uniform - anchors)


def _normalize_preference(
    status: SearchStatus, model: DynamicModel, normalization: Normalization
) -> tuple[Floats | None, Floats]:
    """Return the weights and the limits for normalised objectives."""
    count, transform = model.n_objectives, model.output_transform
    weights = np.ones(1) if count == 1 else status.preference.weights
    if weights is not None:
        scales = transform.scale[:count]
        weights = weights / weights.max() * (scales / scales.max()) * normalization.front_range
        weights = weights / weights.sum() if weights.any() else None
    limits = status.preference.upper_limits
    padded = np.append(limits, transform.offset[count:])
    normalized = normalization.normalize_objectives(transform.scale_outputs(padded)[:count])
    return weights, np.where(np.isfinite(limits), normalized, np.inf)


def _update_front_distances(
    observations: Observations, is_current: Mask, acquisition: Acquisition
) -> Observations:
    """Record how far each current result lies behind the front, by the additive epsilon."""
    if not len(acquisition.front):
        return observations
    is_updated, count = is_current & observations.is_successful, acquisition.space.n_objectives
    f = acquisition.model.output_transform.scale_outputs(observations.y[is_updated])[:, :count]
    differences = acquisition.normalization.normalize_objectives(f)[:, None] - acquisition.front
    distances = observations.front_distances.copy()
    distances[is_updated] = np.log1p(np.clip(differences.min(axis=2).max(axis=1), 0, 1e3))
    return attrs.evolve(observations, front_distances=distances)
