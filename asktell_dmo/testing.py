"""Hypothesis strategies, and the contract check that every response must pass.

This module needs the ``testing`` extra. A complete contract test is one line::

    def test_my_response():
        dmo.testing.check_response(my_response)
"""

import copy
import pickle
import random
import warnings
from collections.abc import Mapping, Sequence
from functools import partial

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import NeedsPopulations, SupportsPrepare
from asktell_dmo.kernel.response_state import MAX_ROUNDS, validate_response_output
from asktell_dmo.values.errors import ContractError
from asktell_dmo.values.history import Environment, History, Probe, Proposal, Response
from asktell_dmo.values.memo import Memo
from asktell_dmo.values.population import UNTAGGED, Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space

try:
    from hypothesis import HealthCheck, Phase, given, settings
    from hypothesis import strategies as st
except ImportError as error:
    raise ImportError("dmo.testing needs Hypothesis: install the 'testing' extra") from error

__all__ = ["check_history", "check_response", "histories", "spaces"]

_SEEDS = st.integers(0, 2**32 - 1)
_BOUNDS = st.sampled_from([(0, 1), (-5, 5), (1e3, 1e6), (-2e-3, 1e-3), (2, 2)])
# The distances of (lb, ub) from a valid point: one-sided, two-sided, and an equality.
_LINEAR_MARGINS = st.sampled_from([(np.inf, 0.2), (0.1, 0.3), (0.0, 0.0)])


@st.composite
def spaces(draw: st.DrawFn) -> Space:
    """Generate small spaces of widely varying scale.

    They include fixed and integer variables, maximised objectives, inequality and equality
    constraints, known linear constraints, and noisy outputs.

    Returns
    -------
    hypothesis.strategies.SearchStrategy of Space
    """
    lower, upper = np.array(draw(st.lists(_BOUNDS, min_size=1, max_size=6))).T
    objective_count = draw(st.sampled_from([2, 3, 1, 4]))
    make_space = partial(
        Space,
        lower,
        upper,
        objective_count,
        inequalities=draw(st.integers(0, 2)),
        equalities=draw(st.integers(0, 1)),
        equality_tolerance=0.3,
        maximize=draw(st.sets(st.integers(0, objective_count - 1), max_size=1)),
        integers=draw(st.sets(st.integers(0, len(lower) - 1), max_size=2)),
        noisy=draw(st.sampled_from([False, False, True])),
    )
    space = make_space()
    if not (constraint_count := draw(st.sampled_from([0, 0, 0, 0, 1, 2]))):
        return space
    # The constraints are built around one valid point, so the region is never empty.
    rng = np.random.default_rng(draw(_SEEDS))
    point = _make_first_scene(space, 2, np.empty(0)).uniform(1, rng)[0]
    matrix = rng.choice([-1.0, 0.0, 1.0, 2.0], (constraint_count, len(point))) / space.width
    below, above = np.array([draw(_LINEAR_MARGINS) for _ in matrix]).T
    return make_space(linear=(matrix, matrix @ point - below, matrix @ point + above))


