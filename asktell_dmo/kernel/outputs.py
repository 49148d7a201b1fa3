"""Validate the outputs of `tell` and `add_observations`, given as arrays or by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from asktell_dmo.values.errors import ArgumentError
from asktell_dmo.values.records import Floats, Ints
from asktell_dmo.values.space import Space
from asktell_dmo.values.tables import check_known_names, get_table, stack_columns
from asktell_dmo.values.validation import check_output

_UNNAMED_TYPES = (np.ndarray, type(None))


def check_outputs(
    arguments: tuple[Any, Any, Any],
    space: Space,
    count: int,
    *,
    needs_objectives: bool = True,
    is_lenient: bool = False,
) -> list[Floats]:
    """Return f, g and h, each with `count` rows. If f is given by name, it may hold all three."""
    f, g, h = arguments
    if type(f) in _UNNAMED_TYPES and type(g) in _UNNAMED_TYPES and type(h) in _UNNAMED_TYPES:
        return [  # The loop below would slow down ``ask(1)`` and `tell` by a tenth.
            check_output("f", f, space.objectives, count, needs_objectives),
            check_output("g", g, space.inequalities, count, needed=True),
            check_output("h", h, space.equalities, count, needed=True),
        ]
    names_by_group = (space.objectives, space.inequalities, space.equalities)
    all_names = space.columns.outputs
    shared_table, outputs = get_table(f, all_names), []
    for argument, value, names in zip("fgh", arguments, names_by_group, strict=True):
        is_needed = needs_objectives or argument != "f"
        table = shared_table if value is None or argument == "f" else get_table(value, names)
        if isinstance(value, Mapping):
            check_known_names(argument, value, (*all_names, *space.variables, *space.context, "id"))
        if table is not None and not names:
            value = None
        elif table is not None:
            defaults = {} if is_needed else dict.fromkeys(names, np.full(count, np.nan))
            value = stack_columns(argument, {**defaults, **table}, names, is_lenient=is_lenient)
        outputs.append(check_output(argument, value, names, count, is_needed))
    return outputs


def check_row_order(value: Any, ids: Ints, space: Space) -> None:
    """Raise `ArgumentError` if a table has ids, and they differ from `ids` or from their order."""
    table = get_table(value, (*space.columns.outputs, *space.variables))
    if table is None or "id" in (*space.columns.outputs, *space.variables):
        return
    index = getattr(value, "index", None)
    table_ids = index if getattr(index, "name", None) == "id" else table.get("id")
    if table_ids is not None and not np.array_equal(np.atleast_1d(table_ids), ids):
        raise ArgumentError(
            f"expected the table's ids in the order {ids}, got {np.asarray(table_ids)}; "
            "pass the table's own ids as the first argument"
        )
