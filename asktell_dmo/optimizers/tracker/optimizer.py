"""The steps of the tracker: update the archive, generate offspring, export a warm start."""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import Offspring, Search
from asktell_dmo.kernel.model_interface import ModelBasedOptimizer, SearchStatus
from asktell_dmo.optimizers.tracker import coordinate_search, operator_selection, operators
from asktell_dmo.optimizers.tracker.archive import (
    COORDINATE_SEARCH_TAG,
    SolutionArchive,
    get_training_size,
)
from asktell_dmo.optimizers.tracker.bayesian import prediction, schedule
from asktell_dmo.optimizers.tracker.bayesian.conversion import convert_state
from asktell_dmo.optimizers.tracker.bayesian.fitting import fit_failure_model
from asktell_dmo.optimizers.tracker.bayesian.search import propose_points
from asktell_dmo.optimizers.tracker.bayesian.state import BayesianState
from asktell_dmo.optimizers.tracker.operator_selection import N_LOCAL_SEARCH_OPERATORS
from asktell_dmo.optimizers.tracker.state import TrackerState
from asktell_dmo.optimizers.tracker.transfer_data import append_observations, augment_training_data
from asktell_dmo.parallel.thread_limits import limit_to_one_thread
from asktell_dmo.surrogates.standardized_gp import StandardizedGP
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.conversion import SpaceConversion
from asktell_dmo.values.history import limit_population
from asktell_dmo.values.memo import Memo
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats, Ints
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space

# In the order of their tags, which follow those of the local search.
_MODEL_FREE_OPERATORS = (
    operators.interpolate_pareto_set,
    operators.apply_differential_evolution,
    operators.apply_uniform_mutation,
)
_PROJECTION_SAMPLE_SIZE = 30
_MMAP_THRESHOLD_BYTES = 30 * 2**20


@attrs.frozen
class Tracker(ModelBasedOptimizer):
    """The default optimiser: two model-based searches, selected by the budget. It has no settings.

    With up to about 150 evaluations in an environment, it is Bayesian optimisation on a Gaussian
    process over variables, context and time. With more, it is an evolutionary algorithm that runs
    a trust-region local search on a cheaper model, beside three model-free operators.
    See docs/tracker.md.
    """

    def prepare(self, scene: Scene) -> None:
        """Import SciPy and warm up the allocator, so that no control step pays for either."""
        import scipy.linalg
        import scipy.special  # noqa: F401

        # Freeing a block this large raises glibc's mmap threshold. Otherwise each fit's matrices
        # go back to the system, and the page faults can take a quarter of the time.
        np.empty(_MMAP_THRESHOLD_BYTES, np.uint8)

    def first_sample(self, scene: Scene) -> int:
        """Return the initial sample size: twice the number of coefficients of a linear model."""
        return min(scene.size, 2 * scene.space.n_variables + 2)

    @limit_to_one_thread()
    def select(self, search: Search, results: Population, scene: Scene, rng: Generator) -> Search:
        """Add `results` to the archive, and credit the operators that generated them."""
        state = TrackerState.from_memo(search.memo)
        previous = SolutionArchive.from_state(state.archive, scene)
        archive = previous.add_results(results)
        if scene.space.noisy:
            surrogate = fit_surrogate(archive, state)
            archive = archive.replace_outputs(surrogate.predict_outputs(archive.normalized_x))
        statistics = state.operator_statistics
        if previous_count := len(previous.solutions):
            new_indices = previous_count + np.arange(len(results))
            is_on_front = np.isin(new_indices, archive.ranking.front_indices)
            statistics = operator_selection.assign_credit(
                statistics,
                archive.solutions[previous_count:],
                is_on_front,
                previous.ranking,
                scene.size,
            )
        state = attrs.evolve(
            state,
            archive=archive.truncate_to_state(),
            result_count=state.result_count + len(results),
            results_since_prior_update=state.results_since_prior_update + len(results),
            operator_statistics=statistics,
            coordinate_search=coordinate_search.record_results(
                state.coordinate_search, results, scene.space
            ),
        )
        return Search(archive.select_population(), state.to_memo())

    @limit_to_one_thread()
    def breed(self, search: Search, scene: Scene, rng: Generator) -> Offspring:
        """Return one generation. Each candidate's tag identifies its operator."""
        state = TrackerState.from_memo(search.memo)
        archive = SolutionArchive.from_state(state.archive, scene)
        counts = operator_selection.allocate_offspring(
            state.operator_statistics, state.result_count, scene.size, rng
        )
        batches = []
        if local_search_count := int(counts[:N_LOCAL_SEARCH_OPERATORS].sum()):
            surrogate = fit_surrogate(archive, state)
            state = _update_hyperparameters(state, surrogate, archive, rng)
            batches.append(_search_surrogate(state, surrogate, archive, local_search_count, rng))
        for tag, operator in enumerate(_MODEL_FREE_OPERATORS, N_LOCAL_SEARCH_OPERATORS):
            if counts[tag]:
                batches.append((operator(archive, counts[tag], rng), np.full(counts[tag], tag)))
        normalized_x, tags = map(np.concatenate, zip(*batches, strict=True))

        coordinate_x, search_state = coordinate_search.generate_candidates(
            state.coordinate_search, archive, state.result_count, rng
        )
        x = np.vstack([scene.space.from_unit(np.clip(normalized_x, 0, 1)), coordinate_x])
        tags = np.append(tags, np.full(len(coordinate_x), COORDINATE_SEARCH_TAG))
        memo = attrs.evolve(state, coordinate_search=search_state).to_memo()
        return Offspring(x, len(x), tags, memo)

    @limit_to_one_thread()
    def remember(self, search: Search, scene: Scene) -> Memo:
        """Return the warm start of the next environment."""
        state = TrackerState.from_memo(search.memo)
        archive = SolutionArchive.from_state(state.archive, scene)
        training_size = get_training_size(scene.space)
        if state.results_since_prior_update >= training_size / 2:
            state = _update_prior_mean(state, fit_surrogate(archive, state))
        past_observations = None
        # If an environment fills the training set by itself, past data would only slow its start.
        if state.result_count < training_size:
            past_observations = append_observations(
                state.past_observations,
                archive.select_training_data(),
                scene.context,
                training_size,
            )
        return TrackerState(
            hyperparameters=state.hyperparameters,
            results_since_prior_update=state.results_since_prior_update,
            operator_statistics=attrs.evolve(state.operator_statistics, is_converged=False),
            coordinate_search=coordinate_search.make_warm_start(state.coordinate_search, archive),
            past_observations=past_observations,
        ).to_memo()

    def record_results(self, memo: Memo, batch: Batch, outputs: Floats, space: Space) -> Memo:
        """Add results to the training data of the Bayesian search."""
        if not schedule.is_supported(space, len(batch.context)):
            return memo
        return BayesianState.from_memo(memo).add_results(batch, outputs, space).to_memo()

    def convert_model(self, memo: Memo, conversion: SpaceConversion) -> Memo:
        """Return the training data of the Bayesian search in another space."""
        return convert_state(BayesianState.from_memo(memo), conversion).to_memo()

    def is_model_active(self, memo: Memo, status: SearchStatus, scene: Scene) -> bool:
        """Return whether the next generation comes from the Bayesian search."""
        return schedule.is_active(BayesianState.from_memo(memo), status, scene)

    @limit_to_one_thread()
    def generate_offspring(
        self, search: Search, memo: Memo, status: SearchStatus, scene: Scene, rng: Generator
    ) -> tuple[Offspring, Memo]:
        """Return a generation of the Bayesian search, or one of `breed` that avoids failures."""
        state, space = BayesianState.from_memo(memo), scene.space
        is_active = schedule.is_active(state, status, scene)
        if is_active and not (
            search.population and schedule.draw_evolution(state, status, scene, rng)
        ):
            x, state = propose_points(state, status, scene, rng)
            return Offspring(x, len(x)), state.to_memo()
        if (size := limit_population(scene.size, status.expected_budget)) < scene.size:
            scene = attrs.evolve(scene, size=size)
        offspring = self.breed(search, scene, rng)
        failure_model = fit_failure_model(state, scene)
        if failure_model is None:
            return offspring, memo
        x = space.from_unit(failure_model.repair_points(space.to_unit(offspring.x)))
        return attrs.evolve(offspring, x=x), memo

    @limit_to_one_thread()
    def predict_outputs(
        self, memo: Memo, x: Floats, scene: Scene, rng: Generator
    ) -> tuple[Floats, Floats]:
        """Return the predictions of the Bayesian search's model."""
        state = BayesianState.from_memo(memo)
        schedule.check_model_exists(state, scene)
        return prediction.predict_outputs(state, x, scene, rng)

    def estimates(self, search: Search, scene: Scene) -> Population:
        """Return the archived solutions, with the posterior mean as their outputs."""
        state = TrackerState.from_memo(search.memo)
        return SolutionArchive.from_state(state.archive, scene).solutions

    def report(self, memo: Memo) -> dict[str, float]:
        """Return each operator's selection probability."""
        statistics = TrackerState.from_memo(memo).operator_statistics
        probabilities = operator_selection.compute_probabilities(statistics).tolist()
        return dict(zip(operator_selection.MIN_PROBABILITIES, probabilities, strict=True))


