"""Reconcile an edited study with the run that its output directory holds.

The journal's metadata records the progress. Its keys belong to the file format:

``step``, ``digest``, ``began``
    The step that was started last, the digest of the schedule up to it, and the evaluation count
    at its start.
``done``, ``applied``
    The number of finished steps, and the last point chosen.
``simulator``, ``choice``
    The simulator's digest, and the prices and limits, that the latest step used.
"""

from pathlib import Path

from asktell_dmo.cli.columns import ColumnSchema, JsonObject
from asktell_dmo.cli.config.schedule import ScheduleEntry
from asktell_dmo.cli.session import Session
from asktell_dmo.storage.operations import Change
from asktell_dmo.values.errors import ArgumentError, StorageError


def start_step(session: Session, step: int, entry: ScheduleEntry) -> None:
    metadata = {"step": step, "digest": entry.digest, "began": session.state.evaluations}
    session.store.apply_operation(Change(**entry.arguments), metadata)


def check_schedule(session: Session, schedule: list[ScheduleEntry], directory: Path) -> None:
    """Raise unless the steps that were started are still the first ones of `schedule`."""
    step = session.metadata.get("step", 0)
    if not step and session.state.evaluations:
        raise StorageError(f"{directory} has results, but no journal that names their step")
    if step and (step > len(schedule) or schedule[step - 1].digest != session.metadata["digest"]):
        raise ArgumentError(
            f"the changes up to step {step} are not those that were run; "
            f"undo the edit, or choose another --out than {directory}"
        )


def _describe_choice(schema: ColumnSchema) -> JsonObject:
    return {"prices": schema.prices or None, "limits": schema.limits or None}


def apply_choice_edit(session: Session, step_count: int, directory: Path) -> None:
    """Apply edited prices or limits to the remaining steps. Raise if none remains."""
    if "choice" not in session.metadata:
        session.update_metadata({"choice": _describe_choice(session.stored_layout)})
    choice, finished_count = _describe_choice(session.schema), session.metadata.get("done", 0)
    if choice == session.metadata["choice"]:
        return
    if finished_count == step_count:
        raise ArgumentError(
            f"the prices or limits in [choice] were edited, but every step in {directory} is "
            "finished; undo the edit, or choose another --out to run the steps again"
        )
    if finished_count:
        print(
            f"The prices or limits in [choice] were edited, and apply from step "
            f"{finished_count + 1}. Earlier steps keep their choices; choose another --out to run "
            "them again."
        )
    session.update_metadata({"choice": choice})


def apply_simulator_edit(session: Session, digest: str, schedule: list[ScheduleEntry]) -> None:
    """Restart an unfinished step after an edit, so that no step mixes two simulators."""
    metadata = session.metadata
    if metadata.get("simulator") == digest:
        return
    if "simulator" in metadata:
        step, finished_count = metadata.get("step", 0), metadata.get("done", 0)
        if finished_count:
            print(
                f"The simulator was edited. Steps up to {finished_count} keep their results; "
                "choose another --out to run them again."
            )
        if step > finished_count and session.state.least_violating:
            print(f"Step {step} begins again, with the edited simulator.")
            start_step(session, step, schedule[step - 1])
    session.update_metadata({"simulator": digest})  # Last, so that a kill cannot hide the edit.
