"""Fit a `DynamicModel`, and continue the estimation of its parameters by a few steps."""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.surrogates.dynamic import hyperparameters
from asktell_dmo.surrogates.dynamic.gaussian_process import DynamicGP, TrainingInputs
from asktell_dmo.surrogates.dynamic.input_shift import (
    MAX_CONTEXT_SIZE,
    InputShift,
    make_initial_prior_state,
)
from asktell_dmo.surrogates.dynamic.model import DynamicModel
from asktell_dmo.surrogates.dynamic.state import (
    SHIFT_COUNT,
    EnvironmentTable,
    ModelParameters,
    Observations,
)
from asktell_dmo.surrogates.transforms import OutputTransform
from asktell_dmo.values.records import Floats, Ints
from asktell_dmo.values.space import Space

# Beyond these counts, the objectives or the constraints share one process.
_MAX_SEPARATE_OBJECTIVES, _MAX_SEPARATE_CONSTRAINTS = 3, 2
_MIN_WARPING_POINTS = 6
_GROUP_WARPING_PROBABILITY = 0.1  # For a shared process, where the selection is costly.
_CHALLENGE_PROBABILITY = _RESTART_PROBABILITY = 0.3
_RECENT_POINT_COUNT = 60


def make_initial_parameters(space: Space) -> ModelParameters:
    state = hyperparameters.make_initial_state(space.n_variables, noisy=space.noisy)
    states = np.array([state for block in _group_outputs(space) for _ in block])
    return ModelParameters(
        kernel_states=states,
        challenger_states=states,
        warping_indices=np.zeros(space.n_objectives + len(space.constraints), dtype=np.int64),
        shift_coefficients=np.empty((SHIFT_COUNT, 0, space.n_variables)),
        shift_prior_states=np.array([make_initial_prior_state()] * SHIFT_COUNT),
        context_scale=np.empty(0),
    )


def fit_model(
    observations: Observations,
    table: EnvironmentTable,
    parameters: ModelParameters,
    space: Space,
    iteration_count: int,
    rng: Generator,
) -> tuple[DynamicModel, EnvironmentTable, ModelParameters]:
    """Return the model of the last environment of `table`, and the updated estimates.

    All `observations` are successful. Without iterations, no estimate changes.
    """
    transform = _fit_output_transform(observations.y)
    y = transform.scale_outputs(observations.y)
    trainer = _Trainer(
        y,
        _compute_relevance(y, transform, space),
        parameters.kernel_states.copy(),
        parameters.challenger_states.copy(),
        parameters.warping_indices.copy(),
        rng,
    )
    processes: list[DynamicGP] = []
    shifts, context_scale = _restore_shifts(table, parameters)
    for block_index, block in enumerate(_group_outputs(space)):
        groups = list(enumerate(block, len(processes)))
        has_shift = len(table.indices) > 1 and {len(columns) for columns in block} == {1}
        for iteration in range(max(iteration_count, 1)):
            inputs = table.make_inputs(observations, shifts[block_index].shifts)
            is_selecting = iteration == 0 and iteration_count > 0
            fitted = [trainer.fit_group(inputs, *group, is_selecting) for group in groups]
            if has_shift:
                shift, fitted = shifts[block_index].refine(fitted)
                shifts[block_index] = shift if iteration_count else shifts[block_index]
            for group, process in zip(groups, fitted, strict=True) if iteration_count else ():
                trainer.update_group(process, *group)
        processes += fitted
    offsets = np.stack([shift.offsets for shift in shifts], axis=1)
    parameters = ModelParameters(
        trainer.states,
        trainer.challenger_states,
        trainer.warping_indices,
        np.array([shift.coefficients for shift in shifts]),
        np.array([shift.prior_state for shift in shifts]),
        context_scale,
    )
    model = DynamicModel(tuple(processes), space.n_objectives, transform)
    return model, attrs.evolve(table, shift_offsets=offsets), parameters


