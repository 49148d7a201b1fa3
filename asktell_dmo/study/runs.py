"""Run one algorithm on one case with one seed, and collect the scores of its environments."""

from collections.abc import Sequence

import attrs
import numpy as np

from asktell_dmo.algorithms import resolve_algorithm
from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.parallel.thread_limits import limit_to_one_thread
from asktell_dmo.study.cases import Case
from asktell_dmo.study.indicators import Score, Summary, summarize
from asktell_dmo.study.recording import EvaluationRecorder
from asktell_dmo.study.runner import CaseRunner
from asktell_dmo.study.scoring import extract_front, find_true_front, score_against_union_front
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space

_INDICATOR_NAMES = tuple(attrs.fields_dict(Score))


@attrs.frozen(eq=False, kw_only=True)
class RunResult:
    """The measurements of a completed run.

    Attributes
    ----------
    scores : (n_scored_environments, n_indicators)
        The fields of `Score`. Without a true front it is empty until `rescore_runs` fills it.
    feasible_fractions : (n_scored_environments,)
        The feasible fraction of `state.population`.
    trace : (n_points, 2)
        The clock and the IGD, if the case is traced.
    fronts, reference_fronts
        Objectives with the user's signs for each scored environment, or empty if not retained.
    seconds, response_seconds, scoring_seconds
        The CPU time of the algorithm (including its response), of the response, and of scoring.
    """

    scores: Floats
    feasible_fractions: Floats
    trace: Floats
    fronts: list[Floats]
    reference_fronts: list[Floats]
    evaluations: int
    constraint_only_evaluations: int
    seconds: float
    response_seconds: float
    scoring_seconds: float

    @property
    def igd(self) -> Floats:
        return self.scores[:, _INDICATOR_NAMES.index("igd")]

    @property
    def summary(self) -> Summary:
        rows = (dict(zip(_INDICATOR_NAMES, row, strict=True)) for row in self.scores.tolist())
        return summarize(Score(**row) for row in rows)


@attrs.frozen
class RunFailure:
    """A run that produced no result: a one-line `reason`, and the `traceback` if there is one."""

    reason: str
    traceback: str = ""


def run_case(
    case: Case,
    algorithm: str | Algorithm,
    seed: int,
    keep_fronts: bool = False,
    recorder: EvaluationRecorder | None = None,
) -> RunResult:
    """Run `algorithm` on `case`. Evaluations for scoring are neither charged nor told to it."""
    runner = CaseRunner(case, resolve_algorithm(algorithm), seed, recorder)
    space = runner.problem.space
    fronts, true_fronts, scores, feasible_fractions = [], [], [], []
    with limit_to_one_thread():
        for k in range(case.last + 1):
            is_scored = k >= case.first_scored
            with runner.scoring_timer:
                needs_front = is_scored or case.traced
                true_front = find_true_front(runner.problem, k) if needs_front else None
            runner.run_environment(k, true_front)
            with runner.algorithm_timer:  # The state computes its front when it is read.
                solutions = runner.scored_solutions
            final_solutions = [solutions] if runner.has_exact_outputs(k) else []
            if is_scored:
                with runner.scoring_timer:
                    solutions = runner.refresh_outputs(solutions, k)
                    population = runner.state.population
                    refreshed = runner.refresh_outputs(population, k)
                    final_solutions = [solutions, refreshed]
                    fronts.append(extract_front(solutions, space))
                    feasible_count = space.feasible(refreshed).sum()
                    feasible_fractions.append(feasible_count / max(len(population), 1))
                    if true_front is not None:
                        true_fronts.append(true_front)
                        scores.append(runner.score_front(fronts[-1], true_front))
            if recorder:
                recorder.finish_environment(final_solutions, runner.context, true_front)
    has_true_fronts = len(true_fronts) == len(fronts)
    return RunResult(
        scores=_stack_scores(scores if has_true_fronts else []),
        feasible_fractions=np.array(feasible_fractions),
        trace=np.array(runner.trace).reshape(-1, 2),
        fronts=fronts if keep_fronts or not has_true_fronts else [],
        reference_fronts=true_fronts if keep_fronts and has_true_fronts else [],
        evaluations=runner.state.evaluations,
        constraint_only_evaluations=runner.state.constraint_only_evaluations,
        seconds=runner.algorithm_timer.seconds,
        response_seconds=runner.response.timer.seconds,
        scoring_seconds=runner.scoring_timer.seconds,
    )


def rescore_runs(runs: Sequence[RunResult], space: Space) -> list[RunResult]:
    """Score the `runs` of a case without a true front against the union of their fronts."""
    environments = [
        score_against_union_front(fronts, space)
        for fronts in zip(*(run.fronts for run in runs), strict=True)
    ]
    union_fronts = [union_front for union_front, _ in environments]
    scores_by_run = zip(*(scores for _, scores in environments), strict=True)
    return [
        attrs.evolve(run, reference_fronts=union_fronts, scores=_stack_scores(scores))
        for run, scores in zip(runs, scores_by_run, strict=True)
    ]


def _stack_scores(scores: Sequence[Score]) -> Floats:
    return np.array([attrs.astuple(score) for score in scores]).reshape(-1, len(_INDICATOR_NAMES))
