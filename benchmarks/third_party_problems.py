"""Problems that others wrote, with an optional drift that a context describes.

COCO's and pymoo's are called through their packages. The speed reducer and the four-bar truss
follow the equations in Tanabe and Ishibuchi (2020), "An easy-to-use real-world multi-objective
optimization problem suite".
"""

from collections.abc import Callable
from functools import cache, partial

import attrs
import numpy as np

import asktell_dmo as dmo


@attrs.frozen
class ThirdPartyProblem:
    """`evaluate(x, context)` returns f and g. A zero context gives the published problem."""

    space: dmo.Space
    evaluate: Callable


def get_context(environment):
    """Return two context values in [-1, 1]: a slow wave with a random disturbance."""
    noise = np.random.default_rng(environment).uniform(-0.3, 0.3, 2)
    return 0.7 * np.sin(np.array([0.45, 0.7]) * environment + [0, 2]) + noise


def make_coco_problem(suite_name, function, dimension, instance):
    import cocoex

    options = f"dimensions:{dimension} function_indices:{function} instance_indices:{instance}"
    suite = cocoex.Suite(suite_name, "", options)
    problem = suite[0]
    is_integer = np.arange(dimension) < problem.number_of_integer_variables
    lower = np.where(is_integer, problem.lower_bounds, -5)
    upper = np.where(is_integer, problem.upper_bounds, 5)
    drift = np.random.default_rng(function).uniform(-0.7, 0.7, (2, dimension)) * ~is_integer

    def evaluate(x, context, suite=suite):  # The suite owns the problem's memory.
        return np.array([problem(point) for point in x - context @ drift]), np.empty((len(x), 0))

    return ThirdPartyProblem(dmo.Space(lower, upper, integers=np.flatnonzero(is_integer)), evaluate)


def make_pymoo_problem(name):
    from pymoo.problems import get_problem

    problem = get_problem(name)

    def evaluate(x, context):
        # The inputs act with a gain error of up to 15%.
        gains = 1 + 0.15 * np.resize(context, problem.n_var)
        return problem.evaluate(np.maximum(x, 1e-12) * gains, return_values_of=["F", "G"])

    space = dmo.Space(problem.xl, problem.xu, problem.n_obj, problem.n_ieq_constr)
    return ThirdPartyProblem(space, evaluate)


def evaluate_speed_reducer(x, context):
    x1, x2, x3, x4, x5, x6, x7 = x.T
    load, limit = 1 + 0.08 * context
    weight = (
        0.7854 * x1 * x2**2 * (10 * x3**2 / 3 + 14.933 * x3 - 43.0934)
        - 1.508 * x1 * (x6**2 + x7**2)
        + 7.477 * (x6**3 + x7**3)
        + 0.7854 * (x4 * x6**2 + x5 * x7**2)
    )
    first_stress = load * np.sqrt((745 * x4 / (x2 * x3)) ** 2 + 1.69e7) / (0.1 * x6**3)
    second_stress = load * np.sqrt((745 * x5 / (x2 * x3)) ** 2 + 1.575e8) / (0.1 * x7**3)
    g = [
        load / (x1 * x2**2 * x3) - 1 / 27,
        load / (x1 * x2**2 * x3**2) - 1 / 397.5,
        x4**3 / (x2 * x3 * x6**4) - 1 / 1.93,
        x5**3 / (x2 * x3 * x7**4) - 1 / 1.93,
        x2 * x3 - 40,
        x1 / x2 - 12,
        5 - x1 / x2,
        1.9 - x4 + 1.5 * x6,
        1.9 - x5 + 1.1 * x7,
        first_stress - 1300 * limit,
        second_stress - 1100 * limit,
    ]
    return np.column_stack([weight, first_stress]), np.column_stack(g)


def evaluate_four_bar_truss(x, context):
    x1, x2, x3, x4 = (x * (1 + 0.15 * np.resize(context, 4))).T
    root = np.sqrt(2)
    volume = 200 * (2 * x1 + root * x2 + np.sqrt(x3) + x4)
    displacement = 0.01 * (2 / x1 + 2 * root / x2 - 2 * root / x3 + 2 / x4)
    return np.column_stack([volume, displacement]), np.empty((len(x), 0))


def make_speed_reducer():
    lower, upper = [2.6, 0.7, 17, 7.3, 7.3, 2.9, 5], [3.6, 0.8, 28, 8.3, 8.3, 3.9, 5.5]
    return ThirdPartyProblem(dmo.Space(lower, upper, 2, 11, integers=[2]), evaluate_speed_reducer)


def make_four_bar_truss():
    return ThirdPartyProblem(dmo.Space([1, 2**0.5, 2**0.5, 1], 3), evaluate_four_bar_truss)


_FACTORIES = {
    "sphere-ellipsoid": partial(make_coco_problem, "bbob-biobj", 2, 5, 2),
    "sector-rosenbrock": partial(make_coco_problem, "bbob-biobj", 21, 5, 3),
    "ridge-powers": partial(make_coco_problem, "bbob-biobj", 36, 5, 2),
    "rastrigin-schaffer": partial(make_coco_problem, "bbob-biobj", 47, 5, 4),
    "sphere-gallagher": partial(make_coco_problem, "bbob-biobj", 10, 5, 2),
    "mixed-integer": partial(make_coco_problem, "bbob-biobj-mixint", 4, 10, 2),
    "truss2d": partial(make_pymoo_problem, "truss2d"),
    "speed-reducer": make_speed_reducer,
    "four-bar-truss": make_four_bar_truss,
    "tnk": partial(make_pymoo_problem, "tnk"),
    # Not used for tuning.
    "ellipsoid-rosenbrock": partial(make_coco_problem, "bbob-biobj", 13, 10, 5),
    "powers-schwefel": partial(make_coco_problem, "bbob-biobj", 44, 5, 6),
    "bnh": partial(make_pymoo_problem, "bnh"),
}
STATIC_NAMES = list(_FACTORIES)
DRIFTING_NAMES = [
    "sphere-ellipsoid",
    "sector-rosenbrock",
    "ridge-powers",
    "truss2d",
    "speed-reducer",
    "tnk",
]


@cache
def get_third_party_problem(name):
    return _FACTORIES[name]()
