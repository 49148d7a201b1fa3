"""True fronts are attainable, complete, non-dominated and uniform."""

import moocore
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

from asktell_dmo import problems
from asktell_dmo.problems.suites import DEFINITIONS

CONSTRAINED = [name for name, entry in DEFINITIONS.items() if entry.constraints]
UNCONSTRAINED = [name for name in DEFINITIONS if name not in CONSTRAINED and "pps" not in name]
# G is positive at the first, and negative at the second.
ENVIRONMENTS = (7, 33)


def compute_nearest_distances(points, targets):
    return KDTree(targets).query(points)[0]


def compute_domination_margin(front, f):
    """Return the largest margin by which a point of `f` dominates a point of `front`."""
    return (front[:, None] - moocore.filter_dominated(f)).min(axis=2).max()


def compute_pareto_set(name, t, is_odd, s, s2):
    """Return the published Pareto set, for positions in [0, 1] and ten variables."""
    G, i = np.sin(np.pi * t / 2), np.arange(2, 11)
    A, sine, cosine = abs(G), np.sin(np.pi * t), np.cos(np.pi * t)
    H = 1.25 + 0.75 * sine
    x1 = s
    if name in ("F5", "F6", "F7", "F9", "F10"):
        u = np.pi * (t % 1 if name == "F9" else t)
        a, b = {
            "F6": 2 * np.cos(1.5 * u) * np.array([np.sin(u / 2), np.cos(u / 2)]) + 2,
            "F7": (1.7 * (1 - sine) * sine + 3.4, 1.4 * (1 - sine) * cosine + 2.1),
        }.get(name, (2 * np.cos(u) + 2, 2 * np.sin(2 * u) + 2))
        bend = s ** (H + i / 10)
        x1, distance_variables = a + s, b + (bend if name == "F10" and is_odd else 1 - bend)
    elif name == "DF4":
        b = 1 + abs(np.cos(np.pi * t / 2))
        x1 = G + s * min(b, 2 - G)
        distance_variables = G * (x1 / max(A, G + b)) ** 2 / i
    elif name == "DF7":
        x1 = 1 + 3 * s
        distance_variables = 1 / (1 + np.exp(5 * np.cos(np.pi * t / 2) * (x1 - 2.5)))
    elif name == "DF9":
        chain = [s]
        for _ in i:
            chain.append(np.cos(4 * t + s + chain[-1]))
        distance_variables = np.hstack(chain[1:])
    else:
        distance_variables = {
            "FDA2": np.where(i > 2, np.sin(np.pi * (t - 1) / 2) / 2, 0),
            "FDA2:2004": np.where(i > 5, -1, 0),
            "dMOP1": 0,
            "F8": ((s + s2) / 2) ** H + G,
            "DF3": G + s ** (1.5 + G),
            "DF8": G * np.sin(4 * np.pi * s) / (1 + A),
            "DF8:cpp": G * np.sin(4 * np.pi * s ** (100 * G**2)) / (1 + A),
            "DF10": np.sin(4 * np.pi * (s + s2)) / (1 + A),
            "DF10:cpp": np.sin(2 * np.pi * (s + s2)) / (1 + A),
            "DF11": A * s / 2,
            "DF12": np.sin(t * s),
            **dict.fromkeys(["FDA3", "FDA4", "FDA5", "dMOP3", "DF1", "DF2"], A),
        }.get(name, G)
    # Undo the biases, which would undersample sections of the front.
    bias = {"FDA3": 10 ** (2 * G), "FDA5": 1 + 100 * G**4, "FDA2:2004": 1 / 30}.get(name, 1)
    x = np.hstack([x1 ** (1 / bias), np.broadcast_to(distance_variables, (len(s), 9))])
    if DEFINITIONS[name].n_objectives == 3:
        x[:, 1:2] = s2 ** (1 / bias)
    return np.roll(x, int(9 * A), axis=1) if name == "DF2" else x


