"""The ask-and-tell loop of one algorithm on one case, with its budget accounting."""

import attrs
import numpy as np

from asktell_dmo.algorithms import start
from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.kernel.state import State
from asktell_dmo.study.cases import Case
from asktell_dmo.study.indicators import Score
from asktell_dmo.study.recording import EvaluationRecorder
from asktell_dmo.study.scoring import extract_front, score_front
from asktell_dmo.study.timing import CpuTimer, TimedResponse
from asktell_dmo.values.batch import OFFSPRING, ORIGIN, SAMPLE, Batch
from asktell_dmo.values.errors import ContractError
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats

# Free evaluations do not advance the generation clock, so the loop needs this second bound.
_MAX_EVALUATIONS_PER_CHARGE = 1_000


class CaseRunner:
    """Advances one state through the environments of a case.

    Attributes
    ----------
    clock
        The evaluations charged so far.
    context
        The context that the algorithm received for the current environment.
    trace
        Pairs of the clock and the IGD, if the case is traced.
    """

    def __init__(
        self, case: Case, algorithm: Algorithm, seed: int, recorder: EvaluationRecorder | None
    ) -> None:
        self.case, self.problem = case, case.build_problem(seed)
        self._recorder = recorder
        algorithm = case.rules.configure_algorithm(algorithm, self.problem.space)
        self.response = TimedResponse(algorithm.response)
        self.context = self.problem.context(0) if case.rules.announced else None
        self.state: State = start(
            self.problem.space,
            attrs.evolve(algorithm, response=self.response),
            population=case.population,
            seed=seed,
            context=self.context,
        )
        self.clock = 0.0
        self.algorithm_timer, self.scoring_timer = CpuTimer(), CpuTimer()
        self.trace: list[tuple[float, float]] = []

    @property
    def scored_solutions(self) -> Population:
        """The front or the population of the state, as the rules select."""
        return getattr(self.state, self.case.rules.scored)

    def run_environment(self, k: int, true_front: Floats | None) -> None:
        """Start environment `k`, and evaluate candidates until its budget is exhausted."""
        if k:
            self._append_trace(k, true_front, self.case.get_cumulative_budget(k - 1))
        if k and self.case.rules.announced:
            self.context = self.problem.context(k)
            with self.algorithm_timer:
                self.state = self.state.notify_change(context=self.context)
        end, population = self.case.get_cumulative_budget(k), self.case.population
        max_evaluations = self.state.evaluations + _MAX_EVALUATIONS_PER_CHARGE * (end - self.clock)
        while self.clock < end:
            generation = self.clock // population
            self._evaluate_batch(k, int(np.clip(end - self.clock, 1, population)))
            if self.clock // population > generation:
                self._append_trace(k, true_front, self.clock // population * population)
            if self.state.evaluations > max_evaluations:
                raise ContractError(
                    f"environment {k} used more than {_MAX_EVALUATIONS_PER_CHARGE:,} times its "
                    "budget on uncharged evaluations for change detection and responses"
                )

    def _evaluate_batch(self, k: int, batch_size: int) -> None:
        with self.algorithm_timer:
            state, batch = self.state.ask(batch_size)
        f, g, h = self.problem.evaluate(batch.x, k)
        if self._recorder:
            self._recorder.add_evaluations(batch.x, f, g, h)
        if self.case.rules.constraint_cost < 1:
            f = np.where(batch.needs_objectives[:, None], f, np.nan)
        with self.algorithm_timer:
            self.state = state.tell(batch, f, g, h)
        self.clock += self._compute_cost(batch)

    def _compute_cost(self, batch: Batch) -> float:
        if self.case.rules.clock == "generation":
            origins = batch.kinds & ORIGIN
            return int(np.count_nonzero((origins == SAMPLE) | (origins == OFFSPRING)))
        full_count = int(np.count_nonzero(batch.needs_objectives))
        return full_count + self.case.rules.constraint_cost * (len(batch) - full_count)

    def _append_trace(self, k: int, true_front: Floats | None, clock: float) -> None:
        if self.case.traced and true_front is not None:
            with self.scoring_timer:
                solutions = self.refresh_outputs(self.scored_solutions, k)
                front = extract_front(solutions, self.problem.space)
                self.trace.append((clock, self.score_front(front, true_front).igd))

    def has_exact_outputs(self, k: int) -> bool:
        """Return whether the state's outputs are free of noise and belong to environment `k`."""
        is_current = self.case.rules.announced and self.state.environment == k
        return is_current and not self.problem.space.noisy

    def refresh_outputs(self, solutions: Population, k: int) -> Population:
        """Return `solutions` with their exact outputs in environment `k`, without failed ones."""
        if not len(solutions) or self.has_exact_outputs(k):
            return solutions
        outputs = np.hstack(self.problem.exact(solutions.x, k))
        return solutions.with_outputs(outputs)[np.flatnonzero(np.isfinite(outputs).all(axis=1))]

    def score_front(self, f: Floats, true_front: Floats) -> Score:
        return score_front(f, true_front, self.problem.space, normalize=self.case.generated)
