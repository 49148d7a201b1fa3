"""Hypervolume regret on third-party problems, beside Optuna's GPSampler and BoTorch's qLogNEHVI.

Run: python -m benchmarks.third_party {static,drifting} BUDGET METHOD [FIRST_SEED [SEED_COUNT]]

METHOD is an algorithm's name, "optuna" or "botorch". Regret is one minus the hypervolume of all
feasible results of an environment over that of the best known front. The best known fronts and
the peers' results are cached in .benchmark-cache/.
"""

import json
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from statistics import fmean, geometric_mean

import moocore
import numpy as np

import asktell_dmo as dmo
from benchmarks.third_party_problems import (
    DRIFTING_NAMES,
    STATIC_NAMES,
    get_context,
    get_third_party_problem,
)

CACHE_DIRECTORY = Path(".benchmark-cache")
ENVIRONMENT_COUNT = 12
REFERENCE_POINT = 1.1


def load_or_compute(key, compute):
    path = CACHE_DIRECTORY / f"{key}.json"
    if not path.exists():
        CACHE_DIRECTORY.mkdir(exist_ok=True)
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def search_environment(state, problem, context, budget):
    """Return the state after `budget` evaluations, and the feasible objective vectors."""
    end, feasible_f = state.evaluations + budget, []
    while state.evaluations < end:
        state, batch = state.ask(end - state.evaluations)
        f, g = problem.evaluate(batch.x, context)
        state = state.tell(batch, f, g)
        feasible_f.append(f[(g <= 0).all(axis=1)])
    return state, np.vstack(feasible_f)


@cache
def get_best_front(name, context):
    def compute():
        problem = get_third_party_problem(name)
        states = [dmo.start(problem.space, "nsga2", population=200, seed=seed) for seed in (1, 2)]
        f = np.vstack(
            [search_environment(s, problem, np.array(context), 30_000)[1] for s in states]
        )
        return moocore.filter_dominated(f).tolist()

    return np.array(load_or_compute(f"front-{name}-{context[0]:.4f}-{context[1]:.4f}", compute))


def compute_regret(name, context, f):
    front = get_best_front(name, tuple(context))
    ideal, span = front.min(axis=0), np.ptp(front, axis=0)
    volumes = [
        moocore.hypervolume((np.reshape(points, (-1, 2)) - ideal) / span, ref=REFERENCE_POINT)
        for points in (f, front)
    ]
    return 1 - volumes[0] / volumes[1]


def run_ours(algorithm, problem, contexts, budget, seed):
    state = dmo.start(problem.space, algorithm, seed=seed, context=contexts[0])
    for environment, context in enumerate(contexts):
        state = state.notify_change(context=context) if environment else state
        state, f = search_environment(state, problem, context, budget)
        yield f


def run_optuna(problem, contexts, budget, seed):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = problem.space
    for context in contexts:
        sampler = optuna.samplers.GPSampler(
            seed=seed,
            deterministic_objective=True,
            constraints_func=(lambda trial: trial.user_attrs["g"]) if space.inequalities else None,
        )
        study, feasible_f = optuna.create_study(directions=["minimize"] * 2, sampler=sampler), []
        for _ in range(budget):
            trial = study.ask()
            x = [
                trial.suggest_int(name, int(low), int(high))
                if index in space.integers
                else trial.suggest_float(name, low, high)
                for index, (name, low, high) in enumerate(
                    zip(space.variables, space.lower, space.upper, strict=True)
                )
            ]
            (f,), (g,) = problem.evaluate(np.array([x], dtype=float), context)
            trial.set_user_attr("g", g.tolist())
            study.tell(trial, f.tolist())
            feasible_f += [f] * bool((g <= 0).all())
        yield np.array(feasible_f)


