"""The position of each logged step on the report's horizontal axis."""

from datetime import UTC, datetime
from typing import Literal

import attrs
import numpy as np

from asktell_dmo.storage.log_reader import EvaluationLog
from asktell_dmo.values.records import Floats


@attrs.frozen(eq=False)
class Timeline:
    """Step ``i`` lasts from ``edges[i]`` to ``edges[i + 1]``, in the unit that `axis` names."""

    axis: Literal["step", "time", "datetime"]
    edges: Floats

    @classmethod
    def from_log(cls, log: EvaluationLog) -> Timeline:
        """Use the steps' times if they increase strictly, and otherwise their indices."""
        times = np.array([step.time for step in log.steps], dtype=float)
        indices, durations = np.arange(len(times) + 1.0), np.diff(times)
        if not len(times) or not (durations > 0).all() or np.array_equal(times, indices[:-1]):
            return cls("step", indices)
        last_duration = np.median(durations) if len(durations) else 1.0
        edges = np.append(times, times[-1] + last_duration)
        return cls("datetime" if log.has_datetimes else "time", edges)

    def format_step(self, index: int) -> str:
        """Return the step's index, with its time unless the axis counts steps."""
        if self.axis == "step":
            return str(index)
        time = self.edges[index]
        return f"{index} ({format_utc(time) if self.axis == 'datetime' else f'time {time:.12g}'})"


def format_utc(posix_seconds: float) -> str:
    return f"{datetime.fromtimestamp(posix_seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
