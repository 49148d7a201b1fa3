"""Select and encode the data that the page's scripts plot, within a size budget."""

import base64
import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import DTypeLike, NDArray

from asktell_dmo.storage.log_reader import EvaluationLog, LoggedStep
from asktell_dmo.study.reporting.operation.margins import Margin, stack_step_values
from asktell_dmo.study.reporting.operation.timeline import Timeline
from asktell_dmo.values.records import Floats

# At 16/3 bytes per value, the series take at most 7.5 MB, up to 58,000 steps.
_MAX_SERIES_VALUES = 1_400_000
_MIN_SERIES, _MAX_SERIES = 24, 120
_MAX_MARGIN_SERIES = 8
_RECENT_DETAILS, _SAMPLED_DETAILS = 100, 300
_MAX_FRONT_VALUES = 120
_MAX_PROGRESS_POINTS = 40
_MAX_FLOAT32 = float(np.finfo(np.float32).max)

type JsonObject = dict[str, Any]


@attrs.frozen(eq=False)
class _Group:
    """A section of the page. `columns` maps each plot's name to its values, one for each step."""

    id: str
    title: str
    note: str
    columns: dict[str, Floats]
    includes_zero: bool = False
    max_series: int = _MAX_SERIES
    labels: dict[str, Any] = attrs.field(factory=dict)


def collect_plot_data(
    log: EvaluationLog, timeline: Timeline, margins: Sequence[Margin]
) -> JsonObject:
    """Return the JSON object that operation_plots.js reads."""
    step_count = len(log.steps)
    groups = _create_groups(log, margins) if step_count else []
    series_limit = min(max(_MAX_SERIES_VALUES // max(step_count, 1), _MIN_SERIES), _MAX_SERIES)
    counts = _allocate_series([min(len(g.columns), g.max_series) for g in groups], series_limit)
    is_infeasible = np.array([step.chosen_id is None for step in log.steps])
    return {
        "stepCount": step_count,
        "axis": timeline.axis,
        "edges": _encode_array(timeline.edges, "<f8"),
        "isInfeasible": _encode_array(is_infeasible, np.uint8),
        "objectives": log.objectives,
        "groups": list(map(_encode_group, groups, counts, strict=True)),
        "details": [_encode_detail(i, log.steps[i]) for i in _select_detail_indices(step_count)],
    }


def _create_groups(log: EvaluationLog, margins: Sequence[Margin]) -> list[_Group]:
    def get_columns(attribute: str, names: Sequence[str]) -> dict[str, Floats]:
        return dict(zip(names, stack_step_values(log, attribute, len(names)).T, strict=True))

    maximized = [name for name, sign in zip(log.objectives, log.signs, strict=True) if sign < 0]
    objectives_note = "At the chosen solution."
    if maximized:
        objectives_note += f" Maximised: {', '.join(maximized)}."
    effort = (
        get_columns("seconds", ["Seconds"])
        | get_columns("library_seconds", ["Seconds in the library"])
        | get_columns("evaluations", ["Evaluations"])
        | get_columns("failure_count", ["Failed evaluations"])
    )
    groups = [
        _Group("context", "Context", "", get_columns("context", log.context)),
        _Group(
            "variables",
            "Set-points",
            "The chosen solution's variables.",
            get_columns("x", log.variables),
            labels=dict(log.labels),
        ),
        _Group("objectives", "Objectives", objectives_note, get_columns("f", log.objectives)),
        _Group(
            "margins",
            "Constraint margins",
            "The value of \N{MINUS SIGN}g at the chosen solution; 0 is the limit. "
            "The tightest inequalities come first.",
            {margin.name: margin.values for margin in margins},
            includes_zero=True,
            max_series=_MAX_MARGIN_SERIES,
        ),
        _Group(
            "residuals",
            "Equality residuals",
            "The value of h at the chosen solution.",
            get_columns("h", log.equalities),
            includes_zero=True,
            max_series=_MAX_MARGIN_SERIES,
        ),
        _Group(
            "effort",
            "Time and evaluations",
            "For each step.",
            {name: values for name, values in effort.items() if np.isfinite(values).any()},
            includes_zero=True,
        ),
    ]
    return [group for group in groups if group.columns]


def _allocate_series(requested_counts: list[int], total: int) -> list[int]:
    """Lower the largest counts until they sum to at most `total` (max-min fairness)."""
    counts = list(requested_counts)
    while sum(counts) > total:
        counts[counts.index(max(counts))] -= 1
    return counts


def _encode_group(group: _Group, series_count: int) -> JsonObject:
    note = group.note
    if series_count < len(group.columns):
        note += f" The first {series_count} of {len(group.columns):,} are plotted."
    series = [
        _encode_values(values)
        | {"name": name, "labels": group.labels.get(name), "includesZero": group.includes_zero}
        for name, values in list(group.columns.items())[:series_count]
    ]
    return {"id": group.id, "title": group.title, "note": note, "series": series}


def _encode_values(values: Floats) -> JsonObject:
    """Encode `values` as float32, relative to the point of their range that is nearest to 0.

    The offset preserves small variations of a large value, and never adds rounding error.
    """
    finite = values[np.isfinite(values)]
    offset = float(np.clip(0, finite.min(), finite.max())) if len(finite) else 0.0
    return {
        "offset": offset,
        "values": _encode_array(np.clip(values - offset, -_MAX_FLOAT32, _MAX_FLOAT32), "<f4"),
        "isInteger": bool((finite == finite.round()).all()),
    }


def _encode_array(values: NDArray[Any], dtype: DTypeLike) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()


def _select_detail_indices(step_count: int) -> list[int]:
    """Return the latest steps, after an even sample of the earlier ones."""
    first_recent = max(step_count - _RECENT_DETAILS, 0)
    return [*_sample_indices(first_recent, _SAMPLED_DETAILS), *range(first_recent, step_count)]


def _sample_indices(length: int, max_count: int) -> list[int]:
    """Return at most `max_count` evenly spaced indices, with the first and the last."""
    return np.linspace(0, length - 1, min(length, max_count)).round().astype(int).tolist()


def _encode_detail(index: int, step: LoggedStep) -> JsonObject:
    front = step.front_f[step.front_f[:, 0].argsort()]
    max_front_size = math.ceil(_MAX_FRONT_VALUES / front.shape[1])
    progress = step.progress[np.isfinite(step.progress).all(axis=1)]
    return {
        "index": index,
        "front": _round_points(front[_sample_indices(len(front), max_front_size)]),
        "choice": [] if step.chosen_id is None else _round_points(step.f[None]),
        "progress": _round_points(progress[_sample_indices(len(progress), _MAX_PROGRESS_POINTS)]),
        "metric": step.progress_metric,
        "isStagnant": bool(step.is_stagnant),
        "stoppedBy": step.stopped_by,
    }


def _round_points(points: Floats) -> list[list[float | None]]:
    """Round to nine significant digits. JSON has no NaN, so a missing value becomes None."""
    return [
        [float(f"{value:.9g}") if math.isfinite(value) else None for value in point]
        for point in points.tolist()
    ]
