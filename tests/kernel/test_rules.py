"""Drive every registered algorithm through random calls, and check the ten rules on a model."""

import pickle
import tempfile
from pathlib import Path

import attrs
import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import asktell_dmo as dmo
from asktell_dmo.testing import spaces
from tests.kernel.helpers import make_plant

SEEDS = st.integers(0, 2**32 - 1)
DEPTH = 4
TYPED_SPACES = st.sampled_from(
    [make_plant(context=()), make_plant(context=(), linear=({"diesel": 1, "valve": 20}, 10, 50))]
)


def probing_response(history, rng):
    """Use every feature of the contract: rounds, fractions, constraint-only points and a memo."""
    if history.rounds < 2:
        x = history.uniform(4, rng)
        fraction = [1.0, 0.5][history.rounds]
        return dmo.Probe(x, {"rounds": history.rounds}, fraction, [True, False, True, False])
    return dmo.Proposal(history.repair(np.vstack([history.probed.x, history.past[-1].x])))


MIXTURE = dmo.responses.Mixture(
    [dmo.responses.Memory(), dmo.responses.CompositePrediction(), dmo.responses.shift_centroid]
)
ALGORITHMS = {
    **dmo.ALGORITHMS,
    "probing": dmo.Algorithm(dmo.optimizers.NSGA2(), probing_response),
    "mixture": attrs.evolve(dmo.ALGORITHMS["dmoea-cp"], response=MIXTURE),
    "sentinels": attrs.evolve(dmo.ALGORITHMS["sgea"], detector=dmo.detectors.Sentinels()),
    "noisy": attrs.evolve(dmo.ALGORITHMS["moead"], detector=dmo.detectors.NoisySentinels(count=3)),
}


def simulate(space, x, environment):
    rng = np.random.default_rng(environment)
    widths = np.cumsum([space.n_objectives, space.n_inequalities, space.n_equalities])
    centres = rng.random((widths[-1], space.n_variables))
    outputs = ((space.to_unit(x)[:, None] - centres) ** 2).mean(axis=2)
    f, g, h, _ = np.split(outputs, widths, axis=1)
    return f * 1e3 + environment, g - 0.2, h


def iterate_arrays(value):
    if isinstance(value, np.ndarray):
        yield value
    elif attrs.has(type(value)):
        yield from iterate_arrays(attrs.astuple(value, recurse=False))
    elif isinstance(value, dmo.Memo | dict):
        yield from iterate_arrays(tuple(value.values()))
    elif isinstance(value, tuple):
        for item in value:
            yield from iterate_arrays(item)