@st.composite
def histories(draw: st.DrawFn, published: Sequence[str] = ()) -> History:
    """Generate histories for the first round of a response, including degenerate ones.

    They include a single past environment, a single solution, identical points, constant outputs,
    no feasible solution, and changed bounds.

    Parameters
    ----------
    published : sequence of str, optional
        The names of the auxiliary populations that each environment must have.

    Returns
    -------
    hypothesis.strategies.SearchStrategy of History
    """
    space, size = draw(spaces()), draw(st.integers(2, 24))
    context_size, rng = draw(st.integers(0, 2)), np.random.default_rng(draw(_SEEDS))
    scene = first_scene = _make_first_scene(space, size, rng.normal(size=context_size))
    past = []
    for _ in range(draw(st.integers(1, 9))):
        count = draw(st.sampled_from([size, 1, (size + 1) // 2]))
        spread = draw(st.sampled_from([0.2, 1.0, 0.0]))
        center = scene.uniform(1, rng)
        x = scene.repair(center + spread * (scene.uniform(count, rng) - center))
        sample = _evaluate_points(scene.uniform(count, rng), scene)
        inherited = scene.uniform(draw(st.sampled_from([size - count, 0])), rng)
        auxiliary = dict.fromkeys(published, _evaluate_points(x[: 1 + count // 3], scene))
        past.append(
            _make_environment(scene, _evaluate_points(x, scene), sample, inherited, auxiliary)
        )
        lower, upper = space.lower, space.upper
        if draw(st.booleans()):
            # The bounding box of valid points intersects the linear constraints.
            corners = first_scene.uniform(2, rng)
            lower, upper = corners.min(axis=0), corners.max(axis=0)
        scene = attrs.evolve(
            scene,
            lower=lower,
            upper=upper,
            index=scene.index + 1,
            time=scene.time + draw(st.sampled_from([1.0, 0.0, 7.5])),
            context=rng.normal(size=context_size),
        )
    empty = Population.empty(space)
    return History(
        **attrs.asdict(scene, recurse=False),
        past=tuple(past),
        memo=Memo(),
        rounds=0,
        probed=empty,
        failed=empty.ids,
    )


def check_response(response: Response, examples: int = 50) -> None:
    """Run `check_history` on generated histories, which are the same in every run.

    Parameters
    ----------
    response : Response
        A function of ``(history, rng)``.
    examples : int, default 50
        The number of histories.

    Raises
    ------
    ContractError
        For the simplest history on which the response violates its contract.
    """

    @settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
    )
    @given(histories(response.needs if isinstance(response, NeedsPopulations) else ()), _SEEDS)
    def check_example(history: History, seed: int) -> None:
        check_history(response, history, seed)

    check_example()


def check_history(response: Response, history: History, seed: int = 0) -> Proposal:
    """Run a response through two changes, and check its contract in every call.

    Its probes are evaluated on a synthetic problem, and some evaluations fail. The second change
    receives the memo of the first.

    Parameters
    ----------
    response : Response
        A function of ``(history, rng)``.
    history : History
        The input of the first call.
    seed : int, default 0
        The seed for the response's generators and the failures.

    Returns
    -------
    Proposal
        The proposal for the first change.

    Raises
    ------
    ContractError
        If the response modifies its input, uses a global generator, is not reproducible, returns
        no points or points that are not finite or outside the current bounds, or exceeds 16 probe
        rounds. A warning from the response is raised as an exception.
    """
    if isinstance(response, SupportsPrepare):
        response.prepare(history)
    rng = np.random.default_rng(seed)
    proposal, memo = _run_response(response, history, rng)
    population = _evaluate_points(history.repair(proposal.x)[: history.size], history)
    published = dict.fromkeys(history.past[-1].published, population)
    environment = _make_environment(history, population, population, population.x[:0], published)
    next_history = attrs.evolve(
        history,
        index=history.index + 1,
        time=history.time + 1,
        past=(*history.past, environment),
        memo=memo,
        rounds=0,
        probed=population[:0],
        failed=population.ids[:0],
    )
    _run_response(response, next_history, rng)
    return proposal


def _make_first_scene(space: Space, size: int, context: Floats) -> Scene:
    return Scene(space, size, space.lower, space.upper, 0, 0.0, context, space.linear)


def _make_environment(
    scene: Scene,
    population: Population,
    sample: Population,
    inherited: Floats,
    published: Mapping[str, Population],
) -> Environment:
    metadata = (scene.index, scene.time, scene.context, scene.lower, scene.upper)
    return Environment(*metadata, population, sample, inherited, published)


def _evaluate_points(x: Floats, scene: Scene) -> Population:
    """Evaluate spheres whose centres move. Some environments are constant, and some infeasible."""
    space, rng = scene.space, np.random.default_rng([scene.index, scene.size])
    centers = rng.random((space.n_objectives + len(space.constraints), space.n_variables))
    outputs = ((space.to_unit(x)[:, None] - centers) ** 2).mean(axis=2) * (rng.random() > 0.1)
    threshold = rng.choice([0.2, 0.2, 2.0, -1.0])
    if space.noisy:
        outputs += rng.normal(0, 0.01, outputs.shape)
    f, g, h = space.split_outputs(outputs)
    ids = np.arange(len(x))
    return Population(ids, x, f.copy(), g - threshold, h.copy(), np.full(len(x), UNTAGGED))


def _run_response(response: Response, history: History, rng: Generator) -> tuple[Proposal, Memo]:
    """Evaluate the response's probes until it proposes. Return the proposal and the last memo."""
    next_tag = 0
    for _ in range(MAX_ROUNDS + 1):
        output = _call_and_check(response, history, int(rng.integers(2**32)))
        if output.memo is not None:
            history = attrs.evolve(history, memo=output.memo)
        if isinstance(output, Proposal):
            if not len(output.x):
                raise ContractError("the response returned a Proposal with no points")
            return output, history.memo
        history = _evaluate_probe(history, output, next_tag, rng)
        next_tag += len(output.x)
    raise ContractError(f"the response was still probing after {MAX_ROUNDS} rounds")


def _evaluate_probe(history: History, probe: Probe, first_tag: int, rng: Generator) -> History:
    """Return the history of the next round, in which a random fraction of `probe` has failed."""
    results = _evaluate_points(history.repair(probe.x), history)
    has_objectives = np.broadcast_to(probe.needs_objectives, len(results))[:, None]
    tags = results.ids + first_tag
    results = attrs.evolve(
        results, ids=tags, f=np.where(has_objectives, results.f, np.nan), tags=tags
    )
    is_failed = rng.random(len(results)) < rng.choice([0.0, 0.0, 0.3, 1.0])
    return attrs.evolve(
        history,
        rounds=history.rounds + 1,
        probed=history.probed + results[~is_failed],
        failed=np.concatenate([history.failed, tags[is_failed]]),
    )


def _call_and_check(response: Response, history: History, seed: int) -> Proposal | Probe:
    history_copy, global_state = copy.deepcopy(history), _serialize_global_generators()
    with warnings.catch_warnings(action="error"):
        try:
            output = response(history_copy, np.random.default_rng(seed))
        except ValueError as error:
            if "read-only" in str(error):
                raise ContractError("the response tried to change its input") from error
            raise
        if history_copy != history:
            raise ContractError("the response changed its input")
        if _serialize_global_generators() != global_state:
            raise ContractError("the response used a global generator instead of rng")
        replayed_output = response(history, np.random.default_rng(seed))
    output = validate_response_output(response, output, history)
    if output != replayed_output:
        raise ContractError("the response answered differently for the same history and rng")
    # Linear constraints and integrality are not required, because the kernel repairs both.
    if ((output.x < history.lower) | (output.x > history.upper)).any():
        raise ContractError("the response left the current bounds; apply history.repair(x)")
    return output


def _serialize_global_generators() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
