"""The keys, types and defaults of a study file: one class for each TOML table."""

from typing import Literal

import attrs


@attrs.frozen(kw_only=True)
class VariableTable:
    """`variables.NAME`, in its long form: bounds with options, `values`, or `labels`."""

    lower: float | None = None
    upper: float | None = None
    integer: bool = False
    log: bool = False
    step: float | None = None
    semicontinuous: bool = False
    values: list[int | float] | None = None
    labels: list[str] | None = None
    default: float | str | None = None


@attrs.frozen(kw_only=True)
class RangeTable:
    """The limits of a constraint: `min`, `max` or both, or else `equals`."""

    min: float | None = None
    max: float | None = None
    equals: float | None = None


@attrs.frozen(kw_only=True)
class ConstraintTable(RangeTable):
    """`constraints.NAME`: limits on an output."""

    tolerance: float | None = None


@attrs.frozen(kw_only=True)
class LinearTable(RangeTable):
    """`[[linear]]`: limits on a weighted sum of variables."""

    terms: dict[str, float]


@attrs.frozen(kw_only=True)
class ChoiceTable:
    """`[choice]`: the arguments of `State.choose`, by objective."""

    prices: dict[str, float] | None = None
    limits: dict[str, float] | None = None


@attrs.frozen(kw_only=True)
class SimulatorTable:
    """`[simulator]`. None marks an absent key, which the simulator's digest distinguishes."""

    command: list[str] | str | None = None
    pipe: bool | None = None
    request: str | None = None
    templates: dict[str, str] | None = None
    files: list[str] | None = None
    results: str | None = None
    format: str | None = None
    patterns: dict[str, str] | None = None
    keep: int | None = None
    workers: int = 1
    timeout: float | None = None
    retries: int = 0


@attrs.frozen(kw_only=True)
class StopTable:
    """`[run.stop]`: the settings of a `StagnationCriterion`."""

    window: int | None = None
    tolerance: float | None = None


@attrs.frozen(kw_only=True)
class RunTable:
    """`[run]`: the budgets, and how to read the table of changes."""

    evaluations: int | None = None
    first_evaluations: int | None = None
    patience: int | None = None
    stop: str | StopTable | None = None
    log_retention: int | None = None
    changes: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first", "numbers"] | None = None
    timezone: str | None = None
    # TOML parses the unquoted key `flow.upper` as a nested table.
    columns: dict[str, str | dict[str, str]] = attrs.Factory(dict)
    filter: dict[str, str | float] = attrs.Factory(dict)
    ignore_columns: list[str] = attrs.Factory(list)
    allow_repeated_times: bool = False


@attrs.frozen(kw_only=True)
class StudyFile:
    """The top level."""

    algorithm: str = "tracker"
    population: int = 40
    seed: int | None = None
    noisy: bool = False
    detector: Literal["sentinels", "noisy-sentinels"] | None = None
    variables: dict[str, list[float] | VariableTable]
    objectives: dict[str, str]
    constraints: dict[str, ConstraintTable] = attrs.Factory(dict)
    linear: list[LinearTable] = attrs.Factory(list)
    context: dict[str, float] = attrs.Factory(dict)
    choice: ChoiceTable = ChoiceTable()
    simulator: SimulatorTable = SimulatorTable()
    run: RunTable = RunTable()
