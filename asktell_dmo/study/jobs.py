"""Execute runs in parallel, reusing stored ones and storing each new one as it completes."""

import contextlib
import logging
import traceback
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from queue import SimpleQueue
from typing import Any

import attrs

from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.parallel.backends import resolve_executor
from asktell_dmo.parallel.thread_limits import limit_to_one_thread
from asktell_dmo.study.cache import CacheEntry, RunCache
from asktell_dmo.study.cases import Case
from asktell_dmo.study.recording import EnvironmentRecord, EvaluationRecorder
from asktell_dmo.study.runs import RunFailure, RunResult, run_case
from asktell_dmo.study.verification import verify_records
from asktell_dmo.values.errors import Error

_MAX_SUBMITTED_JOBS = 1_000
_logger = logging.getLogger(__name__)

# None means that the stored run passed verification.
type _WorkerOutput = CacheEntry | RunFailure | None


@attrs.frozen(eq=False, kw_only=True)
class Job:
    """One run to execute. `settings_key` is the cache key of its case and algorithm."""

    case: Case
    algorithm_name: str
    algorithm: Algorithm
    seed: int
    keep_fronts: bool
    settings_key: str

    @property
    def cache_key(self) -> str:
        return f"{self.settings_key} {self.seed} {self.keep_fronts}"

    def __str__(self) -> str:
        return f"{self.algorithm_name} on {self.case.label}, seed {self.seed}"


def execute_jobs(
    jobs: Sequence[Job], cache: RunCache | None, executor: Any, workers: int | None
) -> Generator[tuple[Job, RunResult | RunFailure]]:
    """Yield each job with its outcome, in order of completion."""
    backend = resolve_executor("processes" if executor is None else executor, workers)
    # An owned executor starts every submitted job at once, whereas a caller's has its own queue.
    capacity = backend.get_worker_count() if backend.is_owned else workers or _MAX_SUBMITTED_JOBS
    queued = deque(jobs)
    running: dict[Future[_WorkerOutput], tuple[Job, RunResult | None]] = {}
    # concurrent.futures.wait never returns the futures that an executor's shutdown cancels.
    completed = SimpleQueue[Future[_WorkerOutput]]()
    try:
        while queued or running:
            if queued and len(running) < capacity and completed.empty():
                job = queued.popleft()
                entry = cache.read_entry(job.cache_key) if cache else None
                if entry and not entry.records:
                    yield job, entry.result
                    continue
                records = entry.records if entry else ()
                future = _submit_job(backend.executor, job, records, is_cached=cache is not None)
                running[future] = job, entry.result if entry else None
                future.add_done_callback(completed.put)
            else:
                future = completed.get()
                job, stored_result = running.pop(future)
                yield job, _collect_outcome(job, _get_output(future), stored_result, cache)
    finally:
        if not backend.is_owned:
            for future in running:
                future.cancel()
        backend.close()


def _submit_job(
    executor: Executor, job: Job, records: Sequence[EnvironmentRecord], is_cached: bool
) -> Future[_WorkerOutput]:
    try:
        return executor.submit(_execute_job, job, records, is_cached)
    except Exception as error:
        raise Error(f"executor.submit() failed for {job}: {error}") from error


def _execute_job(job: Job, records: Sequence[EnvironmentRecord], is_cached: bool) -> _WorkerOutput:
    """Verify the stored `records`, or else run the job. Both call user code, so on a worker."""
    problem, recorder = job.case.problem, None
    try:
        if is_cached and not isinstance(problem, str):
            # A problem that now raises at a recorded point has changed too.
            with contextlib.suppress(Exception, SystemExit), limit_to_one_thread():
                if records and verify_records(problem, records):
                    return None
            recorder = EvaluationRecorder(problem.space, job.seed)
        result = run_case(job.case, job.algorithm, job.seed, job.keep_fronts, recorder)
        return CacheEntry(result, recorder.records if recorder else ())
    except (Exception, SystemExit) as error:
        return _make_failure(error)


def _get_output(future: Future[_WorkerOutput]) -> _WorkerOutput:
    if future.cancelled():
        return RunFailure("the executor cancelled the run")
    try:
        return future.result()
    except BrokenExecutor as error:
        return RunFailure("the worker process crashed", str(error))
    except Exception as error:
        return _make_failure(error)


def _make_failure(error: BaseException) -> RunFailure:
    details = "".join(traceback.format_exception(error))
    return RunFailure(f"{type(error).__name__}: {error}", details)


def _collect_outcome(
    job: Job, output: _WorkerOutput, stored_result: RunResult | None, cache: RunCache | None
) -> RunResult | RunFailure:
    if output is None:
        assert stored_result is not None
        return stored_result
    if isinstance(output, RunFailure):
        return output
    if stored_result:
        _logger.warning("Recomputed %s: the problem's outputs differ from the stored run's", job)
    if cache:
        cache.write_entry(job.cache_key, output)
    return output.result
