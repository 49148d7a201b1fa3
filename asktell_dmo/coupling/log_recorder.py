"""Describe environments, results and steps for the evaluation log, as journal records."""

import json
import time
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from asktell_dmo.coupling.evaluation import EvaluationResult
from asktell_dmo.coupling.progress import Progress
from asktell_dmo.kernel.state import State
from asktell_dmo.storage.journal import Journal
from asktell_dmo.storage.operations import JsonObject, LogEntry
from asktell_dmo.values.population import Point


class LogRecorder:
    """Adds the entries to a journal that the log needs besides the operations.

    Attributes
    ----------
    context_names, limited_outputs
        What the caller has defined beyond the state. See `EvaluationLog`.
    """

    def __init__(self, journal: Journal) -> None:
        self.context_names: Sequence[str] = ()
        self.limited_outputs: dict[str, tuple[str, float, float]] = {}
        self._journal = journal
        self._environment: int | None = None
        self._layout: LogEntry | None = None

    def record_environment(self, state: State) -> None:
        """Record the current environment once, with the candidates that are already pending."""
        if state.environment == self._environment:
            return
        content = json.dumps(self._describe_layout(state))
        layout = LogEntry("layouts", {"id": zlib.crc32(content.encode()), "content": content})
        conditions = {name: getattr(state, name) for name in ("time", "context", "lower", "upper")}
        environment = LogEntry(
            "environments",
            {"environment": state.environment, "layout": layout.content["id"], **conditions},
        )
        entries = [environment] if layout == self._layout else [layout, environment]
        if self._environment is None:
            batch = state.pending
            entries += [
                LogEntry(
                    "candidates",
                    {"id": key, "environment": batch.environment, "reason": reason, "x": x},
                )
                for key, reason, x in zip(
                    batch.ids.tolist(), batch.reasons.tolist(), batch.x, strict=True
                )
            ]
        log = self._journal.log
        self._journal.append(entries, is_durable=False)
        log.current_entries = [layout, environment]
        if self._environment is None and not log.path.exists():
            log.flush_records(state)
        self._environment, self._layout = state.environment, layout

    def _describe_layout(self, state: State) -> JsonObject:
        space, context_names = state.space, state.space.context or self.context_names
        if len(context_names) != len(state.context):
            context_names = [f"context{index}" for index in range(len(state.context))]
        return {
            "variables": space.variables,
            "objectives": space.objectives,
            "inequalities": space.inequalities,
            "equalities": space.equalities,
            "context": list(context_names),
            "signs": dict(zip(space.objectives, space.signs.tolist(), strict=True)),
            "labels": dict(space.columns.labels),
            "has_datetimes": state.has_datetimes,
            "limited_outputs": self.limited_outputs,
        }


def describe_result(result: EvaluationResult) -> JsonObject:
    """Return the `details` of the journal record of `result`."""
    details: JsonObject = {
        "recorded_at": time.time(),
        "seconds": result.seconds / len(result.values),
    }
    if result.failures:
        reasons = {failure.id: failure.reason for failure in result.failures}
        details["failures"] = [reasons.get(key) for key in result.batch.ids.tolist()]
    if result.extra_outputs:
        details["extra_outputs"] = result.extra_outputs
    return details


def make_step_entry(
    state: State, chosen: Point | None, progress: Progress | None, **fields: Any
) -> LogEntry:
    """Return the entry of the current environment's step. `fields` are further columns."""
    content = {"environment": state.environment, "front_f": state.front.f}
    content |= {"recorded_at": time.time(), "evaluations": 0, "failure_count": 0} | fields
    if progress is not None:
        content |= {"progress_metric": progress.metric, "is_stagnant": progress.is_stagnant}
        content["progress"] = np.column_stack([progress.evaluations, progress.values])
    if chosen is not None:
        outputs = np.concatenate([chosen.f, chosen.g, chosen.h])
        content |= {"chosen_id": chosen.id, "x": chosen.x, "outputs": outputs}
    return LogEntry("steps", content)
