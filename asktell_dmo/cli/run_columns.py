"""Bring the output directory of a run up to date after an edit of the study's space."""

import csv
import io
import shutil
from collections.abc import Sequence
from pathlib import Path

from asktell_dmo.cli.config.schedule import ScheduleEntry, compute_old_digest
from asktell_dmo.cli.resume import start_step
from asktell_dmo.cli.session import SPACE_EDIT_KEY, Session
from asktell_dmo.io.atomic import write_atomically
from asktell_dmo.io.csv_writer import encode_csv, format_csv
from asktell_dmo.values.errors import ArgumentError, StorageError


def check_space_edit(schedule: list[ScheduleEntry], session: Session) -> None:
    """Raise `ArgumentError` if no step remains for the edit, or a step that began was edited."""
    metadata, schema, old_schema = session.metadata, session.schema, session.stored_layout
    step, prefix = metadata.get("step", 0), "the variables, objectives or constraints were edited"
    if metadata.get("done", 0) >= len(schedule):
        raise ArgumentError(
            f"{prefix}, but every step is finished; "
            "undo the edit, add steps, or choose another --out"
        )
    # The digest includes the values of a removed column, which are no longer known.
    is_comparable = set(old_schema.context) <= set(schema.context)
    is_comparable &= set(old_schema.space.variables) <= set(schema.space.variables)
    if step and is_comparable and "lower" in schedule[0].arguments:
        digests = (
            compute_old_digest(schedule[:step], schema, old_schema),
            schedule[step - 1].digest,
        )
        if metadata["digest"] not in digests:
            raise ArgumentError(
                f"{prefix}, and the changes up to step {step} are not those that were run; "
                "undo the edit of those steps, or choose another --out"
            )


def convert_run(session: Session, schedule: list[ScheduleEntry], directory: Path) -> None:
    """Rewrite the tables with the new columns, and restart an unfinished step.

    The originals stay in a subdirectory. After a kill, this can be repeated.
    """
    metadata, schema = session.metadata, session.schema
    if not metadata.get(SPACE_EDIT_KEY):
        return
    step, columns = metadata.get("step", 0), schema.result_columns
    backup_directory = directory / f"before-edit-{metadata[SPACE_EDIT_KEY]}"
    headers = {path: [*columns, "chosen"] for path in directory.glob("fronts/step-*.csv")}
    headers[directory / "evaluations.csv"] = ["step", *columns, schema.error_key]
    headers[directory / "choices.csv"] = ["step", "step_time", *schema.context, *columns, "status"]
    for path in directory.glob("*.csv.pending"):
        raise StorageError(f"{path} is not merged yet; undo the edit, and run once more first")
    for path, header in headers.items():
        if path.exists():
            _convert_table(path, header, backup_directory / path.relative_to(directory))
    if 0 < step <= len(schedule):
        # The digest covers the bounds and the context, which the edit may have changed.
        session.update_metadata({"digest": schedule[step - 1].digest, "applied": None})
        if step > metadata.get("done", 0):
            print(f"Step {step} begins again, in the edited space.")
            start_step(session, step, schedule[step - 1])
    session.update_metadata({SPACE_EDIT_KEY: None})


def _convert_table(path: Path, header: Sequence[str], backup_path: Path) -> None:
    if not backup_path.exists():
        backup_path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, partial_path := backup_path.with_suffix(".partial"))
        partial_path.replace(backup_path)
    text = backup_path.read_bytes().decode("utf-8-sig", errors="replace")
    rows = csv.DictReader(io.StringIO(text[: text.rfind("\n") + 1], newline=""))
    output = io.StringIO()
    # Not `format_csv`, which would escape the cells, negative numbers included, as text.
    (escaped_header,) = csv.reader([format_csv([header])])
    writer = csv.DictWriter(output, escaped_header, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_atomically(path, [encode_csv(output.getvalue())])