def fit_surrogate(archive: SolutionArchive, state: TrackerState) -> StandardizedGP:
    """Return the model of the archive's training data, padded with past observations."""
    space, context = archive.scene.space, archive.scene.context
    data = augment_training_data(
        archive.select_training_data(), state.past_observations, context, get_training_size(space)
    )
    return StandardizedGP.fit(data, space.n_objectives, state.hyperparameters, noisy=space.noisy)


def _update_hyperparameters(
    state: TrackerState, surrogate: StandardizedGP, archive: SolutionArchive, rng: Generator
) -> TrackerState:
    """Update the kernel after every fit, and the prior mean once per training set of results."""
    front_x = archive.normalized_x[rng.choice(archive.parent_indices, _PROJECTION_SAMPLE_SIZE)]
    hyperparameters = surrogate.update_hyperparameters(
        state.hyperparameters, front_x, archive.ranking.normalization.front_range
    )
    state = attrs.evolve(state, hyperparameters=hyperparameters)
    if state.results_since_prior_update >= get_training_size(archive.scene.space):
        return _update_prior_mean(state, surrogate)
    return state


def _update_prior_mean(state: TrackerState, surrogate: StandardizedGP) -> TrackerState:
    hyperparameters = surrogate.update_prior_mean(state.hyperparameters)
    return attrs.evolve(state, hyperparameters=hyperparameters, results_since_prior_update=0)


def _search_surrogate(
    state: TrackerState,
    surrogate: StandardizedGP,
    archive: SolutionArchive,
    count: int,
    rng: Generator,
) -> tuple[Floats, Ints]:
    """Return `count` candidates of the local-search operators, and their tags."""
    probabilities = operator_selection.compute_probabilities(state.operator_statistics)
    oversampling = operator_selection.get_oversampling_factor(
        state.result_count, archive.ranking, archive.scene.size
    )
    return operators.apply_local_search(
        surrogate, archive, probabilities[:N_LOCAL_SEARCH_OPERATORS], count, oversampling, rng
    )
