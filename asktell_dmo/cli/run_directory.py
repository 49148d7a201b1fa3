"""The files that the `run` command writes.

A line is written before the journal records what it reports. So after a kill, a file may be ahead
of the state but is never behind it, and it is truncated to match.
"""

import csv
import logging
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from asktell_dmo.cli.columns import ColumnSchema, JsonObject
from asktell_dmo.cli.commands.ask_tell import format_front_table
from asktell_dmo.cli.config.schedule import ScheduleEntry
from asktell_dmo.cli.csv_log import CsvLog, is_lock_error
from asktell_dmo.coupling.evaluation import EvaluationResult
from asktell_dmo.io.atomic import retry_sharing_violations, write_atomically
from asktell_dmo.io.csv_writer import encode_csv
from asktell_dmo.kernel.state import State
from asktell_dmo.values.errors import StorageError
from asktell_dmo.values.records import Floats

STATE_FILE_NAME = "state.dmo"

_logger = logging.getLogger(__name__)


def create_output_directory(directory: Path) -> None:
    """Create `directory`. Raise if it holds result files, but no state that they belong to."""
    directory.mkdir(parents=True, exist_ok=True)
    if not (directory / STATE_FILE_NAME).exists():
        for name in ("choices.csv", "evaluations.csv", "fronts", "run.png", "work"):
            if (directory / name).exists():
                raise StorageError(
                    f"{directory} holds {name} but no {STATE_FILE_NAME}; "
                    "move it away, or choose another --out"
                )


class RunDirectory:
    """The output directory of a run that has finished `step_count` steps and reached `state`."""

    def __init__(self, directory: Path, schema: ColumnSchema, step_count: int, state: State):
        self._directory, self._schema = directory, schema
        (directory / "fronts").mkdir(exist_ok=True)
        header = ["step", *schema.result_columns, schema.error_key]
        self._evaluations = CsvLog(directory / "evaluations.csv", header, key_width=2)
        pending_ids = {b"%d" % candidate_id for candidate_id in state.pending.ids}
        self._evaluations.restore(state.evaluations, lambda key: key[-1] not in pending_ids)
        header = ["step", "step_time", *schema.context, *schema.result_columns, "status"]
        self._choices = CsvLog(directory / "choices.csv", header, key_width=1)
        self._choices.restore(step_count, lambda _: True)

    def add_evaluations(self, step: int, result: EvaluationResult) -> None:
        reasons = {failure.id: failure.reason for failure in result.failures}
        rows = self._schema.format_results(result.batch.ids, result.batch.x, result.values)
        self._evaluations.append_rows(
            [
                step,
                *(v if isinstance(v, str) or math.isfinite(v) else None for v in row.values()),
                reasons.get(row["id"]),
            ]
            for row in rows
        )

    def add_step(
        self, step: int, entry: ScheduleEntry, front: list[JsonObject], choice: JsonObject
    ) -> None:
        chosen = choice["chosen"]
        table = format_front_table(self._schema, front, chosen)
        write_atomically(self._get_front_path(step), [encode_csv(table)])
        point = chosen or dict.fromkeys(self._schema.result_columns)
        inputs = [step, entry.label, *entry.arguments["context"]]
        row = [*inputs, *point.values(), choice.get("reason", "ok")]
        self._choices.append_rows([row], is_durable=True)

    def _get_front_path(self, step: int) -> Path:
        return self._directory / "fronts" / f"step-{step:04}.csv"

    def write_plot(self, step_count: int) -> None:
        """Plot the files, so that the figure also covers the steps before a restart."""
        from asktell_dmo.study.plots import plot_run, select_plotted_steps

        schema, path = self._schema, self._directory / "run.png"
        first_column, objective_count = 1 + schema.space.n_variables, schema.space.n_objectives
        try:
            fronts = {}
            for step in select_plotted_steps(step_count):
                content = retry_sharing_violations(self._get_front_path(step).read_bytes)
                fronts[step] = _parse_columns(
                    content.splitlines()[1:], first_column, objective_count
                )
            lines = retry_sharing_violations(self._choices.read_lines)
            chosen = _parse_columns(lines, 2 + len(schema.context) + first_column, objective_count)
            figure = plot_run(schema.space.objectives, fronts, chosen)
            retry_sharing_violations(lambda: figure.savefig(path))
        except OSError as error:
            if not is_lock_error(error):
                raise
            _logger.warning(
                "%s is not updated, since another program locks a file: %s", path, error
            )

    def close(self) -> None:
        self._evaluations.close()
        self._choices.close()


def _parse_columns(lines: Iterable[bytes], first_column: int, column_count: int) -> Floats:
    try:
        rows = csv.reader(line.decode() for line in lines)
        cells = (row[first_column : first_column + column_count] for row in rows)
        return np.array([[float(c or "nan") for c in row] for row in cells]).reshape(
            -1, column_count
        )
    except ValueError:
        raise StorageError("cannot plot the run: choices.csv or a front has been edited") from None
