"""The operation report's tables: totals, incidents and statistics."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np

from asktell_dmo.storage.log_reader import EvaluationLog
from asktell_dmo.study.reporting.operation.margins import Margin, stack_step_values
from asktell_dmo.study.reporting.operation.timeline import Timeline, format_utc
from asktell_dmo.study.reporting.tables import Table, format_number, make_text_row

_MAX_ROWS = 50
_MAX_MESSAGE_LENGTH = 600
_NUMBER = re.compile(r"[-+]?\d[\d.]*(?:[eE][-+]?\d+)?")


def make_summary_table(log: EvaluationLog, timeline: Timeline) -> Table:
    steps, failures = log.steps, log.evaluations.failure
    counts = {
        "Steps": len(steps),
        "Infeasible steps": sum(step.chosen_id is None for step in steps),
        "Steps with an outage": sum(step.outage is not None for step in steps),
        "Evaluations": len(failures),
        "Failed evaluations": len(failures) - failures.count(None),
    }
    note = ""
    if steps:
        note = (
            f"Steps {timeline.format_step(0)} to {timeline.format_step(len(steps) - 1)}. "
            f"The last one was recorded at {format_utc(steps[-1].recorded_at)}."
        )
    return _make_table("Summary", list(counts), [[f"{n:,}" for n in counts.values()]], note)


def make_incident_tables(log: EvaluationLog, timeline: Timeline) -> list[Table]:
    """Return the tables of infeasible steps, outages and failures that are not empty."""
    reasons = [step.reason or "" if step.chosen_id is None else None for step in log.steps]
    tables = [
        _make_interval_table("Infeasible steps", reasons, timeline),
        _make_interval_table("Outages", [step.outage for step in log.steps], timeline),
        _make_failure_table(log),
    ]
    return [table for table in tables if table.rows]


def make_statistics_tables(log: EvaluationLog, margins: Sequence[Margin]) -> list[Table]:
    """Return the tables of time, margins and counts that are not empty."""
    stop_reasons = Counter(step.stopped_by for step in log.steps if step.stopped_by)
    stagnant_count = sum(step.is_stagnant for step in log.steps)
    stagnation_note = f"The search had stagnated in {stagnant_count:,} of {len(log.steps):,} steps."
    tables = [
        _make_time_table(log),
        _make_count_table("Why steps stopped", "Steps", stop_reasons, stagnation_note),
        _make_count_table("Why points were asked", "Evaluations", Counter(log.evaluations.reason)),
        _make_margin_table(margins),
    ]
    return [table for table in tables if table.rows]


def _make_table(
    title: str, header: Sequence[str], rows: Sequence[Iterable[object]], note: str = ""
) -> Table:
    if len(rows) > _MAX_ROWS:
        note += f" The first {_MAX_ROWS} of {len(rows):,} rows are shown."
    return Table(title, header, [make_text_row(row) for row in rows[:_MAX_ROWS]], note=note)


def _mask_numbers(message: str | None) -> str | None:
    """Return a key under which messages that differ only in their numbers are equal."""
    return message and _NUMBER.sub("#", _truncate_message(message))


def _truncate_message(message: str) -> str:
    """Keep both ends, since a traceback or a program's output has the cause last."""
    if len(message) <= _MAX_MESSAGE_LENGTH:
        return message
    return f"{message[: _MAX_MESSAGE_LENGTH // 2]} … {message[-_MAX_MESSAGE_LENGTH // 2 :]}"


def _make_interval_table(title: str, messages: Sequence[str | None], timeline: Timeline) -> Table:
    """Return a row for each sequence of consecutive steps with a similar message, latest first."""
    rows = []
    for key, group in groupby(enumerate(messages), lambda entry: _mask_numbers(entry[1])):
        if key is not None:
            entries = list(group)
            message = _truncate_message(entries[0][1] or "")
            rows.append([timeline.format_step(entries[0][0]), f"{len(entries):,}", message])
    return _make_table(title, ["From step", "Steps", "Reason"], rows[::-1], "Latest first.")


def _make_failure_table(log: EvaluationLog) -> Table:
    groups: dict[str | None, list[tuple[int, str]]] = {}
    for candidate_id, message in zip(log.evaluations.ids, log.evaluations.failure, strict=True):
        if message is not None:
            groups.setdefault(_mask_numbers(message), []).append((candidate_id, message))
    rows = [
        [f"{len(group):,}", group[0][0], group[-1][0], _truncate_message(group[-1][1])]
        for group in sorted(groups.values(), key=len, reverse=True)
    ]
    note = "Most frequent first. Messages that differ only in their numbers are counted together."
    header = ["Count", "First id", "Last id", "Last message"]
    return _make_table("Failed evaluations", header, rows, note)


def _make_time_table(log: EvaluationLog) -> Table:
    durations = {
        "Step": stack_step_values(log, "seconds"),
        "Step, in the library": stack_step_values(log, "library_seconds"),
        "Evaluation": log.evaluations.seconds,
    }
    rows = [
        [name, *map(format_number, [known.sum(), *np.percentile(known, [50, 99, 100])])]
        for name, seconds in durations.items()
        if len(known := seconds[np.isfinite(seconds)])
    ]
    header = ["Seconds", "Total", "Median", "99th percentile", "Maximum"]
    return _make_table("Time spent", header, rows)


def _make_count_table(title: str, unit: str, counts: Counter[str], note: str = "") -> Table:
    rows = [[reason, f"{count:,}"] for reason, count in counts.most_common()]
    return _make_table(title, ["Reason", unit], rows, note)


def _make_margin_table(margins: Sequence[Margin]) -> Table:
    rows = []
    for margin in margins:
        known = margin.values[np.isfinite(margin.values)]
        quantiles = np.percentile(known, [0, 50]) if len(known) else [np.nan, np.nan]
        rows.append(
            [margin.name, f"{margin.violated_fraction:.1%}", *map(format_number, quantiles)]
        )
    header = ["Inequality", "Evaluations that violated it", "Minimum margin", "Median margin"]
    return _make_table("Constraints", header, rows, "Margins are those of the chosen solutions.")
