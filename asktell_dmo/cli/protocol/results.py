"""Validate the result objects of `tell` against the candidates that were asked."""

import math
import reprlib
from collections.abc import Sequence
from typing import Any

import attrs

from asktell_dmo.cli.columns import ColumnSchema, JsonObject
from asktell_dmo.cli.protocol.result_columns import (
    get_echoed_columns,
    is_error_report,
    match_result_keys,
)
from asktell_dmo.cli.structuring import structure
from asktell_dmo.io.numbers import (
    DECIMAL_SEPARATORS,
    delocalize_number,
    is_printed_form,
    parse_number,
)
from asktell_dmo.kernel.state import State
from asktell_dmo.values.errors import ArgumentError, format_list


@attrs.frozen
class Result:
    """One validated result.

    Attributes
    ----------
    outputs
        In the order of `Outputs.names`. NaN marks a failed or omitted output.
    adjusted_x
        The variables that were evaluated, if the request says that they were adjusted.
    is_late
        Whether the candidate was asked before the latest change.
    is_outside
        Whether it failed because `adjusted_x` violates the bounds, integrality or a linear
        constraint by more than rounding.
    """

    id: int
    outputs: list[float]
    adjusted_x: list[float] | None
    has_failed: bool
    is_late: bool = False
    is_outside: bool = False


