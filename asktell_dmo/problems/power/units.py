"""Cost and emission of thermal generating units, and the packaged data that describes them."""

import json
from collections.abc import Mapping
from importlib.resources import files
from typing import Any, Self

import attrs
import numpy as np

from asktell_dmo.values.records import ArrayRecord, Floats


def load_data(name: str) -> dict[str, Any]:
    """Read a packaged file, such as ``"ieee30_eed"``. The sources are in data/CREDITS.md."""
    path = files("asktell_dmo.problems.power") / "data" / f"{name}.json"
    return json.loads(path.read_text(encoding="utf-8"))


@attrs.frozen(eq=False)
class ThermalUnits(ArrayRecord):
    """Power limits and hourly coefficients. Every array has shape (n_units,).

    At power P, a unit's cost is a + b P + c P^2 + |d sin(e (p_min - P))|, where the last term
    models valve points. Its emission is alpha + beta P + gamma P^2 + eta exp(delta P).

    Examples
    --------
    >>> units = load_ieee30_units()
    >>> float(units.cost(units.p_min).round(2))
    129.15
    """

    p_min: Floats
    p_max: Floats
    a: Floats
    b: Floats
    c: Floats
    d: Floats
    e: Floats
    alpha: Floats
    beta: Floats
    gamma: Floats
    eta: Floats
    delta: Floats

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        """Create units from a data file. Without `d` and `e`, they have no valve points."""
        defaults = dict.fromkeys("de", np.zeros(len(table["a"])))
        columns = {**defaults, **table}
        return cls(*(np.array(columns[name], dtype=float) for name in attrs.fields_dict(cls)))

    def cost(self, power: Floats) -> Floats:
        """Return the fuel cost per hour, summed over the units on the last axis of `power`."""
        valve_points = np.abs(self.d * np.sin(self.e * (self.p_min - power)))
        return (self.a + self.b * power + self.c * power**2 + valve_points).sum(axis=-1)

    def emission(self, power: Floats) -> Floats:
        """Return the emission per hour, summed over the units on the last axis of `power`."""
        polynomial = self.alpha + self.beta * power + self.gamma * power**2
        return (polynomial + self.eta * np.exp(self.delta * power)).sum(axis=-1)


def load_ieee30_units() -> ThermalUnits:
    """Return the six IEEE 30-bus units. Power is in p.u. on 100 MVA, cost $/h, emission t/h."""
    table = load_data("ieee30_eed")["generators"]
    # The literature prints this system's emission polynomial in hundredths.
    scaled = {name: 0.01 * np.array(table[name]) for name in ("alpha", "beta", "gamma")}
    return ThermalUnits.from_table(table | scaled)