class Rules(RuleBasedStateMachine):
    def __init__(self, algorithm):
        super().__init__()
        self.algorithm = attrs.evolve(algorithm, depth=min(algorithm.depth, DEPTH))

    @initialize(
        space=st.one_of(spaces(), TYPED_SPACES),
        size=st.integers(2, 12),
        seed=SEEDS,
        context_size=st.integers(0, 1),
    )
    def start_state(self, space, size, seed, context_size):
        self.space, self.size, self.context_size = space, size, context_size
        self.state = dmo.start(
            space, self.algorithm, population=size, seed=seed, context=[0.0] * context_size
        )
        self.lower, self.upper = space.lower, space.upper
        self.first_state = self.state
        self.open_trials = {}  # The candidate of each open id, of any environment.
        self.closed_ids = []
        self.last_id = -1
        self.evaluations = self.constraint_only_count = 0
        self.enter_environment(0)

    def enter_environment(self, environment):
        self.environment = environment
        self.asked = set()
        self.results = {}

    def sample_points(self, state, count, rng):
        kernel = state.kernel
        return kernel.domain.decode_points(kernel.environment.scene.uniform(count, rng))

    def get_pending_ids(self):
        return [
            i
            for i, candidate in self.open_trials.items()
            if candidate.environment == self.environment
        ]

    def sample_open_ids(self, rng):
        return rng.permutation(list(self.open_trials))[
            : rng.integers(1, len(self.open_trials) + 1)
        ].tolist()

    def close_ids(self, ids, counted=True):
        candidates = [self.open_trials.pop(i) for i in ids]
        self.closed_ids += ids
        self.evaluations += counted * len(ids)
        self.constraint_only_count += counted * sum(
            not candidate.needs_objectives[0] for candidate in candidates
        )

    @rule(n=st.none() | st.integers(1, 15), seed=SEEDS)
    def ask_with_known_constraints(self, n, seed):
        center = self.sample_points(self.state, 1, np.random.default_rng(seed))
        self.state = self.state.suggest(center)
        self.ask(1, None)

        def limit_distance(x):
            return np.square((x - center) / self.space.width).mean(axis=1) - 0.2

        assert (limit_distance(self.ask(n, limit_distance).x) <= 0).all()

    @rule(n=st.none() | st.integers(1, 15))
    def ask_candidates(self, n):
        self.ask(n)

    def ask(self, n, known_constraints=None):
        """Rules 1, 2, 4, 8 and 9."""
        before, pending_ids = self.state, self.get_pending_ids()
        pickled = pickle.dumps(before)
        self.state, batch = before.ask(n, known_constraints=known_constraints)
        assert before == pickle.loads(pickled)
        assert pickle.loads(pickled).ask(n, known_constraints=known_constraints) == (
            self.state,
            batch,
        )
        if self.state.environment != self.environment:
            assert self.algorithm.detector is not None
            self.enter_environment(self.state.environment)
        assert len(batch) <= (n or np.inf)
        assert len(batch) or (
            pending_ids and self.algorithm.response is not ALGORITHMS["tracker"].response
        )
        assert (np.diff(batch.ids, prepend=self.last_id) > 0).all()
        assert ((batch.x >= self.lower) & (batch.x <= self.upper)).all()
        assert (batch.x[:, list(self.space.integers)] % 1 == 0).all()
        kernel = self.first_state.kernel
        assert kernel.environment.scene.contains(self.space.encode_points(batch.x)).all()
        assert kernel.domain.snap_points(batch.x, kernel.environment.scene)[1].all()
        assert batch.environment == self.environment
        assert len(set(batch.reasons == "detection")) <= 1
        for candidate in batch:
            point = tuple(candidate.x[0])
            assert point not in self.asked or candidate.reasons[0] in ("reevaluation", "detection")
            self.asked.add(point)
            self.last_id = int(candidate.ids[0])
            self.open_trials[self.last_id] = candidate
        return batch

    @rule(seed=SEEDS, is_past=st.booleans())
    def add_observations(self, seed, is_past):
        x = self.sample_points(self.state, 3, np.random.default_rng(seed))
        outputs = simulate(self.space, x, self.environment + is_past)
        self.state = self.state.add_observations(
            x, *outputs, time=[-3, -2, -1] if is_past else None
        )
        if is_past:
            self.ask(None)  # Any suggestions precede those of the rule `suggest`.
            return
        for result in zip(x, *outputs, strict=True):
            self.last_id += 1
            self.results[self.last_id] = result

    @rule(name=st.sampled_from(["first", "second"]))
    def update_space(self, name):
        """Replace the last output, whose value in `simulate` depends only on its index."""
        fields = attrs.asdict(self.space, recurse=False)
        group = next(key for key in ("equalities", "inequalities", "objectives") if fields[key])
        self.space = dmo.Space.restore(**fields | {group: (*fields[group][:-1], name)})
        self.state = self.state.update_space(self.space)
        self.enter_environment(self.environment + 1)

    @precondition(lambda self: self.open_trials)
    @rule(seed=SEEDS, failure_rate=st.sampled_from([0.0, 0.0, 0.3, 1.0]))
    def tell(self, seed, failure_rate):
        rng = np.random.default_rng(seed)
        self.tell_ids(self.sample_open_ids(rng), failure_rate, rng)

    def tell_ids(self, ids, failure_rate, rng):
        """Rules 3 and 5: order and chunking do not matter, and failures are only counted."""
        candidates = [self.open_trials[i] for i in ids]
        outputs = [
            simulate(self.space, candidate.x, candidate.environment) for candidate in candidates
        ]
        f, g, h = map(np.vstack, zip(*outputs, strict=True))
        for index, candidate in enumerate(candidates):
            if rng.random() < failure_rate:
                output = g if g.size and rng.random() < 0.5 else f
                output[index, 0] = rng.choice([np.nan, np.inf, -np.inf])
            elif not candidate.needs_objectives[0] and rng.random() < 0.7:
                f[index] = np.nan
            elif candidate.environment == self.environment:
                self.results[ids[index]] = (candidate.x[0], f[index], g[index], h[index])
        told_individually = self.state
        for index in rng.permutation(len(ids)):
            told_individually = told_individually.tell(
                candidates[index], f[index], g[index], h[index]
            )
        self.state = self.state.tell(ids, f, g, h)
        assert told_individually == self.state
        self.close_ids(ids)

    @rule(generations=st.integers(1, 4), seed=SEEDS)
    def run_generations(self, generations, seed):
        for _ in range(generations):
            self.ask(None)
            if self.get_pending_ids():
                self.tell_ids(self.get_pending_ids(), 0.0, np.random.default_rng(seed))

    @precondition(lambda self: self.open_trials)
    @rule(seed=SEEDS, counted=st.booleans())
    def fail_or_cancel(self, seed, counted):
        ids = self.sample_open_ids(np.random.default_rng(seed))
        self.state = self.state.fail(ids) if counted else self.state.cancel(ids)
        self.close_ids(ids, counted)

    @precondition(lambda self: self.closed_ids)
    @rule(seed=SEEDS)
    def reject_closed_and_unknown_ids(self, seed):
        for invalid_id in (np.random.default_rng(seed).choice(self.closed_ids), self.last_id + 1):
            with pytest.raises(dmo.IdError, match=f"id {invalid_id}"):
                self.state.fail([*list(self.open_trials)[:1], invalid_id])

    @rule(seed=SEEDS)
    def suggest(self, seed):
        point = self.sample_points(self.state, 1, np.random.default_rng(seed))
        x = np.vstack([point, self.state.front.x[:1]])
        self.state = self.state.suggest(x)
        first = self.last_id + 1
        self.ask(None)
        assert np.array_equal(np.vstack([self.open_trials[first + i].x for i in range(len(x))]), x)

    @rule(seed=SEEDS, move_bounds=st.booleans(), carry=st.sampled_from([False, False, True]))
    def notify_change(self, seed, move_bounds, carry):
        """Rule 6."""
        rng = np.random.default_rng(seed)
        past = self.state.kernel.environment.warm_start.past
        change = {"context": rng.normal(size=self.context_size)}
        if move_bounds:
            # The bounding box of valid points intersects the linear constraints.
            ends = self.sample_points(self.first_state, 2, rng)
            self.lower, self.upper = ends.min(axis=0), ends.max(axis=0)
            change |= {"lower": self.lower, "upper": self.upper}
        if carry and self.results:
            change["carry"] = lambda x: np.roll(x, 1, axis=1)
        self.state = self.state.notify_change(**change)
        history = self.state.kernel.environment.warm_start.past
        if self.results:
            assert history[-1].index == self.environment
            assert set(history[-1].population.ids) <= set(self.results)
        else:
            assert history == past
        assert len(history) <= DEPTH  # Rule 10.
        self.enter_environment(self.environment + 1)

    @rule()
    def save_and_load(self):
        """Rule 9: the loaded state is equal, and continues identically."""
        with tempfile.TemporaryDirectory() as directory:
            dmo.save(self.state, Path(directory, "state.dmo"))
            is_custom = self.algorithm.response is probing_response
            loaded = dmo.load(Path(directory, "state.dmo"), self.algorithm if is_custom else None)
        assert loaded == self.state
        assert loaded.ask() == self.state.ask()
        self.state = loaded

    @invariant()
    def counts_match_model(self):
        """Rules 1, 2, 6 and 9."""
        assert self.state.evaluations == self.evaluations
        assert self.state.constraint_only_evaluations == self.constraint_only_count
        assert self.state.pending.ids.tolist() == self.get_pending_ids()
        assert set(self.state.population.ids) <= set(self.results)
        assert bool(len(self.state.population)) == bool(self.results)
        assert not any(array.flags.writeable for array in iterate_arrays(self.state))

    @invariant()
    def front_matches_model(self):
        """Rule 7."""
        if self.space.noisy:  # The front holds estimates, which the model does not predict.
            assert set(self.state.front.ids) <= set(self.results)
            assert np.isfinite(self.state.front.f).all()
            return
        feasible = {
            i: f * self.space.signs
            for i, (_, f, g, h) in self.results.items()
            if (g <= 0).all() and (abs(h) <= self.space.equality_tolerance).all()
        }
        f = np.array(list(feasible.values()))
        best = {tuple(a) for a in f if not ((f <= a).all(axis=1) & (f < a).any(axis=1)).any()}
        front = self.state.front
        assert len(front) == len(set(front.ids)) == min(len(best), self.size)
        for point in front:
            assert tuple(feasible[point.id]) in best
            assert point == dmo.Point(point.id, *self.results[point.id])
        if feasible:
            assert self.state.choose().id in front.ids
        else:
            with pytest.raises(dmo.NoFeasibleSolution):
                self.state.choose()
        assert (self.state.least_violating is None) == (not self.results)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_ten_rules_hold(name):
    examples = {"tracker": 20, "probing": 40, "nsga2": 20, "moead": 20}.get(name, 7)
    run_state_machine_as_test(
        lambda: Rules(ALGORITHMS[name]),
        settings=settings(max_examples=examples, stateful_step_count=30),
    )
