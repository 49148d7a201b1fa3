import attrs
import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.problems import Custom, Problem
from asktell_dmo.study.cases import Case, Rules
from asktell_dmo.study.protocols import PROTOCOLS
from asktell_dmo.study.runs import run_case

GUO_WEI_RULES = PROTOCOLS["guo-wei"].rules


def make_case(problem="DCF1", **fields):
    return Case(problem=problem, population=20, first_budget=130, budget=77, last=2, **fields)


@pytest.fixture
def evaluation_counts(monkeypatch):
    """The number of evaluations in each of three environments."""
    counts, evaluate = [0, 0, 0], Problem.evaluate

    def count_and_evaluate(problem, x, k):
        assert len(x) <= 20
        counts[k] += len(x)
        return evaluate(problem, x, k)

    monkeypatch.setattr(Problem, "evaluate", count_and_evaluate)
    return counts


@pytest.mark.parametrize("algorithm", ["tracker", "dmoea-cp"])
def test_every_evaluation_is_charged_to_its_environment(algorithm, evaluation_counts):
    assert run_case(make_case(), algorithm, 1).evaluations == 284
    assert evaluation_counts == [130, 77, 77]


def test_generation_clock_counts_response_evaluations_without_charging_them(evaluation_counts):
    run = run_case(make_case(rules=Rules(clock="generation")), "dnsga2-a", 1)
    assert evaluation_counts == [130, 77 + 20, 77 + 20]
    assert run.evaluations == sum(evaluation_counts)


def test_constraint_only_evaluation_costs_half_under_guo_wei():
    case = attrs.evolve(make_case("DCMOP1", rules=GUO_WEI_RULES), first_budget=400, budget=400)
    run = run_case(case, "dmoea-cp", 1)
    assert run.constraint_only_evaluations > 0
    assert run.evaluations - run.constraint_only_evaluations / 2 in (1200, 1200.5)


def test_only_dynamic_algorithms_respond_to_unannounced_changes():
    assert run_case(make_case("DF1", rules=GUO_WEI_RULES), "dnsga2-a", 1).response_seconds > 0
    assert run_case(make_case("DF1", rules=GUO_WEI_RULES), "nsga2", 1).response_seconds == 0


def test_stale_population_is_scored_on_current_outputs():
    """The stored objectives are at least 1 away from the true front; the current ones are on it."""
    problem = Custom(
        "rising",
        dmo.Space([0], [1]),
        lambda x, k: np.hstack([x, 1 - x]) + k,
        true_front=lambda k: np.linspace([0, 1], [1, 0], 50) + k,
    )
    assert run_case(make_case(problem, rules=GUO_WEI_RULES), "nsga2", 1).igd.max() < 0.05


def test_empty_front_scores_the_cap():
    case = Case(problem="IEEE30", population=2, first_budget=2, budget=2, last=2)
    summary = run_case(case, "nsga2", 1).summary
    assert (summary.capped_migd, summary.infeasible) == (10, 2)


def test_trace_records_igd_increase_without_changing_scores():
    case = attrs.evolve(make_case("DF1", n_t=2), first_budget=600, budget=200, last=1)
    untraced, traced = (
        run_case(attrs.evolve(case, traced=value), "nsga2", 1) for value in (False, True)
    )
    assert np.array_equal(untraced.scores, traced.scores)
    clock, igd = traced.trace.T
    assert clock.tolist() == [*range(20, 601, 20), *range(600, 801, 20)]
    assert igd[30] > 3 * igd[29]
    assert igd[-1] == untraced.igd[0] < igd[30]


def test_maximized_objective_scores_like_its_negation():
    def make_problem(sign):
        return Custom(
            "line",
            dmo.Space([0, 0], [1, 1], maximize=[1] if sign < 0 else []),
            lambda x, k: np.column_stack([x[:, 0], sign * (1 - x[:, 0] + x[:, 1])]),
            true_front=lambda k: np.linspace([0, sign], [1, 0], 50),
        )

    first, second = (run_case(make_case(make_problem(sign)), "nsga2", 1) for sign in (1, -1))
    assert np.array_equal(first.scores, second.scores)
