"""Convert the return value of a Python simulator to a matrix with the columns f, g and h."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from asktell_dmo.values.batch import Batch
from asktell_dmo.values.errors import ArgumentError, SimulatorError, format_list
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import check_floats, check_output, make_argument_error

# A larger further output is not logged. Longer text is truncated.
MAX_EXTRA_OUTPUT_SIZE = 1_000
_RESULT_NAME = "the simulator's result"


def parse_candidate_outputs(returned: Any, batch: Batch, space: Space) -> Floats:
    """Parse the result for one candidate: a mapping, ``(f, g, h)``, or one flat sequence."""
    if isinstance(returned, Mapping):
        return _parse_mapping(returned, batch, space)
    if isinstance(returned, tuple | list) and any(
        item is None or isinstance(item, np.ndarray | list | tuple) for item in returned
    ):
        return _parse_tuple(returned, batch, space)
    values = check_floats(_RESULT_NAME, returned).reshape(1, -1)
    names = space.objectives + space.constraints
    if values.shape[1] != len(names):
        raise ArgumentError(
            f"{_RESULT_NAME}: expected a number for each of {format_list(names)}, "
            f"got {values[0].tolist()[:8]}"
        )
    return values


def parse_batch_outputs(returned: Any, batch: Batch, space: Space) -> Floats:
    """Parse the result for a batch: a mapping of columns, ``(f, g, h)``, or the matrix f."""
    if isinstance(returned, Mapping):
        return _parse_mapping(returned, batch, space)
    return _parse_tuple(returned if isinstance(returned, tuple) else (returned,), batch, space)


def extract_extra_outputs(
    returned: Any, batch: Batch, space: Space, is_batch: bool
) -> list[dict[str, Any]] | None:
    """Return each candidate's values under other names than those of `space`, as JSON values."""
    if not isinstance(returned, Mapping):
        return None
    known_names = {*space.objectives, *space.constraints}
    if not (names := [name for name in returned if name not in known_names]):
        return None
    extra_outputs: list[dict[str, Any]] = [{} for _ in range(len(batch))]
    for name in names:
        try:
            value = returned[name]
            values = np.asarray(value[:MAX_EXTRA_OUTPUT_SIZE] if isinstance(value, str) else value)
        except Exception:  # An unused output of any type must not fail the evaluation.
            continue
        is_column = is_batch and values.shape[:1] == (len(batch),)
        size = values.size // len(batch) if is_column else values.size
        if values.dtype.kind in "biufU" and size <= MAX_EXTRA_OUTPUT_SIZE:
            values = values.astype(float) if values.dtype.kind == "f" else values
            column = values.tolist() if is_column else [values.tolist()] * len(batch)
            for outputs, entry in zip(extra_outputs, column, strict=True):
                outputs[str(name)] = entry
    return extra_outputs


def _parse_mapping(outputs: Mapping[str, Any], batch: Batch, space: Space) -> Floats:
    names = space.objectives + space.constraints
    required_names = names if batch.needs_objectives.any() else space.constraints
    if missing_names := [name for name in required_names if name not in outputs]:
        raise SimulatorError(
            f"the result lacks {format_list(missing_names)}; it has {format_list(outputs)}"
        )
    columns = [check_output(name, outputs.get(name), (name,), len(batch), False) for name in names]
    return np.concatenate(columns, axis=1)


def _parse_tuple(outputs: Sequence[Any], batch: Batch, space: Space) -> Floats:
    if len(outputs) > 3:
        raise make_argument_error(_RESULT_NAME, "f, (f, g) or (f, g, h)", outputs)
    f, g, h = (*outputs, None, None)[:3]
    blocks = [
        check_output("f", f, space.objectives, len(batch), False),
        check_output("g", g, space.inequalities, len(batch), True),
        check_output("h", h, space.equalities, len(batch), True),
    ]
    return np.concatenate(blocks, axis=1)
