"""The arguments of each call of the protocol: one class for each request."""

from typing import Any

import attrs

from asktell_dmo.cli.columns import JsonObject

PROTOCOL_VERSION = 1


@attrs.frozen
class EmptyRequest:
    """`status`, `pending` and `front`, which take no arguments."""


@attrs.frozen
class AskRequest:
    """`ask`: at most `n` candidates."""

    n: int | None = None


@attrs.frozen
class TellRequest:
    """`tell`.

    Attributes
    ----------
    results
        An object for each result. Its keys depend on the study.
    again
        Whether to skip ids that are not pending, so that a lost reply can be retried.
    adjusted
        Whether the results' variables replace the asked ones.
    """

    results: list[JsonObject]
    again: bool = False
    adjusted: bool = False


@attrs.frozen
class CancelRequest:
    """`cancel`: the ids of candidates that will not be evaluated."""

    ids: list[int]


@attrs.frozen
class SuggestRequest:
    """`suggest`: points to ask next, each with every variable by name."""

    rows: list[JsonObject]


@attrs.frozen
class LinearConstraints:
    """`lb <= A @ x <= ub`. JSON has no infinity, so null stands for no limit."""

    A: list[Any]
    lb: Any = None
    ub: Any = None


@attrs.frozen
class ChangeRequest:
    """`change`. A vector is either a complete list, or some of its entries by name.

    A `time` in quotes is a datetime in ISO 8601.
    """

    context: list[float] | dict[str, float] | None = None
    lower: list[float] | JsonObject | None = None
    upper: list[float] | JsonObject | None = None
    time: float | str | None = None
    linear: LinearConstraints | None = None


@attrs.frozen
class ChooseRequest:
    """`choose`. `near` may be an earlier reply's `chosen`, so it may have other keys too."""

    prices: dict[str, float] | None = None
    limits: dict[str, float] | None = None
    near: JsonObject | None = None
