"""The demo's schedule file and summary table."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rich.table import Table

from asktell_dmo.cli.demo.dispatch import DispatchStep
from asktell_dmo.problems.power.ac_network import ACNetwork
from asktell_dmo.problems.power.day import HOURS_PER_STEP, Day
from asktell_dmo.values.errors import format_list


def write_schedule(path: Path, steps: Sequence[DispatchStep], network: ACNetwork, day: Day) -> None:
    """Write one CSV row per step, at full precision: rounding could violate active constraints."""
    buses = network.unit_buses
    header = ["step", "hour", "load_mw", "line_out", "feasible", "evaluations", "front_size"]
    header += [*(f"p{bus}_mw" for bus in buses), *(f"v{bus}_pu" for bus in buses)]
    header += ["cost_per_h", "emission_t_per_h"]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for step in steps:
            load = round(day.load_factors[step.index] * network.nominal_load, 6)
            line = day.outage(step.index)
            # "6 to 7", because a spreadsheet reads "6-7" as a date.
            row = [
                step.index,
                step.index * HOURS_PER_STEP,
                load,
                line and f"{line[0]} to {line[1]}",
            ]
            row += [step.feasible, step.evaluations, len(step.front)]
            if point := step.point:
                row += [
                    *network.get_unit_power(point.x, point.g),
                    *point.x[-len(buses) :],
                    *point.f,
                ]
            writer.writerow(row + [None] * (len(header) - len(row)))


def make_summary_table(steps: Sequence[DispatchStep], day: Day, seconds: float) -> Table:
    """Return the day's totals. `seconds` is the elapsed time of the dispatch."""
    infeasible_steps = [step.index for step in steps if not step.feasible]
    applied_f = [step.point.f for step in steps if step.point is not None]
    cost, emission = HOURS_PER_STEP * np.reshape(applied_f, (-1, 2)).sum(axis=0)
    priced_cost = day.prices["cost"] * cost + day.prices["emission"] * emission
    table = Table(title="A day on the IEEE 30-bus network", show_header=False)
    feasible_count = len(steps) - len(infeasible_steps)
    table.add_row("Steps with a feasible dispatch", f"{feasible_count} of {len(steps)}")
    if infeasible_steps:
        table.add_row("Steps without one", format_list(infeasible_steps, 12))
    if len(applied_f) < len(steps):
        table.add_row("Diverged steps, excluded from the totals", str(len(steps) - len(applied_f)))
    table.add_row("Fuel cost", f"{cost:,.2f} $")
    table.add_row("Emission", f"{emission:,.4f} t")
    table.add_row(f"Priced cost, at {day.prices['emission']:,g} $/t", f"{priced_cost:,.2f} $")
    evaluation_count = sum(step.evaluations for step in steps)
    diverged_count = sum(step.diverged_count for step in steps)
    table.add_row("Power flows", f"{evaluation_count:,} ({diverged_count:,} diverged)")
    table.add_row("Time", f"{seconds:.1f} s")
    return table
