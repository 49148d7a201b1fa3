"""Compare algorithms on problems: validate the request, execute the runs and tabulate them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import attrs
from rich.console import Console
from rich.progress import track

from asktell_dmo.algorithms import resolve_algorithm, start
from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.problems import Problem
from asktell_dmo.study.cache import RunCache
from asktell_dmo.study.cache_keys import compute_cache_key
from asktell_dmo.study.cases import Case
from asktell_dmo.study.jobs import Job, execute_jobs
from asktell_dmo.study.protocols import Protocol, resolve_protocol
from asktell_dmo.study.results import Comparison, RunKey
from asktell_dmo.study.runs import RunFailure, RunResult, rescore_runs
from asktell_dmo.values.errors import ArgumentError
from asktell_dmo.values.validation import check_integer, make_argument_error, require_integer

MAX_RUNS = 1_000_000
_MAX_FIRST_SEED = 2**62

type Problems = Iterable[str | Problem] | str | Problem
type Algorithms = Mapping[str, str | Algorithm] | Iterable[str] | str


def compare(
    problems: Problems = (),
    algorithms: Algorithms = "tracker",
    *,
    protocol: str | Protocol = "default",
    runs: int | None = None,
    first_seed: int = 1,
    trace: bool = False,
    out: str | os.PathLike[str] | None = None,
    executor: Any = None,
    workers: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> Any:
    """Run every algorithm on every problem, and return a table with a row for each run.

    Parameters
    ----------
    problems : str, Problem, or an iterable of them
        Problems, or names of problems or suites. The default is the protocol's suite.
    algorithms : str, iterable of str, or mapping of str to (str or Algorithm)
        Algorithm names, or a dict from labels to algorithms. The first is the baseline of the
        statistical tests.
    protocol : str or Protocol
        The budgets and rules, or a name in `PROTOCOLS`.
    runs : int, optional
        The number of runs of each algorithm on each case. The default is the protocol's.
    first_seed : int
        The seed of the first run. Later runs use consecutive seeds.
    trace : bool
        Whether to record the IGD after every generation too.
    out : path, optional
        The output directory for the report and the stored runs, from which a later call resumes.
        Before a stored run of a `Problem` instance is reused, the problem is evaluated again at
        that run's final solutions. These evaluations are not charged to an algorithm.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Where the runs execute. The default is a pool of worker processes.
    workers : int, optional
        The maximum number of concurrent runs. The default pool has one worker per core.
    progress : bool
        Whether to show a progress bar on standard error.
    **settings
        Overrides of the protocol's `clock`, `population`, `n_t`, `first_generations`,
        `generations`, `changes` and `first_scored`.

    Returns
    -------
    pandas.DataFrame
        The columns are `case`, `problem`, `algorithm`, `seed`, the fields of `indicators.Summary`,
        `feasible_share`, evaluation counts, CPU times, and `error`. A run that crashed has NaN
        metrics and its cause in `error`.

    Raises
    ------
    ArgumentError
        Before any run starts, if a name is unknown, a setting is out of range, an algorithm does
        not support a problem, or either cannot be pickled.
    Error
        If `executor` does not accept a run.
    """
    output_directory = None if out is None else Path(out)
    runner = ExperimentRunner(output_directory, executor, workers, progress)
    configured_protocol = resolve_protocol(protocol).replace_settings(**settings)
    comparison = runner.run_comparison(
        configured_protocol, problems, algorithms, runs=runs, first_seed=first_seed, trace=trace
    )
    if output_directory:
        # Reporting imports SciPy and statsmodels, which are slow to load.
        from asktell_dmo.study.reporting.files import write_report

        write_report(comparison, output_directory)
    return comparison.table


@attrs.frozen
class ExperimentRunner:
    """Executes and stores runs. `compare` describes the fields."""

    output_directory: Path | None = None
    executor: Any = None
    workers: int | None = attrs.field(
        default=None, validator=attrs.validators.optional(require_integer(1))
    )
    progress: bool = True

    def run_comparison(
        self,
        protocol: Protocol,
        problems: Problems,
        algorithms: Algorithms,
        *,
        runs: int | None = None,
        first_seed: int = 1,
        trace: bool = False,
    ) -> Comparison:
        """Resolve the arguments of `compare`, and run every algorithm with the same seeds."""
        cases = protocol.build_cases(*_ensure_list(problems))
        cases = [attrs.evolve(case, traced=bool(trace)) for case in cases]
        resolved_algorithms = _resolve_algorithms(algorithms)
        first_seed = check_integer("first_seed", first_seed, 0, _MAX_FIRST_SEED)
        run_count = check_integer("runs", protocol.runs if runs is None else runs, 1, MAX_RUNS)
        seeds = dict.fromkeys(resolved_algorithms, range(first_seed, first_seed + run_count))
        return self.run_cases(protocol, cases, resolved_algorithms, seeds)

    def run_cases(
        self,
        protocol: Protocol,
        cases: Sequence[Case],
        algorithms: Mapping[str, Algorithm],
        seeds: Mapping[str, range],
    ) -> Comparison:
        """Run each algorithm with its own `seeds`, reusing the valid stored runs."""
        check_integer("total runs", len(cases) * sum(map(len, seeds.values())), 1, MAX_RUNS)
        outcomes = self._collect_outcomes(_create_jobs(cases, algorithms, seeds))
        union_scored_labels = set()
        for case in cases:
            keys = [(case.label, name, seed) for name in algorithms for seed in seeds[name]]
            runs = {key: run for key in keys if isinstance(run := outcomes[key], RunResult)}
            if any(not len(run.scores) for run in runs.values()):
                rescored_runs = rescore_runs(list(runs.values()), case.space)
                outcomes.update(zip(runs, rescored_runs, strict=True))
                union_scored_labels.add(case.label)
        return Comparison(protocol, cases, seeds, outcomes, frozenset(union_scored_labels))

    def _collect_outcomes(self, jobs: Sequence[Job]) -> dict[RunKey, RunResult | RunFailure]:
        cache = None
        if self.output_directory:
            cache = RunCache(self.output_directory / "runs")
            cache.directory.mkdir(parents=True, exist_ok=True)
        console = Console(stderr=True, quiet=not self.progress)
        with closing(execute_jobs(jobs, cache, self.executor, self.workers)) as completed:
            return {
                (job.case.label, job.algorithm_name, job.seed): outcome
                for job, outcome in track(
                    completed, "Running", len(jobs), console=console, disable=not self.progress
                )
            }


def _create_jobs(
    cases: Sequence[Case], algorithms: Mapping[str, Algorithm], seeds: Mapping[str, range]
) -> list[Job]:
    """Return the jobs grouped by case, so that workers reuse their cached true fronts."""
    algorithm_keys = {name: _compute_key(name, value) for name, value in algorithms.items()}
    jobs: list[Job] = []
    for case in cases:
        space, case_key = case.space, _compute_key(case.label, case)
        for name, algorithm in algorithms.items():
            try:  # Report an unsupported combination before any run starts.
                configured_algorithm = case.rules.configure_algorithm(algorithm, space)
                start(space, configured_algorithm, population=case.population)
            except ArgumentError as error:
                raise ArgumentError(f"{name} on {case.label}: {error}") from None
            jobs.extend(
                Job(
                    case=case,
                    algorithm_name=name,
                    algorithm=algorithm,
                    seed=seed,
                    keep_fronts=seed == seeds[name][0],
                    settings_key=case_key + algorithm_keys[name],
                )
                for seed in seeds[name]
            )
    return jobs


def _compute_key(name: str, value: object) -> str:
    try:
        return compute_cache_key(value)
    except Exception as error:
        raise ArgumentError(f"{name} cannot be pickled for a worker process: {error}") from error


def _resolve_algorithms(algorithms: Algorithms) -> dict[str, Algorithm]:
    names = _ensure_list(algorithms)
    if not names or not all(isinstance(name, str) and name for name in names):
        expected = "one or more names, or a dict from names to algorithms"
        raise make_argument_error("algorithms", expected, algorithms)
    if isinstance(algorithms, Mapping):
        return {name: resolve_algorithm(value) for name, value in algorithms.items()}
    return {name: resolve_algorithm(name) for name in names}


def _ensure_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
