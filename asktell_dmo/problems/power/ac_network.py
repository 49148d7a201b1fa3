"""The IEEE 30-bus network as an AC power flow, solved by lightsim2grid."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
from numpy.typing import ArrayLike

from asktell_dmo.problems.power.units import load_data, load_ieee30_units
from asktell_dmo.values.errors import ArgumentError, Error, format_list
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import check_matrix, check_number

# Column indices in MATPOWER's bus, generator and branch tables.
_V_MAX, _V_MIN = 11, 12
_Q_MAX, _Q_MIN = 3, 4
_RATING = 5

_MAX_ITERATIONS = 20
_TOLERANCE_MVA = 1e-8


def require_power_extra(*modules: str) -> None:
    """Raise `Error`, with the install command, if one of `modules` is not installed."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise Error(
            f"this feature requires {format_list(missing)}, which the 'power' extra installs. "
            "In a clone of asktell-dmo, run: pip install '.[power]'"
        )


def _update_setpoint(setter: Callable[[int, float], None], index: int, value: float) -> None:
    """Set a value in two steps, because lightsim2grid ignores changes of up to 1e-7."""
    setter(index, value + 1)
    setter(index, value)


class ACNetwork:
    """A stateful simulator: call `set_conditions`, then `evaluate`.

    The variables are the active power of five units (MW) and the voltage set-points of all six
    (p.u.). The unit at bus 1 is the slack, which supplies the remaining load and the losses. The
    objectives are cost ($/h) and emission (t/h). The constraints are the slack's limits (MW),
    reactive limits (MVAr), load-bus voltages (p.u.) and line ratings at the more loaded end (MVA).

    Attributes
    ----------
    space : Space
    unit_buses : list of int
        The bus number of each unit, the slack's first.
    lines : list of (int, int)
        The bus numbers at the ends of each line.
    nominal_load : float
        The total active load in MW at a load factor of 1.
    """

    def __init__(self) -> None:
        require_power_extra("lightsim2grid")
        from lightsim2grid.network import init_from_matpower

        case = load_data("ieee30_network")
        bus, gen, branch = (np.array(case[key], dtype=float) for key in ("bus", "gen", "branch"))
        self._base_mva = float(case["baseMVA"])
        self._grid = init_from_matpower(
            {"baseMVA": self._base_mva, "bus": bus, "gen": gen, "branch": branch}
        )
        self._loads = [(load.target_p_mw, load.target_q_mvar) for load in self._grid.get_loads()]
        self._units = load_ieee30_units()
        self._bus_count = len(bus)
        self.unit_buses = [int(number) for number in gen[:, 0]]
        self.lines = [(int(a), int(b)) for a, b in branch[:, :2]]
        self.nominal_load = float(sum(p for p, _ in self._loads))

        generator_buses = np.array(self.unit_buses) - 1
        self._load_buses = np.setdiff1d(np.arange(len(bus)), generator_buses)
        p_min, p_max = self._units.p_min * self._base_mva, self._units.p_max * self._base_mva
        self._lower_limits = np.r_[p_min[0], gen[:, _Q_MIN], bus[self._load_buses, _V_MIN]]
        self._upper_limits = np.r_[p_max[0], gen[:, _Q_MAX], bus[self._load_buses, _V_MAX]]
        self._ratings = branch[:, _RATING]
        monitored_names = [
            "p1",
            *(f"q{n}" for n in self.unit_buses),
            *(f"v{i + 1}" for i in self._load_buses),
        ]
        self.space = Space(
            np.r_[p_min[1:], bus[generator_buses, _V_MIN]],
            np.r_[p_max[1:], bus[generator_buses, _V_MAX]],
            variables=[
                *(f"p{n}" for n in self.unit_buses[1:]),
                *(f"v{n}" for n in self.unit_buses),
            ],
            objectives=["cost", "emission"],
            inequalities=[
                *(f"{name}_min" for name in monitored_names),
                *(f"{name}_max" for name in monitored_names),
                *(f"line_{a}_{b}" for a, b in self.lines),
            ],
        )

    def find_line_index(self, buses: tuple[int, int]) -> int:
        """Return the index of the line between two buses, given in either order."""
        for index, line in enumerate(self.lines):
            if sorted(line) == sorted(buses):
                return index
        line_names = format_list((f"{a}-{b}" for a, b in self.lines), len(self.lines))
        raise ArgumentError(
            f"outage: expected one of the lines {line_names}, got {buses[0]}-{buses[1]}"
        )

    def set_conditions(self, load_factor: float, outage: tuple[int, int] | None = None) -> None:
        """Set the load and the line outage for later evaluations.

        Parameters
        ----------
        load_factor : float
            Scales every active and reactive load.
        outage : (int, int), optional
            The bus numbers of the line that is out of service.

        Raises
        ------
        ArgumentError
            If `load_factor` is negative, or no line joins the two buses.
        """
        factor = check_number("load_factor", load_factor, 0)
        outage_index = None if outage is None else self.find_line_index(outage)
        for index, (p, q) in enumerate(self._loads):
            _update_setpoint(self._grid.change_p_load, index, factor * p)
            _update_setpoint(self._grid.change_q_load, index, factor * q)
        for index in range(len(self.lines)):
            if index == outage_index:
                self._grid.deactivate_powerline(index)
            else:
                self._grid.reactivate_powerline(index)

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        """Solve the power flow for each point.

        Parameters
        ----------
        x : array_like, shape (n_points, 11) or (11,)

        Returns
        -------
        f : ndarray, shape (n_points, 2)
        g : ndarray, shape (n_points, 103)
            Both are NaN for a point whose power flow diverges.
        """
        points = check_matrix("x", x, self.space.n_variables)
        monitored = np.full((len(points), len(self._lower_limits)), np.nan)
        flows = np.full((len(points), len(self.lines)), np.nan)
        for index, point in enumerate(points):
            if (solution := self._solve_power_flow(point)) is not None:
                monitored[index], flows[index] = solution
        power = (
            np.hstack([monitored[:, :1], points[:, : len(self.unit_buses) - 1]]) / self._base_mva
        )
        f = np.column_stack([self._units.cost(power), self._units.emission(power)])
        g = np.hstack(
            [self._lower_limits - monitored, monitored - self._upper_limits, flows - self._ratings]
        )
        return f, g

    def get_unit_power(self, x: Floats, g: Floats) -> Floats:
        """Return the active power in MW of all six units at one solution, the slack's first."""
        return np.r_[self._lower_limits[0] - g[0], x[: len(self.unit_buses) - 1]]

    def _solve_power_flow(self, x: Floats) -> tuple[Floats, Floats] | None:
        """Return the monitored quantities and the line flows, or None if the solver diverges."""
        grid, dispatched_count = self._grid, len(self.unit_buses) - 1
        for unit, output in enumerate(x[:dispatched_count].tolist(), start=1):
            _update_setpoint(grid.change_p_gen, unit, output)
        for unit, voltage in enumerate(x[dispatched_count:].tolist()):
            _update_setpoint(grid.change_v_gen, unit, voltage)
        # Always from a flat start, so that a result does not depend on earlier evaluations.
        flat_start = np.ones(self._bus_count, dtype=complex)
        voltages = grid.ac_pf(flat_start, _MAX_ITERATIONS, _TOLERANCE_MVA)
        if not len(voltages):
            return None
        p, q, _ = grid.get_gen_res()
        end_flows = (np.hypot(*end[:2]) for end in (grid.get_line_res1(), grid.get_line_res2()))
        return np.concatenate([p[:1], q, np.abs(voltages[self._load_buses])]), np.maximum(
            *end_flows
        )
