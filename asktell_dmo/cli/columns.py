"""The names under which a state's numbers appear in tables and JSON."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from asktell_dmo.cli.structuring import structure
from asktell_dmo.coupling.outputs import Limit, Outputs
from asktell_dmo.kernel.state import State
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.errors import ArgumentError, make_unknown_name_error
from asktell_dmo.values.population import Point
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space

JsonObject = dict[str, Any]

# No variable, context variable or output may have one of these names.
RESERVED_COLUMNS = ("id", "step", "step_time", "status", "chosen", "failure")
# These are passed to the simulator, so only outputs may have them.
RESERVED_INPUTS = ("time", "environment", "reason", "needs_objectives", "home")


@attrs.frozen
class ColumnSchema:
    """What a study file defines beyond the state.

    Attributes
    ----------
    outputs
        The simulator's outputs, and their conversion to `f`, `g` and `h`.
    context
        The names of the context variables.
    prices, limits
        The default arguments of `State.choose`.
    """

    space: Space
    outputs: Outputs
    context: Sequence[str] = ()
    prices: dict[str, float] | None = None
    limits: dict[str, float] | None = None

    def __attrs_post_init__(self) -> None:
        check_column_names([*self.space.variables, *self.context], self.outputs.names)

    def to_dict(self) -> JsonObject:
        """Return the JSON form that the journal stores. Its keys are part of that file format."""
        limits = [
            {"output": limit.output, "relation": limit.relation, "value": limit.value}
            for limit in self.outputs.limits
        ]
        return {
            "outputs": {"objectives": list(self.outputs.objectives), "limits": limits},
            "context": list(self.context),
            "prices": self.prices,
            "limits": self.limits,
            "constraints": list(self.space.constraints),
        }

    @classmethod
    def from_dict(cls, stored: JsonObject | None, state: State) -> ColumnSchema:
        """Rebuild a schema from its JSON form, or from the space if that is absent or stale."""
        space = state.space
        if (
            stored is None
            or tuple(stored["outputs"]["objectives"]) != space.objectives
            or tuple(stored["constraints"]) != space.constraints
        ):
            return cls(space, Outputs.from_space(space))
        limits = [
            Limit(f["output"], f["relation"], f["value"]) for f in stored["outputs"]["limits"]
        ]
        outputs = Outputs(space.objectives, limits)
        return cls(space, outputs, stored["context"], stored["prices"], stored["limits"])

    @property
    def result_columns(self) -> list[str]:
        """The columns of an evaluated solution."""
        return ["id", *self.space.variables, *self.outputs.names]

    @property
    def error_key(self) -> str:
        """The column for the cause of a failure: "error", unless the study uses that name."""
        return "failure" if "error" in (*self.result_columns, *self.context) else "error"

    def get_context_names(self, context: Floats) -> Sequence[str]:
        """Return the study's context names, or numbered ones for a state saved from Python."""
        for names in (self.space.context, self.context):
            if names and len(names) == len(context):
                return names
        return [f"context{index}" for index in range(len(context))]

    def find_label(self, name: str, value: Any) -> int | None:
        """Return the index of a category's label, given as JSON or as the text of a cell."""
        labels = self.space.columns.labels[name]
        # A table escapes a label that looks like a formula with a leading apostrophe.
        spellings = (value, str(value), str(value).removeprefix("'"))
        for spelling in spellings:
            for index, label in enumerate(labels):
                if spelling in (label, str(label)):
                    return index
        return None

    def parse_variable(self, name: str, value: Any, path: str) -> float:
        """Return a variable's entry of `x`, from a number or a label."""
        if name not in self.space.columns.labels:
            return structure(value, float, path)
        if (index := self.find_label(name, value)) is None:
            raise make_unknown_name_error(path, value, map(str, self.space.columns.labels[name]))
        return index

    def format_candidates(self, batch: Batch) -> list[JsonObject]:
        """Return an object for each candidate, with its variables by name."""
        columns = (batch.ids.tolist(), batch.x, batch.reasons.tolist(), batch.needs_objectives)
        return [
            {
                "id": trial_id,
                **self.space.columns.format_point(x),
                "reason": reason,
                "needs_objectives": bool(needs_objectives),
            }
            for trial_id, x, reason, needs_objectives in zip(*columns, strict=True)
        ]

    def format_results(self, ids: Iterable[int], x: Floats, values: Floats) -> list[JsonObject]:
        """Return an object for each result. A row of `values` is `f`, `g` and `h` concatenated."""
        outputs = self.outputs.from_kernel(values).tolist()
        return [
            {
                "id": int(trial_id),
                **self.space.columns.format_point(x_row),
                **dict(zip(self.outputs.names, output_row, strict=True)),
            }
            for trial_id, x_row, output_row in zip(ids, x, outputs, strict=True)
        ]

    def format_point(self, point: Point) -> JsonObject:
        """Return the object for one solution."""
        values = np.concatenate([point.f, point.g, point.h])
        return self.format_results([point.id], point.x[None], values[None])[0]


def check_column_names(input_names: Sequence[str], output_names: Sequence[str]) -> None:
    """Raise `ArgumentError` for a name that is reserved, repeated or unprintable."""
    _check_names(input_names, RESERVED_INPUTS)
    _check_names([*input_names, *output_names], RESERVED_COLUMNS)


def _check_names(names: Iterable[str], reserved_names: Iterable[str]) -> None:
    used_names = set(reserved_names)
    for name in names:
        if name in used_names:
            raise ArgumentError(f"the name {name!r} is taken; use another")
        if not name.isprintable() or name != name.strip():
            raise ArgumentError(f"the name {name!r} has unprintable characters or outer spaces")
        used_names.add(name)
