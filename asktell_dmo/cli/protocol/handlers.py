"""Turn a request into a `Session` call and a reply. `serve` and the one-step commands share it."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from asktell_dmo.cli.columns import ColumnSchema, JsonObject
from asktell_dmo.cli.protocol import requests
from asktell_dmo.cli.protocol.results import ResultParser
from asktell_dmo.cli.session import Session
from asktell_dmo.cli.structuring import check_keys, structure
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.errors import ArgumentError, NoFeasibleSolution, make_unknown_name_error
from asktell_dmo.values.records import Floats
from asktell_dmo.values.times import check_time
from asktell_dmo.values.validation import check_floats, make_argument_error


def handle_request(session: Session, call_name: Any, arguments: JsonObject) -> JsonObject:
    """Make one call and return its reply. An invalid call raises `Error` and changes nothing."""
    if not isinstance(call_name, str) or call_name not in _HANDLERS:
        raise make_unknown_name_error("call", call_name, _HANDLERS)
    request_class, handler = _HANDLERS[call_name]
    return handler(session, structure(arguments, request_class, call_name))


def _describe_environment(session: Session) -> JsonObject:
    state = session.state
    context_names = session.schema.get_context_names(state.context)
    context = dict(zip(context_names, state.context.tolist(), strict=True))
    return {"environment": state.environment, "time": state.time, "context": context}


def _describe_batch(session: Session, batch: Batch) -> JsonObject:
    rows = session.schema.format_candidates(batch)
    return _describe_environment(session) | {"rows": rows}


def _handle_status(session: Session, _: requests.EmptyRequest) -> JsonObject:
    state = session.state
    return _describe_environment(session) | {
        "protocol": requests.PROTOCOL_VERSION,
        "evaluations": state.evaluations,
        "pending": len(state.pending),
        "variables": state.space.variables,
        "outputs": session.schema.outputs.names,
        "lower": state.lower.tolist(),
        "upper": state.upper.tolist(),
    }


def _handle_ask(session: Session, request: requests.AskRequest) -> JsonObject:
    return _describe_batch(session, session.ask(request.n))


def _handle_pending(session: Session, _: requests.EmptyRequest) -> JsonObject:
    return _describe_batch(session, session.state.pending)


def _handle_tell(session: Session, request: requests.TellRequest) -> JsonObject:
    state = session.state
    parser = ResultParser(session.schema, state, request.adjusted)
    objects = [
        parser.normalize_keys(result, f"tell.results[{index}]")
        for index, result in enumerate(request.results)
    ]
    skipped_ids = []
    if request.again:
        is_pending = state.is_pending([result["id"] for result in objects])
        skipped_ids = [objects[index]["id"] for index in np.flatnonzero(~is_pending)]
        objects = [objects[index] for index in np.flatnonzero(is_pending)]
    results = parser.parse(objects)
    if results:
        outputs = np.array([result.outputs for result in results])
        values = session.schema.outputs.to_kernel(outputs)
        x = np.array([result.adjusted_x for result in results]) if request.adjusted else None
        session.tell([result.id for result in results], values, x)
    reply = {
        "told": len(results),
        "failed": sum(result.has_failed for result in results),
        "skipped": skipped_ids,
        "evaluations": session.state.evaluations,
    }
    optional_fields = {
        "late": sum(result.is_late for result in results),
        "outside": [result.id for result in results if result.is_outside],
        "ignored": list(parser.ignored_keys),
    }
    return reply | {key: value for key, value in optional_fields.items() if value}


def _handle_cancel(session: Session, request: requests.CancelRequest) -> JsonObject:
    session.cancel(request.ids)
    return {}


def _handle_suggest(session: Session, request: requests.SuggestRequest) -> JsonObject:
    names, x = session.state.space.variables, []
    for index, row in enumerate(request.rows):
        check_keys(f"suggest.rows[{index}]", row, names)
        x.append(_select_variables(f"suggest.rows[{index}]", row, session.schema))
    session.suggest(x)
    return {}


def _select_variables(path: str, values: JsonObject, schema: ColumnSchema) -> list[float]:
    names = schema.space.variables
    for name in names:
        if values.get(name) is None:
            raise ArgumentError(f"{path}.{name} is missing")
    return [schema.parse_variable(name, values[name], f"{path}.{name}") for name in names]


def _handle_change(session: Session, request: requests.ChangeRequest) -> JsonObject:
    state = session.state
    context_names = session.schema.get_context_names(state.context)
    arguments: JsonObject = {
        "context": _update_vector("context", request.context, context_names, state.context),
        "time": _parse_time(request.time),
    }
    for side, bounds in (("lower", request.lower), ("upper", request.upper)):
        if isinstance(bounds, dict):
            check_keys(f"change.{side}", bounds, state.space.variables)
            parse_variable = session.schema.parse_variable
            bounds = {n: parse_variable(n, v, f"change.{side}.{n}") for n, v in bounds.items()}
        arguments[side] = _update_vector(side, bounds, state.space.variables, getattr(state, side))
    if linear := request.linear:
        lower_limits = _replace_nulls("lb", linear.lb, -np.inf)
        arguments["linear"] = [linear.A, lower_limits, _replace_nulls("ub", linear.ub, np.inf)]
    session.notify_change(**arguments)
    return _describe_environment(session)


def _parse_time(time: float | str | None) -> float | None:
    try:
        return check_time(datetime.fromisoformat(time)) if isinstance(time, str) else time
    except ValueError:
        raise make_argument_error("change.time", "a number or an ISO 8601 datetime", time) from None


def _update_vector(
    key: str, update: list[float] | dict[str, float] | None, names: Sequence[str], current: Floats
) -> list[float] | None:
    """Return the vector after `update`, or None if it stays as it is."""
    if not update:
        return None
    if isinstance(update, list):
        return update
    check_keys(f"change.{key}", update, names)
    return [update.get(name, value) for name, value in zip(names, current.tolist(), strict=True)]


def _replace_nulls(key: str, limits: Any, infinity: float) -> Any:
    values = check_floats(f"change.linear.{key}", limits)
    return np.where(np.isnan(values), infinity, values).tolist()


def _handle_front(session: Session, _: requests.EmptyRequest) -> JsonObject:
    front = session.state.front
    rows = session.schema.format_results(front.ids, front.x, front.outputs)
    return _describe_environment(session) | {"rows": rows}


def _handle_choose(session: Session, request: requests.ChooseRequest) -> JsonObject:
    schema, near = session.schema, request.near
    check_keys("choose.prices", request.prices or (), schema.space.objectives)
    check_keys("choose.limits", request.limits or (), schema.space.objectives)
    try:
        point = session.state.choose(
            request.prices or schema.prices,
            schema.limits if request.limits is None else request.limits,
            None if near is None else _select_variables("choose.near", near, schema),
        )
    except NoFeasibleSolution as error:
        return _describe_environment(session) | {"chosen": None, "reason": str(error)}
    return _describe_environment(session) | {"chosen": schema.format_point(point)}


_HANDLERS: dict[str, tuple[type, Callable[[Session, Any], JsonObject]]] = {
    "status": (requests.EmptyRequest, _handle_status),
    "ask": (requests.AskRequest, _handle_ask),
    "pending": (requests.EmptyRequest, _handle_pending),
    "tell": (requests.TellRequest, _handle_tell),
    "cancel": (requests.CancelRequest, _handle_cancel),
    "suggest": (requests.SuggestRequest, _handle_suggest),
    "change": (requests.ChangeRequest, _handle_change),
    "front": (requests.EmptyRequest, _handle_front),
    "choose": (requests.ChooseRequest, _handle_choose),
}
