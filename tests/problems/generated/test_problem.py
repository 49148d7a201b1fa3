"""Generated problems have the front, noise and context that their family states."""

import numpy as np
import pytest

from asktell_dmo import problems
from asktell_dmo.numerics.dominance import normalize_objectives
from asktell_dmo.problems.generated import FAMILIES


def sample_pareto_set(problem, k, count=9):
    """Map latent points that are optimal by construction to decision vectors."""
    parameters, family = problem._parameters, problem.family
    barycentric = np.random.default_rng(1).dirichlet(np.full(family.n_objectives, 0.5), count)
    distance = np.zeros((count, len(parameters.distance_weights)))
    thresholds = problem._compute_thresholds(k)
    distance[:, : len(thresholds)] = np.maximum(thresholds, 0) + 1e-9
    position = barycentric @ parameters.vertices
    latent = np.hstack([position, distance + family.bend * parameters.compute_warp(position)])
    return problem.space.from_unit(problem._compute_center(k) + latent @ parameters.rotation.T)


@pytest.mark.parametrize("family", FAMILIES)
def test_front_is_attainable_within_the_bounds_and_not_dominated(family):
    rng = np.random.default_rng(0)
    for seed, k in [(0, 0), (1, 7), (101, 24), (105, 13)]:
        problem = problems.get(f"generated:{family}", seed=seed)
        space, front, x = problem.space, problem.front(k, 300), sample_pareto_set(problem, k)
        assert ((x >= space.lower) & (x <= space.upper)).all()
        f, g, h = problem.exact(x, k)
        assert not space.compute_constraint_violations(g, h).any()
        distances = np.linalg.norm(
            normalize_objectives(f, front)[:, None] - normalize_objectives(front), axis=2
        ).min(axis=1)
        assert distances.max() < {2: 0.004, 3: 0.06, 5: 0.25}[space.n_objectives]
        perturbed = x.repeat(30, axis=0) + 0.01 * space.width * rng.normal(
            size=(30 * len(x), len(x.T))
        )
        f, g, h = problem.exact(perturbed, k)
        f = normalize_objectives(f[~space.compute_constraint_violations(g, h).any(axis=1)], front)
        assert not (f[:, None] < normalize_objectives(front) - 0.01).all(axis=2).any()


def test_noise_has_the_stated_deviation_and_is_repeatable():
    problem = problems.get("generated:noisy")
    x = problem.space.from_unit(np.random.default_rng(0).random((400, 8)))
    noise = (problem.evaluate(x, 3)[0] - problem.exact(x, 3)[0]) / np.ptp(problem.front(3), axis=0)
    assert noise.std(axis=0) == pytest.approx(0.01, rel=0.15)
    assert problem.evaluate(x[:3], 3)[0] == pytest.approx(problem.evaluate(x, 3)[0][:3])


@pytest.mark.parametrize(("family", "explained"), [("driven", True), ("misled", False)])
def test_only_a_true_context_explains_the_jumps(family, explained):
    problem = problems.get(f"generated:{family}")
    contexts = np.array([[1, *problem.context(k)] for k in range(30)])
    centers = np.array([problem._compute_center(k) for k in range(30)])
    residuals = np.linalg.lstsq(contexts, centers)[1]
    assert (residuals.sum() < 0.1 * 30 * centers.var(axis=0).sum()) == explained
