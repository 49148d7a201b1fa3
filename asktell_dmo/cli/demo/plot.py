"""The demo's figure: the load, the dispatch, and the front of every step."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from asktell_dmo.cli.demo.dispatch import DispatchStep
from asktell_dmo.problems.power.ac_network import ACNetwork
from asktell_dmo.problems.power.day import HOURS_PER_STEP, Day


def save_day_plot(path: Path, steps: Sequence[DispatchStep], network: ACNetwork, day: Day) -> None:
    figure = Figure(figsize=(12, 5.6), layout="constrained")
    axes = figure.subplot_mosaic([["load", "fronts"], ["dispatch", "fronts"]], height_ratios=[2, 3])
    axes["load"].sharex(axes["dispatch"])
    _draw_load(axes["load"], steps, network, day)
    _draw_dispatch(axes["dispatch"], steps, network)
    color_scale = _draw_fronts(axes["fronts"], steps)
    figure.colorbar(color_scale, ax=axes["fronts"], label="Hour")
    figure.savefig(path, dpi=110)


def _draw_load(axes: Axes, steps: Sequence[DispatchStep], network: ACNetwork, day: Day) -> None:
    hour_edges = HOURS_PER_STEP * np.arange(len(steps) + 1)
    load = day.load_factors * network.nominal_load
    axes.stairs(load, hour_edges, baseline=None, color="black", label="Load")
    if day.line and (outage_steps := [step.index for step in steps if day.outage(step.index)]):
        label = f"Line {day.line[0]}-{day.line[1]} out"
        start_hour, end_hour = hour_edges[outage_steps[0]], hour_edges[outage_steps[-1] + 1]
        axes.axvspan(start_hour, end_hour, color="tab:red", alpha=0.15, label=label)
    if infeasible_steps := [step.index for step in steps if not step.feasible]:
        hours = hour_edges[infeasible_steps] + HOURS_PER_STEP / 2
        axes.plot(hours, load[infeasible_steps], "x", color="tab:red", label="No feasible solution")
    axes.set(title="Load", ylabel="MW", xlim=(0, hour_edges[-1]))
    axes.legend(loc="lower center", ncols=3, frameon=False)


def _draw_dispatch(axes: Axes, steps: Sequence[DispatchStep], network: ACNetwork) -> None:
    outputs = np.full((len(steps), len(network.unit_buses)), np.nan)
    for step in steps:
        if step.point is not None:
            outputs[step.index] = network.get_unit_power(step.point.x, step.point.g)
    hour_edges = HOURS_PER_STEP * np.arange(len(steps) + 1)
    labels = [f"Bus {bus}" for bus in network.unit_buses]
    # A step plot needs a value at the last edge too.
    axes.stackplot(hour_edges, np.vstack([outputs, outputs[-1:]]).T, labels=labels, step="post")
    axes.set(title="Dispatch", xlabel="Hour", ylabel="MW")
    axes.legend(
        loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=6, frameon=False, columnspacing=1
    )


def _draw_fronts(axes: Axes, steps: Sequence[DispatchStep]) -> ScalarMappable:
    color_scale = ScalarMappable(Normalize(0, HOURS_PER_STEP * len(steps)), "viridis")
    colors = color_scale.to_rgba(HOURS_PER_STEP * np.arange(len(steps)))
    for step, color in zip(steps, colors, strict=True):
        axes.plot(*step.front.f.T, color=color, linewidth=0.9)
    chosen_f = np.reshape([step.point.f for step in steps if step.point and step.feasible], (-1, 2))
    axes.plot(*chosen_f.T, "o", color="tab:red", markersize=3, label="Chosen at the day's prices")
    axes.set(title="The front at each step", xlabel="Cost ($/h)", ylabel="Emission (t/h)")
    axes.legend(frameon=False)
    return color_scale
