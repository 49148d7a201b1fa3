"""Convert fronts, populations, batches and evaluation logs to pandas data frames."""

import os
from typing import Any

import numpy as np

from asktell_dmo.values.batch import Batch
from asktell_dmo.values.population import Population
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import make_argument_error

_COMMON_COLUMNS = ("id", "environment", "time", "reason", "seconds", "recorded_at")
_STEP_COLUMNS = (
    "evaluations",
    "failure_count",
    "library_seconds",
    "stopped_by",
    "outage",
    "is_stagnant",
    "front_f",
)


def to_frame(rows: Population | Batch, space: Space) -> Any:
    """Return a front, a population or a batch as a data frame.

    Parameters
    ----------
    rows : Population or Batch
        The solutions or candidates, one for each row of the frame.
    space : Space
        The space that names the columns.

    Returns
    -------
    pandas.DataFrame
        The variables and, for a population, the objectives and constraints, indexed by id.
        A categorical variable holds its labels.

    Raises
    ------
    ArgumentError
        If `rows` has another type, or another number of variables than `space`.

    Examples
    --------
    >>> import asktell_dmo as dmo
    >>> space = dmo.Space([0, 1], [5, 8], variables=["flow", "pumps"], integers="pumps")
    >>> state, batch = dmo.start(space, "nsga2", population=4, seed=1).ask()
    >>> list(to_frame(batch, space))
    ['flow', 'pumps']
    """
    import pandas as pd

    if not isinstance(rows, Population | Batch) or rows.x.shape[1] != space.n_variables:
        raise make_argument_error("rows", "a front, a population or a batch of this space", rows)
    names = space.variables
    columns = [space.columns.read_column(name, rows.x, rows.x, ()) for name in names]
    if isinstance(rows, Population):
        names += space.columns.outputs
        columns += list(rows.outputs.T)
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.Index(rows.ids.copy(), name="id"))
    return frame.set_axis(list(names), axis=1)


def read_log(path: str | os.PathLike[str], table: str = "evaluations") -> Any:
    """Read the evaluation log of a checkpoint, also while it is written or after a kill.

    Parameters
    ----------
    path : path
        The checkpoint, or its log ``NAME.sqlite``.
    table : {"evaluations", "steps"}
        Whether the frame has a row for each evaluation, or for each step's choice.

    Returns
    -------
    pandas.DataFrame
        The variables, objectives, constraints and context by name, and ``id``, ``environment``,
        ``time``, ``reason``, ``seconds`` and ``recorded_at``. Evaluations also have ``failure``
        and the simulator's further outputs. A column whose name is taken by the space gets the
        prefix ``log_``.

    Raises
    ------
    StorageError
        If the log is missing or damaged, or belongs to another state or program.
    """
    import pandas as pd

    from asktell_dmo.storage.log_reader import read_evaluation_log

    if table not in ("evaluations", "steps"):
        raise make_argument_error("table", '"evaluations" or "steps"', table)
    log = read_evaluation_log(path)

    def get_column(name: str) -> Any:
        if table == "evaluations":
            return getattr(log.evaluations, "ids" if name == "id" else name)
        return [getattr(step, "chosen_id" if name == "id" else name) for step in log.steps]

    columns: dict[str, Any] = {}
    groups = (log.variables, log.objectives, log.inequalities, log.equalities, log.context)
    row_count = len(get_column("environment"))
    for field, names in zip(("x", "f", "g", "h", "context"), groups, strict=True):
        matrix = np.reshape(get_column(field), (row_count, len(names)))
        for name, values in zip(names, matrix.T, strict=True):
            _add_column(columns, name, values)
    for name, labels in log.labels.items():
        codes = np.nan_to_num(columns[name], nan=-1).astype(int)
        columns[name] = pd.Categorical.from_codes(codes, labels)
    for name, (constraint, sign, offset) in log.limited_outputs.items():
        columns.setdefault(name, sign * columns[constraint] + offset)
    for name in _COMMON_COLUMNS + (("failure",) if table == "evaluations" else _STEP_COLUMNS):
        values = get_column(name)
        if name == "recorded_at" or (name == "time" and log.has_datetimes):
            values = pd.to_datetime(values, unit="s", utc=True).round("us")
        _add_column(columns, name, pd.array(values, "Int64") if name == "id" else values)
    if table == "evaluations" and any(log.evaluations.extra_outputs):
        extra_frame = pd.DataFrame([outputs or {} for outputs in log.evaluations.extra_outputs])
        for name, values in extra_frame.items():
            _add_column(columns, name, values)
    return pd.DataFrame(columns)


def _add_column(columns: dict[str, Any], name: str, values: Any) -> None:
    while name in columns:
        name = f"log_{name}"
    columns[name] = values
