"""The content of an evaluation log, in the caller's units and signs.

The names are the union over all spaces in the log. A value that did not exist is NaN.
"""

from typing import Any

import attrs

from asktell_dmo.values.records import Floats, Ints


@attrs.frozen(eq=False)
class LoggedEvaluations:
    """The results, sorted by id, with one entry or matrix row for each.

    Attributes
    ----------
    reason, failure
        Why the candidate was asked, and why its evaluation failed or None.
    seconds
        The duration, or NaN if it is unknown. That of a batch is divided among its candidates.
    recorded_at
        When the result arrived, in POSIX seconds.
    extra_outputs
        The values that the simulator returned under other names than those of the space.
    """

    ids: Ints
    environment: Ints
    time: Floats
    context: Floats
    x: Floats
    f: Floats
    g: Floats
    h: Floats
    reason: list[str]
    failure: list[str | None]
    seconds: Floats
    recorded_at: Floats
    extra_outputs: list[dict[str, Any] | None]


@attrs.frozen(eq=False)
class LoggedStep:
    """An environment's choice and front. Without a choice, `x`, `f`, `g` and `h` are NaN.

    Attributes
    ----------
    reason
        Why there is no choice.
    progress
        Shape (n_samples, 2): evaluations within the step, and the value of `progress_metric`.
    """

    environment: int
    time: float
    context: Floats
    lower: Floats
    upper: Floats
    chosen_id: int | None
    x: Floats
    f: Floats
    g: Floats
    h: Floats
    reason: str | None
    front_f: Floats
    evaluations: int
    failure_count: int
    seconds: float
    library_seconds: float
    stopped_by: str | None
    outage: str | None
    recorded_at: float
    progress_metric: str | None
    progress: Floats
    is_stagnant: bool


@attrs.frozen(eq=False)
class EvaluationLog:
    """The evaluations and steps of one checkpoint.

    Attributes
    ----------
    signs
        -1 for each maximised objective, and otherwise 1.
    labels
        The labels of each categorical variable, whose column holds an index into them.
    has_datetimes
        Whether `time` is in POSIX seconds.
    limited_outputs
        For each output that a study file limits, ``(constraint, sign, offset)`` such that the
        output is ``sign * constraint + offset``.
    """

    variables: tuple[str, ...]
    objectives: tuple[str, ...]
    inequalities: tuple[str, ...]
    equalities: tuple[str, ...]
    context: tuple[str, ...]
    signs: Floats
    labels: dict[str, list[Any]]
    has_datetimes: bool
    evaluations: LoggedEvaluations
    steps: list[LoggedStep]
    limited_outputs: dict[str, tuple[str, float, float]] = attrs.Factory(dict)