class ResultParser:
    """Parses the results of one request. `ignored_keys` collects the keys that had no effect."""

    def __init__(self, schema: ColumnSchema, state: State, is_adjusted: bool) -> None:
        self._schema, self._state, self._is_adjusted = schema, state, is_adjusted
        self._error_key = schema.error_key
        self._names = ("id", *schema.outputs.names, self._error_key)
        self._echoed_names = tuple(get_echoed_columns(schema, state))
        self.ignored_keys: dict[str, None] = {}

    def normalize_keys(self, result: JsonObject, path: str) -> JsonObject:
        """Return `result` under the study's spelling of each key, with an integer id."""
        names, ignored_keys = match_result_keys(tuple(result), self._names, self._echoed_names)
        self.ignored_keys |= dict.fromkeys(ignored_keys)
        normalized = {name: result[key] for name, key in names.items()}
        if normalized.get("id") is None:
            raise ArgumentError(f"{path}.id is missing")
        return normalized | {"id": structure(_unquote_number(normalized["id"]), int, f"{path}.id")}

    def parse(self, results: Sequence[JsonObject]) -> list[Result]:
        """Validate normalized results. Raise `ArgumentError`, naming the id, if one is invalid."""
        first_current_id = self._state.kernel.trials.first_id
        asked = self._look_up_candidates(results)
        parsed = []
        for result in results:
            try:
                if result["id"] < first_current_id:
                    parsed.append(self._parse_late(result))
                else:
                    parsed.append(self._parse_current(result, *asked.get(result["id"], ([], True))))
            except ArgumentError as error:
                raise ArgumentError(f"id {result['id']}: {error}") from None
        return parsed

    def _look_up_candidates(
        self, results: Sequence[JsonObject]
    ) -> dict[int, tuple[list[float], bool]]:
        """Return `x` and `needs_objectives` by id, unless no result depends on them."""
        plain_keys = {"id", *self._schema.outputs.names}
        if not self._is_adjusted and all(result.keys() == plain_keys for result in results):
            return {}
        # Unlike `State.pending`, this takes no time proportional to the number of pending trials.
        batch = self._state.kernel.trials.validate_ids([result["id"] for result in results]).batch
        if batch is None:
            return {}
        x = self._state.kernel.domain.decode_points(batch.x)
        candidates = zip(x.tolist(), batch.needs_objectives.tolist(), strict=True)
        return dict(zip(batch.ids.tolist(), candidates, strict=True))

    def _parse_current(
        self, result: JsonObject, asked_x: list[float], needs_objectives: bool
    ) -> Result:
        outputs, has_failed = self._parse_outputs(result, needs_objectives)
        if not self._is_adjusted:
            self._check_variables(result, asked_x)
            return Result(result["id"], outputs, None, has_failed)
        x = self._parse_variables(result, asked_x, has_failed)
        if has_failed or x == asked_x or self._is_valid(x):
            return Result(result["id"], outputs, x, has_failed)
        return Result(result["id"], [math.nan] * len(outputs), x, has_failed=True, is_outside=True)

    def _parse_late(self, result: JsonObject) -> Result:
        # The state keeps only a hash of a late candidate, so its variables cannot be checked.
        # If there are constraints, it may have been a probe that needed no objectives.
        outputs, has_failed = self._parse_outputs(result, not self._schema.outputs.limits)
        x = None
        if self._is_adjusted:
            x = self._parse_variables(result, self._state.lower.tolist(), has_failed)
        return Result(result["id"], outputs, x, has_failed, is_late=True)

    def _parse_outputs(
        self, result: JsonObject, needs_objectives: bool
    ) -> tuple[list[float], bool]:
        """Return the outputs, and whether the evaluation failed."""
        names = self._schema.outputs.names
        if self._has_error(result):
            return [math.nan] * len(names), True
        self._check_complete(result, needs_objectives)
        values = {name: _parse_output(name, result[name]) for name in names if name in result}
        has_failed = not all(map(math.isfinite, values.values()))
        return [values.get(name, math.nan) for name in names], has_failed

    def _is_valid(self, adjusted_x: list[float]) -> bool:
        try:
            self._state.suggest(adjusted_x)  # It applies the same tolerances as `State.tell`.
        except ArgumentError:
            return False
        return True

    def _has_error(self, result: JsonObject) -> bool:
        key = self._error_key
        if key not in result:
            return False
        if not any(name in result for name in self._schema.outputs.names):
            return bool(result.get(key))
        try:
            return is_error_report(result.get(key))
        except ValueError as error:
            raise ArgumentError(f"{key}: {result[key]!r} {error}") from None

    def _check_complete(self, result: JsonObject, needs_objectives: bool) -> None:
        outputs = self._schema.outputs
        constrained_names = (limit.output for limit in outputs.limits)
        for name in outputs.names if needs_objectives else constrained_names:
            if name not in result:
                raise ArgumentError(
                    f"expected {name!r} or {self._error_key!r}, "
                    f"got only {format_list([*result, *self.ignored_keys], 30)}"
                )

    def _parse_variables(
        self, result: JsonObject, default_x: list[float], has_failed: bool
    ) -> list[float]:
        """Return the adjusted variables. A failed evaluation may omit them."""
        x = []
        for name, default in zip(self._schema.space.variables, default_x, strict=True):
            value, is_category = result.get(name), name in self._schema.space.columns.labels
            number = self._schema.find_label(name, value) if is_category else _unquote_number(value)
            if has_failed and not _is_finite_number(number):
                x.append(default)
            elif value is None:
                raise ArgumentError(f"{name} is missing, but adjusted needs every variable")
            else:
                x.append(self._schema.parse_variable(name, value if is_category else number, name))
        return x

    def _check_variables(self, result: JsonObject, asked_x: Sequence[float]) -> None:
        """Reject a result of another study or state, whose ids coincide with ours."""
        for name, asked_value in zip(self._schema.space.variables, asked_x, strict=False):
            value = result.get(name)
            if value is None:
                continue
            if labels := self._schema.space.columns.labels.get(name):
                is_different = self._schema.find_label(name, value) not in (None, asked_value)
                asked = labels[int(asked_value)]
            else:
                is_different, asked = _is_other_number(value, asked_value), asked_value
            if is_different:
                raise ArgumentError(
                    f"{name} is {reprlib.repr(value)}, but {asked!r} was asked; if the "
                    "simulator changed it, tell with adjusted (--adjusted); otherwise the result "
                    "belongs to another study or state"
                )


def _is_other_number(value: Any, asked_value: float) -> bool:
    """Return whether `value` is a number, and not `asked_value` as some program prints it."""
    if value == asked_value:
        return False
    texts = [delocalize_number(str(value).strip(), s) for s in DECIMAL_SEPARATORS]
    is_number = any(_is_finite_number(parse_number(text)) for text in texts)
    return is_number and not any(is_printed_form(text, asked_value) for text in texts)


def _is_finite_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _unquote_number(value: Any) -> Any:
    number = parse_number(value.strip()) if isinstance(value, str) else None
    return value if number is None else number


def _parse_output(name: str, value: Any) -> float:
    value = math.nan if value is None else _unquote_number(value)
    return value if type(value) is float else structure(value, float, name)
