"""MOEA/D-KF: a Kalman filter tracks each variable of each subproblem's solution.

A. Muruganantham, K. C. Tan and P. Vadakkepat, "Evolutionary dynamic multiobjective optimization via
Kalman filter prediction", IEEE Transactions on Cybernetics 46(12), 2016.

Departures: the filters use normalised variables; a subproblem's observation is its best solution in
the last population, so any optimiser works; and the scoring scheme is a reconstruction.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.decomposition import SubproblemUpdate
from asktell_dmo.responses._common.imports import prepare_model
from asktell_dmo.responses._common.sampling import denormalize_and_repair
from asktell_dmo.values.history import History, Proposal
from asktell_dmo.values.memo import MemoRecord, memo_field
from asktell_dmo.values.records import Floats, Mask
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import require_bool, require_integer, require_number

# The transition matrix for position, velocity and acceleration, with a time step of 1.
_TRANSITION = np.array([[1.0, 1.0, 0.5], [0.0, 1.0, 1.0], [0.0, 0.0, 1.0]])
_INITIAL_PROBABILITY, _MIN_PROBABILITY, _MAX_PROBABILITY = 0.5, 0.1, 0.9


@attrs.frozen(eq=False)
class KalmanState(MemoRecord):
    """The prediction made at the last change, in normalised variables.

    Attributes
    ----------
    means : ndarray, shape (order + 1, n_subproblems, n_variables)
    covariance : ndarray, shape (order + 1, order + 1)
        It does not depend on the data, so all filters share it.
    filter_probability : float
        The probability that a subproblem uses its prediction instead of a uniform point.
    proposed_x : ndarray, shape (n_subproblems, n_variables)
    is_restarted : ndarray of bool, shape (n_subproblems,)
    """

    means: Floats = memo_field("states")
    covariance: Floats = memo_field("covariance")
    filter_probability: float = memo_field("trust")
    proposed_x: Floats = memo_field("starts")
    is_restarted: Mask = memo_field("restarted")


@attrs.frozen(kw_only=True)
class KalmanPrediction:
    """Predicts the solution of each MOEA/D subproblem with linear Kalman filters.

    Parameters
    ----------
    order : int, default 1
        1 for a constant-velocity model, or 2 for a constant-acceleration model.
    process_noise : float, default 0.04
        The process noise variance Q.
    observation_noise : float, default 0.01
        The observation noise variance R.
    scoring : bool, default True
        Whether to reinitialise random subproblems, more of them after inaccurate predictions.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    order: int = attrs.field(default=1, validator=require_integer(1, 2))
    process_noise: float = attrs.field(default=0.04, validator=require_number(1e-12, 1e12))
    observation_noise: float = attrs.field(default=0.01, validator=require_number(0, 1e12))
    scoring: bool = attrs.field(default=True, validator=require_bool)

    def prepare(self, scene: Scene) -> None:
        prepare_model(scene)

    def __call__(self, history: History, rng: Generator) -> Proposal:
        space = history.space
        state = KalmanState.from_memo(history.memo) if history.memo else None
        observations = space.to_unit(_find_incumbents(history))
        means, covariance = self._update_and_predict(state, observations)
        x = denormalize_and_repair(means[0], history)
        probability = _update_filter_probability(state, observations)
        is_restarted = (rng.random(len(x)) >= probability) & self.scoring
        x[is_restarted] = history.uniform(int(is_restarted.sum()), rng)
        state = KalmanState(means, covariance, probability, space.to_unit(x), is_restarted)
        return Proposal(x, state.to_memo())

    def _update_and_predict(
        self, state: KalmanState | None, observations: Floats
    ) -> tuple[Floats, Floats]:
        """Return the predicted means and covariance. Only the position is observed: H = e_1."""
        size = self.order + 1
        if state is None:
            means, covariance = np.eye(size)[0, :, None, None] * observations, np.eye(size)
        else:
            # K = P H^T / (H P H^T + R);  m += K (z - H m);  P -= K H P.
            gain = state.covariance[:, 0] / (state.covariance[0, 0] + self.observation_noise)
            means = state.means + gain[:, None, None] * (observations - state.means[0])
            covariance = state.covariance - np.outer(gain, state.covariance[0])
        transition = _TRANSITION[:size, :size]
        covariance = transition @ covariance @ transition.T + self.process_noise * np.eye(size)
        return np.tensordot(transition, means, 1), covariance


def _find_incumbents(history: History) -> Floats:
    """Return the best decision vector of the last population for each subproblem."""
    population = history.past[-1].population
    violation = history.space.violation(population)
    update = SubproblemUpdate.from_objectives(population.f, violation, history.size)
    incumbents = np.zeros(history.size, dtype=np.int64)
    return population.x[update.replace_globally(incumbents, np.arange(len(population)))]


def _update_filter_probability(state: KalmanState | None, observations: Floats) -> float:
    """Average the probability with ``restart_error / (filter_error + restart_error)``."""
    if state is None:
        return _INITIAL_PROBABILITY
    if state.is_restarted.all() or not state.is_restarted.any():
        return state.filter_probability
    errors = np.linalg.norm(state.proposed_x - observations, axis=1)
    restart_error = errors[state.is_restarted].mean()
    total_error = errors[~state.is_restarted].mean() + restart_error
    score = restart_error / total_error if total_error else 0.5
    return float(
        np.clip((state.filter_probability + score) / 2, _MIN_PROBABILITY, _MAX_PROBABILITY)
    )
