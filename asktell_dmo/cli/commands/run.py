"""`asktell-dmo run`: run a study through its schedule, and resume wherever it stopped."""

import importlib.util
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import attrs
import typer

from asktell_dmo.cli import resume
from asktell_dmo.cli.config.loader import RunSettings, read_study
from asktell_dmo.cli.config.schedule import ScheduleEntry, read_schedule
from asktell_dmo.cli.protocol.handlers import handle_request
from asktell_dmo.cli.run_columns import check_space_edit, convert_run
from asktell_dmo.cli.run_directory import STATE_FILE_NAME, RunDirectory, create_output_directory
from asktell_dmo.cli.session import EXCLUSIVE_LOCK_TIMEOUT, Session, open_study_session
from asktell_dmo.coupling.driver import record_search, show_progress_bar
from asktell_dmo.coupling.loop import EvaluationLoop
from asktell_dmo.coupling.outage_detector import OutageDetector
from asktell_dmo.coupling.progress import ProgressTracker
from asktell_dmo.coupling.scheduler import Scheduler
from asktell_dmo.coupling.workers import WorkerPool
from asktell_dmo.values.errors import ArgumentError, OutageError
from asktell_dmo.values.space import Space


def run(
    study_file: Annotated[Path, typer.Argument(help="The study file.", show_default=False)],
    out: Annotated[
        Path | None, typer.Option(help="The output directory. By default NAME-results.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Concurrent simulations; overrides the study.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Print the steps and their bounds, and run nothing.")
    ] = False,
) -> None:
    """Run a study's simulator through its table of changes. Run again, it resumes."""
    study = read_study(study_file)
    directory, space = out or study_file.with_name(f"{study_file.stem}-results"), study.schema.space
    try:
        settings, simulator = study.get_run_settings(), study.build_simulator(directory / "work")
        pool = WorkerPool(
            simulator, space, "threads", workers or settings.workers, settings.timeout
        )
        scheduler = Scheduler(pool, settings.retries)
    except ArgumentError as error:
        raise ArgumentError(f"{study_file}: {error}") from None
    schedule = read_schedule(settings, study.schema, study.context)
    if check:
        for step, entry in enumerate(schedule, 1):
            print(_format_schedule_entry(step, entry, space))
        return
    create_output_directory(directory)
    state_path, start_time = directory / STATE_FILE_NAME, schedule[0].arguments["time"]
    with (
        _stop_on_signals(),
        open_study_session(
            study,
            state_path,
            EXCLUSIVE_LOCK_TIMEOUT,
            start_time,
            partial(check_space_edit, schedule),
        ) as session,
    ):
        assert session.store.journal is not None
        session.store.journal.log.retention = settings.log_retention
        convert_run(session, schedule, directory)
        resume.check_schedule(session, schedule, directory)
        resume.apply_choice_edit(session, len(schedule), directory)
        shutil.rmtree(directory / "work" / "running", ignore_errors=True)
        finished_count = session.metadata.get("done", 0)
        files = RunDirectory(directory, session.schema, finished_count, session.state)
        if session.state.evaluations:
            print(f"Resuming after {session.state.evaluations} evaluations.")
        resume.apply_simulator_edit(session, study.compute_simulator_digest(simulator), schedule)
        runner = _StepRunner(session, files, scheduler, OutageDetector(settings.patience), settings)
        with simulator, closing(scheduler):
            for step in range(finished_count + 1, len(schedule) + 1):
                runner.run_step(step, schedule[step - 1])
        files.close()
        if importlib.util.find_spec("matplotlib"):
            files.write_plot(len(schedule))
        else:
            print("No picture: it needs asktell-dmo[plots].", file=sys.stderr)
    print(f"Results are in {directory}")


def _format_schedule_entry(step: int, entry: ScheduleEntry, space: Space) -> str:
    arguments = entry.arguments
    lower, upper = space.intersect_bounds(
        arguments.get("lower", space.lower), arguments.get("upper", space.upper)
    )
    bounds = ", ".join(
        f"{name} = [{minimum}, {maximum}]"
        for name, minimum, maximum in zip(space.variables, lower, upper, strict=True)
    )
    conditions = {key: arguments[key] for key in ("time", "context")}
    return f"step {step} at {entry.label}: {conditions}; bounds: {bounds}"


@contextmanager
def _stop_on_signals() -> Iterator[None]:
    """Treat SIGTERM and SIGHUP like Ctrl-C, and report which signal stopped the run."""

    def raise_interrupt(number: int, _: object) -> None:
        raise KeyboardInterrupt(signal.Signals(number).name)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, stays ignored.
    numbers = [number for number in numbers if signal.getsignal(number) is signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, raise_interrupt)
    try:
        yield
    except KeyboardInterrupt as interrupt:
        cause = str(interrupt) or "Ctrl-C"
        print(f"asktell-dmo: stopped by {cause}; run again to resume", file=sys.stderr)
        raise
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@attrs.frozen
class _StepRunner:
    session: Session
    files: RunDirectory
    scheduler: Scheduler
    detector: OutageDetector
    settings: RunSettings

    def run_step(self, step: int, entry: ScheduleEntry) -> None:
        """Spend the step's remaining budget, and write its front and its choice."""
        session = self.session
        session.set_preference()
        if session.metadata.get("step") != step:
            resume.start_step(session, step, entry)
        start_time = time.monotonic()
        loop = self._spend_budget(step)
        near = session.metadata.get("applied")
        choice = handle_request(session, "choose", {"near": near})
        front, chosen = handle_request(session, "front", {})["rows"], choice["chosen"]
        self.files.add_step(step, entry, front, choice)
        record_search(
            session.store,
            loop,
            start_time,
            near and {name: near[name] for name in session.state.space.variables},
            {"done": step} | ({"applied": chosen} if chosen else {}),
            evaluations=session.state.evaluations - session.metadata["began"],
            stopped_by="stop" if loop.is_stopped else "budget",
        )
        summary = choice.get("reason") or ", ".join(
            f"{name} {chosen[name]:.6g}" for name in session.schema.space.objectives
        )
        suffix = f" ({len(loop.failures)} failed)" if loop.failures else ""
        print(f"step {step}: {summary}{suffix}", flush=True)

    def _spend_budget(self, step: int) -> EvaluationLoop:
        store = self.session.store
        budget = self.settings.evaluations if step > 1 else self.settings.first_evaluations
        remaining = max(budget - (store.state.evaluations - self.session.metadata["began"]), 0)
        store.on_record = partial(self.files.add_evaluations, step)
        with show_progress_bar(sys.stderr.isatty(), remaining, f"Step {step}") as update_bar:
            tracker = ProgressTracker(store.state, self.settings.stop)
            loop = EvaluationLoop(
                store, self.scheduler, remaining, self.detector, update_bar, tracker
            )
            try:
                loop.run_until()
            except OutageError as error:
                raise OutageError(f"step {step}: {error}. Run again to resume") from error
        return loop
