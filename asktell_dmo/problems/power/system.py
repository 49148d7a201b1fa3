"""Economic emission dispatch: the cost, emission, ramp limits and balances of a schedule."""

from typing import Any

import attrs
import numpy as np

from asktell_dmo.problems.power.units import ThermalUnits, load_data, load_ieee30_units
from asktell_dmo.values.records import ArrayRecord, Floats
from asktell_dmo.values.space import Space


def _make_empty_array() -> Floats:
    return np.empty(0)


@attrs.frozen(eq=False)
class HydroUnits(ArrayRecord):
    """Units without cost or emission, whose discharge must total `water`. Empty by default."""

    p_min: Floats = attrs.Factory(_make_empty_array)
    p_max: Floats = attrs.Factory(_make_empty_array)
    q0: Floats = attrs.Factory(_make_empty_array)
    q1: Floats = attrs.Factory(_make_empty_array)
    q2: Floats = attrs.Factory(_make_empty_array)
    water: Floats = attrs.Factory(_make_empty_array)

    def compute_discharge(self, power: Floats) -> Floats:
        """Return each unit's water discharge per hour."""
        return self.q0 + self.q1 * power + self.q2 * power**2


@attrs.frozen(eq=False, kw_only=True)
class PowerSystem:
    """Units, a demand for each period, and Kron's loss formula P' B P + B0' P + B00.

    A decision vector lists the outputs period by period, and in each period the hydro units first.
    `ramps` holds the ramp-up and ramp-down limits, shape (2, n_units).
    """

    thermal: ThermalUnits
    demand: Floats
    B: Floats
    B0: Floats | float = 0.0
    B00: float = 0.0
    hydro: HydroUnits = attrs.Factory(HydroUnits)
    ramps: Floats | None = None
    period_hours: float = 1.0
    tolerance: float = 1e-3

    @property
    def is_smooth(self) -> bool:
        """Whether the cost is free of valve points."""
        return not self.thermal.d.any()

    def make_space(self) -> Space:
        hydro = [f"hydro{i + 1}" for i in range(len(self.hydro.p_min))]
        units = hydro + [f"thermal{i + 1}" for i in range(len(self.thermal.p_min))]
        periods = [f"period{i + 1}" for i in range(len(self.demand))]
        outputs = [f"{unit}_{period}" for period in periods for unit in units]
        ramp_limited = [] if self.ramps is None else outputs[len(units) :]
        return Space(
            np.tile(np.append(self.hydro.p_min, self.thermal.p_min), len(periods)),
            np.tile(np.append(self.hydro.p_max, self.thermal.p_max), len(periods)),
            objectives=["cost", "emission"],
            inequalities=[
                f"ramp_{direction}_{output}"
                for direction in ("up", "down")
                for output in ramp_limited
            ],
            equalities=[f"balance_{p}" for p in periods] + [f"water_{unit}" for unit in hydro],
            equality_tolerance=self.tolerance,
            variables=outputs,
        )

    def evaluate(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Return cost and emission, the ramp constraints, and the power and water balances."""
        power = x.reshape(len(x), len(self.demand), len(self.B))
        hydro, thermal = np.split(power, [len(self.hydro.p_min)], axis=2)
        hourly = self.thermal.cost(thermal), self.thermal.emission(thermal)
        f = self.period_hours * np.column_stack([values.sum(axis=1) for values in hourly])
        losses = ((power @ self.B + self.B0) * power).sum(axis=2) + self.B00
        surplus = power.sum(axis=2) - losses - self.demand
        water_excess = (
            self.period_hours * self.hydro.compute_discharge(hydro).sum(axis=1) - self.hydro.water
        )
        return f, self._evaluate_ramp_constraints(x), np.hstack([surplus, water_excess])

    def _evaluate_ramp_constraints(self, x: Floats) -> Floats:
        if self.ramps is None:
            return np.empty((len(x), 0))
        increases = x[:, len(self.B) :] - x[:, : -len(self.B)]
        up, down = np.tile(self.ramps, len(self.demand) - 1)
        return np.hstack([increases - up, -increases - down])


def load_ieee30(*, losses: bool) -> PowerSystem:
    data = load_data("ieee30_eed")
    return PowerSystem(
        thermal=load_ieee30_units(),
        demand=np.array([data["demand"]]),
        B=losses * np.array(data["B"]),
        B0=losses * np.array(data["B0"]),
        B00=losses * data["B00"],
        tolerance=1e-4,
    )


def load_hydrothermal() -> PowerSystem:
    data = load_data("hydrothermal")
    hydro = HydroUnits(
        **{name: np.array(values, dtype=float) for name, values in data["hydro"].items()}
    )
    return _make_system(data, thermal=ThermalUnits.from_table(data["thermal"]), hydro=hydro)


def ramped_day(name: str) -> PowerSystem:
    """Return the 24-hour system with ramp limits that is named "deed5" or "deed10"."""
    data = load_data(name)
    table = data["generators"]
    ramps = np.array([table["ramp_up"], table["ramp_down"]], dtype=float)
    return _make_system(data, thermal=ThermalUnits.from_table(table), ramps=ramps)


def _make_system(data: dict[str, Any], **fields: Any) -> PowerSystem:
    return PowerSystem(
        demand=np.array(data["demand"], dtype=float),
        B=np.array(data["B"]),
        period_hours=data["period_hours"],
        **fields,
    )
