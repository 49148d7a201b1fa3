"""A day of quarter-hours for the IEEE 30-bus network: load, ramp limits, prices and an outage."""

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from asktell_dmo.problems.power.units import load_data
from asktell_dmo.values.errors import ArgumentError, make_unknown_name_error
from asktell_dmo.values.records import ArrayRecord, Floats
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import (
    check_floats,
    check_integer,
    check_number,
    make_argument_error,
)

HOURS_PER_STEP = 0.25
RAMP_FRACTION = 0.15
FIRST_STEP_BUDGET_FACTOR = 4
MAX_FILE_BYTES = 10_000_000

_METADATA_KEYS = ("name", "origin", "ramp_per_step")
_OUTAGE_KEYS = ("from_bus", "to_bus", "first_step", "last_step")


@attrs.frozen(eq=False)
class Day(ArrayRecord):
    """The operating conditions at each step of a day.

    Attributes
    ----------
    load_factors : ndarray, shape (n_steps,)
    prices : dict
        The weights of the objectives ``cost`` and ``emission``.
    line : (int, int) or None
        The bus numbers of the line that is out of service during `outage_steps`.
    outage_steps : range
    """

    load_factors: Floats
    prices: dict[str, float]
    line: tuple[int, int] | None = None
    outage_steps: range = range(0)

    def outage(self, step: int) -> tuple[int, int] | None:
        """Return the line that is out of service at `step`, or None."""
        return self.line if step in self.outage_steps else None


def ramp_bounds(space: Space, applied: Floats) -> tuple[Floats, Floats]:
    """Return the bounds of the next step, in which a unit may ramp by 15% of its maximum.

    Parameters
    ----------
    space : Space
        The space of an `ACNetwork`.
    applied : ndarray, shape (n_variables,)
        The current dispatch.

    Returns
    -------
    lower, upper : ndarray, shape (n_variables,)
    """
    is_power = [name.startswith("p") for name in space.variables]
    max_change = np.where(is_power, RAMP_FRACTION * space.upper, np.inf)
    return np.maximum(applied - max_change, space.lower), np.minimum(
        applied + max_change, space.upper
    )


def read_day(path: str | os.PathLike[str] | None = None) -> Day:
    """Read a day's conditions.

    Parameters
    ----------
    path : str or path-like, optional
        A JSON file. The default is the packaged day.

    Returns
    -------
    Day

    Raises
    ------
    ArgumentError
        If the file is unreadable, invalid or larger than 10 MB.
    """
    if path is None:
        return _parse_day(load_data("ieee30_day"))
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"the file is larger than {MAX_FILE_BYTES:,} bytes")
        return _parse_day(json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise ArgumentError(f"cannot read the day {path}: {error}") from error


def _parse_day(data: Any) -> Day:
    data = _check_object("day", data, ("load_factor", "prices"), ("outage", *_METADATA_KEYS))
    load_factors = check_floats("load_factor", data["load_factor"])
    if (
        load_factors.ndim != 1
        or not len(load_factors)
        or not ((load_factors > 0) & (load_factors < np.inf)).all()
    ):
        raise make_argument_error("load_factor", "a list of positive numbers", data["load_factor"])
    ramp = data.get("ramp_per_step", "15%")
    if not str(ramp).startswith("15%"):
        raise make_argument_error(
            "ramp_per_step", "15%, the only ramp limit that the network has", ramp
        )
    price_entries = _check_object("prices", data["prices"], ("cost", "emission"))
    prices = {
        name: check_number(f"prices.{name}", price, 0) for name, price in price_entries.items()
    }
    if data.get("outage") is None:
        return Day(load_factors, prices)
    outage = _check_object("outage", data["outage"], _OUTAGE_KEYS)
    from_bus, to_bus, first_step, last_step = (
        check_integer(f"outage.{key}", outage[key]) for key in _OUTAGE_KEYS
    )
    check_integer("outage.last_step", last_step, minimum=first_step)
    return Day(load_factors, prices, (from_bus, to_bus), range(first_step, last_step + 1))


def _check_object(
    name: str, data: Any, required: Collection[str], optional: Collection[str] = ()
) -> Any:
    """Return a JSON object with lower-case keys. Raise for a missing or unknown key."""
    if not isinstance(data, dict):
        raise make_argument_error(name, f"an object with {', '.join(required)}", data)
    entries = {key.casefold(): value for key, value in data.items()}
    for key in entries.keys() - {*required, *optional}:
        raise make_unknown_name_error(name, key, [*required, *optional])
    for key in required:
        if key not in entries:
            raise make_argument_error(name, f"the key {key!r}", list(entries))
    return entries
