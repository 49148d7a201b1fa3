"""The keys that a result may have, and the meaning of its `error` value."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from asktell_dmo.cli.columns import RESERVED_INPUTS, ColumnSchema
from asktell_dmo.io.headers import check_unique_matches, find_similar_name, match_headers
from asktell_dmo.io.numbers import (
    DECIMAL_SEPARATORS,
    parse_localized_number,
)
from asktell_dmo.kernel.state import State
from asktell_dmo.values.errors import ArgumentError

# What programs, pandas, R and spreadsheets write under `error` when there was none.
_NO_ERROR_WORDS = {
    *("", "-", "--", "false", "no", "none", "nil", "null", "nan", "na", "n/a", "#n/a", "<na>"),
    *("ok", "okay", "no error", "no errors", "noerror", "success", "successful", "succeeded"),
    *("done", "complete", "completed", "finished", "converged", "pass", "passed", "[]", "{}"),
}


def get_echoed_columns(schema: ColumnSchema, state: State) -> list[str]:
    """Return the columns that `ask` prints besides the id, which results may repeat."""
    context_names = schema.get_context_names(state.context)
    names = [*schema.space.variables, *context_names, *RESERVED_INPUTS, "step_time"]
    return [name for name in names if name not in schema.outputs.names]


def is_error_report(value: Any) -> bool:
    """Return whether the value under `error` reports a failure.

    Raises
    ------
    ValueError
        For a fraction, which is more likely a residual than an exit status.
    """
    if isinstance(value, str):
        if value.strip().rstrip(".!").casefold() in _NO_ERROR_WORDS:
            return False
        numbers = (parse_localized_number(value.strip(), s) for s in DECIMAL_SEPARATORS)
        value = next((number for number in numbers if number is not None), value)
    if isinstance(value, float) and math.isfinite(value) and not value.is_integer():
        raise ValueError(
            "is neither a message nor an exit status; if it is a residual, rename the column"
        )
    return bool(value) and not (isinstance(value, float) and math.isnan(value))


@lru_cache(maxsize=16)  # A client sends the same keys in every result.
def match_result_keys(
    keys: tuple[str, ...], names: tuple[str, ...], echoed_names: tuple[str, ...]
) -> tuple[dict[str, str], list[str]]:
    """Return the key for each name that has one, and the remaining keys.

    The last of `names` is the error key.
    """
    error_key = names[-1]
    # An exact key takes precedence, so that "COST" beside "cost" is merely ignored.
    exact = [name for name in (*names, *echoed_names) if name in keys]
    other_keys = [key for key in keys if key not in exact]
    absent_names, absent_echoed = (
        [n for n in group if n not in keys] for group in (names, echoed_names)
    )
    matches = match_headers(other_keys, absent_names, absent_echoed)
    check_unique_matches("results", other_keys, matches)
    keys_by_name = {name: name for name in exact}
    keys_by_name |= {name: other_keys[index] for name, (index,) in matches.items()}
    ignored_keys = [key for key in other_keys if key not in keys_by_name.values()]
    if error_key not in keys_by_name:
        check_error_spelling("results", ignored_keys, error_key)
    return keys_by_name, ignored_keys


def check_error_spelling(source: str, unused_keys: Sequence[str], error_key: str) -> None:
    """Raise `ArgumentError` for a key such as "errors", whose failures would pass as results."""
    for key in unused_keys:
        if find_similar_name(key, [error_key]):
            raise ArgumentError(f"{source}: unknown column {key!r}; did you mean {error_key!r}?")