@pytest.mark.parametrize("k", ENVIRONMENTS)
@pytest.mark.parametrize("name", UNCONSTRAINED)
def test_front_is_the_image_of_the_pareto_set(name, k):
    problem = problems.get(name, r=1 if name == "dMOP3" else None)
    space, front = problem.space, problem.front(k)
    is_curve = space.n_objectives == 2
    positions = (1 - np.cos(np.linspace(0, np.pi, 8001 if is_curve else 161))) / 2
    s, s2 = (
        grid.reshape(-1, 1) for grid in np.meshgrid(positions, [0.0] if is_curve else positions)
    )
    x = compute_pareto_set(name, k / 10, k % 2, s, s2)
    assert (np.abs(space.to_unit(x) - 0.5) <= 0.5 + 1e-12).all()
    f = problem.evaluate(x, k)[0]
    if name == "DF12":
        f = f[np.linalg.norm(f, axis=1) < 1.5]  # The holes lie at radius 2.
    nondominated = moocore.filter_dominated(f.round(14) if is_curve else f.round(10))
    assert compute_nearest_distances(front, f).max() < (
        0.002 if is_curve else 0.08 if "DF13" in name else 0.04
    )
    assert compute_nearest_distances(nondominated, front).mean() < (0.004 if is_curve else 0.04)
    assert compute_domination_margin(front, nondominated[:: 1 + len(nondominated) // 300]) < 1e-4


def find_ray_ends(problem, k, count):
    """Return each position's objectives at the minimum and the maximum distance found.

    They come from `evaluate` alone, by trying the bounds and every suite's optimum of the distance
    variables.
    """
    t = k / problem.n_t
    G, space = np.sin(np.pi * t / 2), problem.space
    s = np.sin(np.linspace(0, np.pi / 2, count))
    optima = [0, 0.5, G, abs(G), 1 - 0.9 * np.sin(0.2 * np.pi * t), 0.5 * np.sin(2 * np.pi * s)]
    position = int(9 * abs(G)) if problem.name in ("DCF2", "DCP9") else 0
    f = []
    for value in [*optima, space.lower[-1], space.upper[-1]]:
        x = np.empty((count, 10))
        x.T[:] = np.clip(value, space.lower[-1], space.upper[-1])
        x[:, position] = s
        f.append(problem.evaluate(x, k)[0])
    f = np.array(f)
    totals, columns = f.sum(axis=2), np.arange(count)
    return f[totals.argmin(axis=0), columns], f[totals.argmax(axis=0), columns]


@pytest.mark.parametrize("k", ENVIRONMENTS)
@pytest.mark.parametrize("name", CONSTRAINED)
def test_constrained_front_matches_a_grid_search(name, k):
    problem = problems.get(name)
    front = problem.front(k)

    def compute_max_constraint(f):
        return np.max(
            DEFINITIONS[name].constraints(f[..., 0], f[..., 1], problem._make_time_step(k)), 0
        )

    # The square root in DCMOP's boundary magnifies rounding at its cusps.
    assert compute_max_constraint(front).max() < (1e-7 if "DCMOP" in name else 2e-12)

    near, far = find_ray_ends(problem, k, 501)
    directions = (far - near) / np.linalg.norm(far - near, axis=1, keepdims=True)
    ray_points = near[:, None] + np.arange(0, 2.1, 0.005)[:, None] * directions[:, None]
    feasible = compute_max_constraint(ray_points) <= 0
    first_feasible = ray_points[np.arange(len(ray_points)), feasible.argmax(axis=1)][
        feasible.any(axis=1)
    ]
    assert compute_domination_margin(front, first_feasible) < 2e-4
    assert moocore.igd_plus(first_feasible, front) < 0.005
    assert compute_nearest_distances(moocore.filter_dominated(first_feasible), front).mean() < 0.008

    # Attainable: each point is on a ray, between its minimum and maximum distance.
    near, far = find_ray_ends(problem, k, 2001)
    length = np.linalg.norm(far - near, axis=1)
    u = (far - near) / length[:, None]
    lateral_distances = np.abs(front @ (u[:, ::-1] * [1, -1]).T - (near * u[:, ::-1]) @ [1, -1])
    nearest_rays = lateral_distances.argmin(axis=1)
    radial_distances = ((front - near[nearest_rays]) * u[nearest_rays]).sum(axis=1)
    assert lateral_distances.min(axis=1).max() < 0.002
    assert ((radial_distances > -0.002) & (radial_distances < length[nearest_rays])).all()


@pytest.mark.parametrize("name", DEFINITIONS)
def test_front_is_uniform_and_not_dominated_by_random_points(name):
    problem = problems.get(name)
    space, k = problem.space, ENVIRONMENTS[0]
    front = problem.front(k)
    assert front.shape == ((500, 2) if space.n_objectives == 2 else (1000, 3))
    assert moocore.is_nondominated(front).all()
    low, high = np.quantile(KDTree(front).query(front, k=2)[0][:, 1], [0.05, 0.95])
    assert high / low < (1.4 if space.n_objectives == 2 else 2)

    # With few variables, random points come close to the front.
    min_variables = max(DEFINITIONS[name].min_variables, space.n_objectives)
    small_problem = problems.get(name, n_variables=min_variables)
    x = small_problem.space.from_unit(np.random.default_rng(2).random((2000, min_variables)))
    f, g, _ = small_problem.evaluate(x, k)
    assert compute_domination_margin(small_problem.front(k, 100), f[(g <= 0).all(axis=1)]) < 2e-4


@pytest.mark.parametrize(
    ("name", "k", "ends"),
    [
        ("DCMOP1", 0, [(0, 3.5), (1, 2.5)]),
        ("DCMOP1", 5, [(0, 2.941), (1.023, 1.842)]),
        ("DCMOP1", 10, [(0, 2.571), (1.069, 1.247)]),
        ("DCMOP2", 0, [(0, 2.912), (1.1, 1.65)]),
        ("DCMOP5", 5, [(0, 2.941), (1.05, 1.85)]),
        ("DCMOP6", 0, [(0, 2.912), (1.093, 1.668)]),
        ("DF7", 200, [(5.25, 4 / 21), (21, 1 / 21)]),
        ("FDA2:2004", 10, [(0, 1), (1, 0)]),
    ],
)
def test_front_has_the_expected_end_points(name, k, ends):
    assert_allclose(problems.get(name).front(k)[[0, -1]], ends, atol=0.003)


def test_isolated_points_are_kept():
    tenths = np.linspace(0, 1, 11)
    assert_allclose(problems.get("DCF7").front(0), np.c_[tenths, 1 - tenths], atol=1e-8)
    assert problems.get("DF9").front(0)[:2] == pytest.approx(np.array([[0, 1], [0.5, 0.5]]))


def test_degenerate_surface_is_sampled_as_a_uniform_curve():
    front = problems.get("DF14").front(0)
    assert len(front) == 1000
    assert_allclose(front[:, 0], 0.5)
    assert KDTree(front).query(front, k=2)[0][:, 1].max() < 0.002


@pytest.mark.parametrize("name", ["DF1", "DF9", "DCMOP2", "DCP1", "FDA4", "DF11", "DF13"])
def test_front_has_the_requested_number_of_distinct_points(name):
    for size in (1, 2, 7, 40, 1500):
        assert len(np.unique(problems.get(name).front(7, size), axis=0)) == size