def run_botorch(problem, contexts, budget, seed):
    """One Gaussian process for each output over variables and context, with batches of five.

    The first ten points are random, and so is a batch for which BoTorch raises a numerical error.
    """
    import torch
    from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
    from botorch.acquisition.multi_objective.objective import IdentityMCMultiOutputObjective
    from botorch.exceptions.errors import ModelFittingError, OptimizationGradientError
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from botorch.sampling import SobolQMCNormalSampler
    from botorch.utils.multi_objective import infer_reference_point, is_non_dominated
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    space, size = problem.space, problem.space.n_variables
    inputs, outputs = np.empty((0, size + 2)), np.empty((0, 2 + space.n_inequalities))

    def propose(unit_context):
        train_x, train_y = torch.tensor(inputs), torch.tensor(outputs)
        model = SingleTaskGP(train_x, train_y)
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        baseline = train_x[(train_x[:, size:] == torch.tensor(unit_context)).all(dim=1)]
        feasible = train_y[(train_y[:, 2:] <= 0).all(dim=1), :2]
        candidates = feasible if len(feasible) > 1 else train_y[:, :2]
        if not len(baseline):  # The worst known point adds no hypervolume.
            baseline = train_x[train_y[:, :2].sum(dim=1).argmin()][None].clone()
            baseline[:, size:] = torch.tensor(unit_context)
        acquisition = qLogNoisyExpectedHypervolumeImprovement(
            model,
            infer_reference_point(candidates[is_non_dominated(candidates)]),
            baseline,
            sampler=SobolQMCNormalSampler(torch.Size([32])),
            objective=IdentityMCMultiOutputObjective([0, 1]),
            constraints=[lambda y, i=i: y[..., i] for i in range(2, train_y.shape[1])] or None,
        )
        points, _ = optimize_acqf(
            acquisition,
            torch.tensor([[0.0] * (size + 2), [1.0] * (size + 2)], dtype=torch.float64),
            q=5,
            num_restarts=4,
            raw_samples=128,
            fixed_features={size + i: value for i, value in enumerate(unit_context)},
            options={"maxiter": 50},
            sequential=True,
        )
        return points[:, :size].numpy()

    rng = np.random.default_rng(seed)
    for context in contexts:
        unit_context, start = (context + 1) / 2, len(inputs)
        while len(inputs) < start + budget:
            x = rng.random((5, size))
            if len(inputs) >= 10:
                with suppress(ModelFittingError, OptimizationGradientError):
                    x = propose(unit_context)
            x = space.from_unit(x)
            x[:, list(space.integers)] = x[:, list(space.integers)].round()
            f, g = problem.evaluate(x, context)
            inputs = np.vstack([inputs, np.hstack([space.to_unit(x), [unit_context] * len(x)])])
            outputs = np.vstack([outputs, np.hstack([-f, g])])
        yield -outputs[start:][(outputs[start:, 2:] <= 0).all(axis=1), :2]


PEERS = {"optuna": run_optuna, "botorch": run_botorch}


def measure_run(kind, name, budget, method, seed):
    """Return the mean regret, without the first of several environments, and CPU ms each."""
    problem = get_third_party_problem(name)
    contexts = [np.zeros(2)]
    if kind == "drifting":
        contexts = [get_context(k) for k in range(ENVIRONMENT_COUNT)]

    def compute():
        start_time, arguments = time.process_time(), (problem, contexts, budget, seed)
        results = PEERS[method](*arguments) if method in PEERS else run_ours(method, *arguments)
        return [f.tolist() for f in results], time.process_time() - start_time

    key = f"{method}-{kind}-{name}-{budget}-{seed}"
    results, seconds = load_or_compute(key, compute) if method in PEERS else compute()
    regrets = [compute_regret(name, *pair) for pair in zip(contexts, results, strict=True)]
    return fmean(regrets[1:] or regrets), 1e3 * seconds / (budget * len(contexts))


def main(kind, budget, method, first_seed=301, seed_count=1):
    seeds, means = range(int(first_seed), int(first_seed) + int(seed_count)), []
    for name in STATIC_NAMES if kind == "static" else DRIFTING_NAMES:
        means.append(np.mean([measure_run(kind, name, int(budget), method, s) for s in seeds], 0))
        print(f"{name}: regret {means[-1][0]:.4f}, {means[-1][1]:.1f} ms", flush=True)
    regrets, milliseconds = np.transpose(means)
    print(f"geometric mean {geometric_mean(regrets.clip(1e-4)):.4f}, {milliseconds.mean():.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
