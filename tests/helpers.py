"""Small problems with known Pareto sets, synthetic histories, and an evaluation loop."""

from itertools import pairwise

import attrs
import numpy as np

import asktell_dmo as dmo
from tests.internals import get_scene

SPACE = dmo.Space([0] * 4, [1] * 4)
CONSTRAINED_SPACE = dmo.Space([0] * 4, [1] * 4, inequalities=1)


def run_evaluations(state, simulate, budget):
    """Ask and tell exactly `budget` candidates. `simulate` returns f, or a tuple (f, g, ...)."""
    stop = state.evaluations + budget
    while state.evaluations < stop:
        state, batch = state.ask(stop - state.evaluations)
        outputs = simulate(batch.x)
        state = state.tell(batch, *(outputs if isinstance(outputs, tuple) else [outputs]))
    return state


def make_shifted_problem(shift):
    """Return a simulator whose Pareto set has any x0, and `shift` in every other variable."""

    def simulate(x):
        distance = ((x[:, 1:] - shift) ** 2).sum(axis=1, keepdims=True)
        return np.column_stack([x[:, 0], 1 - x[:, 0]]) + distance, x[:, :0]

    return simulate


def make_pareto_set(shift, size=20):
    return np.column_stack([np.linspace(0, 1, size), np.full((size, 3), shift)])


def compute_sorted_errors(x, shift):
    """Return the distances of `x` from the Pareto set at `shift`, in increasing order."""
    return np.sort(np.linalg.norm(x[:, 1:] - shift, axis=1))


def make_population(x, simulate, first_id=0):
    ids = first_id + np.arange(len(x))
    return dmo.Population(ids, np.array(x), *simulate(x), np.empty((len(x), 0)), ids)


def make_scene(space=SPACE, size=20):
    return get_scene(dmo.start(space, "nsga2", population=size, seed=0))


def make_environment(x, simulate, **published_x):
    """Return a past environment with the final population `x`, and a uniform initial sample."""
    sample = make_population(np.random.default_rng(0).random(x.shape), simulate, 1000)
    published = {
        name: make_population(points, simulate, 2000 * (1 + index))
        for index, (name, points) in enumerate(published_x.items())
    }
    metadata = 0, 0.0, np.empty(0), SPACE.lower, SPACE.upper
    return dmo.Environment(*metadata, make_population(x, simulate), sample, x[:0], published)


def make_solved_environment(shift, size=20):
    return make_environment(make_pareto_set(shift, size), make_shifted_problem(shift))


def make_history(past, space=SPACE, size=20, memo=None):
    scene_fields = attrs.astuple(make_scene(space, size), recurse=False)
    empty = dmo.Population.empty(space)
    return dmo.History(*scene_fields, tuple(past), memo or dmo.Memo(), 0, empty, empty.ids)


def run_response(response, history, simulate, seed=0):
    """Evaluate a response's probes. Return its proposal, and the history of its last call."""
    rng = np.random.default_rng(seed)
    while isinstance(output := response(history, rng), dmo.Probe):
        probed = history.probed + make_population(output.x, simulate, len(history.probed))
        memo = history.memo if output.memo is None else output.memo
        history = attrs.evolve(history, rounds=history.rounds + 1, probed=probed, memo=memo)
    return output, history


def run_changes(response, shifts, size=20):
    """Return the response's proposal for the last shift, with all earlier ones solved exactly."""
    past, memo = [], None
    for previous_shift, shift in pairwise(shifts):
        past.append(make_solved_environment(previous_shift, size))
        history = make_history(past, size=size, memo=memo)
        proposal, history = run_response(response, history, make_shifted_problem(shift))
        memo = history.memo if proposal.memo is None else proposal.memo
    return proposal