@attrs.frozen(eq=False)
class _Trainer:
    """Updates its copies of the parameter arrays in place."""

    y: Floats
    relevance: Floats
    states: Floats
    challenger_states: Floats
    warping_indices: Ints
    rng: Generator

    def fit_group(
        self, inputs: TrainingInputs, group: int, columns: Ints, is_selecting: bool
    ) -> DynamicGP:
        """Return the group's process, after a selection of its warping if `is_selecting`."""
        y, (point_count, variable_count) = self.y[:, columns], inputs.points.shape
        process = DynamicGP.fit(inputs, y, self.states[group, 0], self.warping_indices[columns])
        if not is_selecting or point_count < _MIN_WARPING_POINTS:
            return process
        if len(columns) == 1 or self.rng.random() < _GROUP_WARPING_PROBABILITY:
            process = process.select_warping()
        has_challenger = len(columns) == 1 and point_count > 2 * variable_count
        if has_challenger and self.rng.random() < _CHALLENGE_PROBABILITY:
            process = self._run_challenge(process, group)
        elif has_challenger and self.rng.random() < _RESTART_PROBABILITY:
            process = self._try_rough_restart(process, group)
        self.warping_indices[columns] = process.warping.indices
        return process

    def update_group(self, process: DynamicGP, group: int, columns: Ints) -> None:
        weights = self.relevance[columns] / self.relevance[columns].sum()
        gradient = process.compute_likelihood_gradient(weights)
        self.states[group] = hyperparameters.update_state(self.states[group], gradient)

    def _try_rough_restart(self, incumbent: DynamicGP, group: int) -> DynamicGP:
        """Escape the local optimum of the likelihood at which ripples pass for noise."""
        if (state := hyperparameters.sample_rough_state(self.states[group], self.rng)) is None:
            return incumbent
        restart = DynamicGP.fit(incumbent.inputs, incumbent.y, state[0], incumbent.warping.indices)
        if restart.compute_log_likelihood() <= incumbent.compute_log_likelihood():
            return incumbent
        self.states[group] = state
        return restart

    def _run_challenge(self, incumbent: DynamicGP, group: int) -> DynamicGP:
        """Return the more likely of a warped and an unwarped process, and train the other one.

        Hyperparameters adapt to their warping, so a selection at fixed ones has local optima.
        """

        def fit_unwarped(state: Floats) -> DynamicGP:
            return DynamicGP.fit(incumbent.inputs, incumbent.y, state[0], np.zeros(1, np.int64))

        state = self.challenger_states[group].copy()
        challenger = fit_unwarped(state)
        if not incumbent.warping.indices[0]:
            challenger = challenger.select_warping(allow_identity=False)
        elif self.rng.random() < _RESTART_PROBABILITY:
            restart_state = hyperparameters.make_polynomial_state(self.states[group])
            restart = fit_unwarped(restart_state)
            if restart.compute_log_likelihood() > challenger.compute_log_likelihood():
                state, challenger = restart_state, restart
        if challenger.compute_log_likelihood() > incumbent.compute_log_likelihood():
            state, self.states[group] = self.states[group].copy(), state
            incumbent, challenger = challenger, incumbent
        gradient = challenger.compute_likelihood_gradient(np.ones(1))
        self.challenger_states[group] = hyperparameters.update_state(state, gradient)
        return incumbent


def _group_outputs(space: Space) -> list[list[Ints]]:
    """Return the output indices of each process: of the objectives, then of the constraints."""
    outputs = np.arange(space.n_objectives + len(space.constraints))
    blocks = np.split(outputs, [space.n_objectives])
    limits = (_MAX_SEPARATE_OBJECTIVES, _MAX_SEPARATE_CONSTRAINTS)
    return [
        list(block[:, None]) if len(block) <= limit else [block]
        for block, limit in zip(blocks, limits, strict=True)
    ]


def _fit_output_transform(y: Floats) -> OutputTransform:
    """Return the map of the outputs into [0, 2]. Halving avoids an overflow."""
    offset = y.min(axis=0)
    scale = 0.5 * y.max(axis=0) - 0.5 * offset
    return OutputTransform(offset, np.where(scale > 0, scale, np.where(offset, np.abs(offset), 1)))


def _compute_relevance(y: Floats, transform: OutputTransform, space: Space) -> Floats:
    """Return each output's weight in a shared likelihood: low for a constraint that is inactive."""
    recent = y[-_RECENT_POINT_COUNT:]
    slack = np.maximum(transform.compute_standardized_zeros() - recent.max(axis=0), 0)
    slack[: space.n_objectives] = 0
    return 1 / (1 + np.minimum(slack / (recent.std(axis=0) + 1e-12), 1e3) ** 4)


def _restore_shifts(
    table: EnvironmentTable, parameters: ModelParameters
) -> tuple[list[InputShift], Floats]:
    """Return the stored shifts under the table's standardisation, with its scale."""
    features, scale = table.standardize_contexts()
    if len(scale) > MAX_CONTEXT_SIZE:
        features, scale = features[:, :0], scale[:0]
    coefficients, offsets = parameters.shift_coefficients, table.shift_offsets
    if coefficients.shape[1] == len(scale):
        with np.errstate(over="ignore"):
            ratios = np.minimum(scale / parameters.context_scale, 1e6)
        coefficients = np.clip(coefficients * ratios[:, None], -1, 1)
    else:
        coefficients = np.zeros((SHIFT_COUNT, len(scale), offsets.shape[2]))
    shifts = [
        InputShift(features, coefficients[i], offsets[:, i], parameters.shift_prior_states[i])
        for i in range(SHIFT_COUNT)
    ]
    return shifts, scale
