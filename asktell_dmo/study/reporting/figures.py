"""Figures of a comparison. Requires the `plots` extra."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from asktell_dmo.study.cases import Case
from asktell_dmo.study.indicators import IGD_CAP
from asktell_dmo.study.objective_axes import ObjectiveAxes, disable_mathtext
from asktell_dmo.study.results import Comparison
from asktell_dmo.study.runs import RunResult
from asktell_dmo.study.statistics import ALPHA, FriedmanTest
from asktell_dmo.values.records import Floats

# The dark colours of tab20, then the light ones. Its grey pair is reserved for reference fronts.
_COLORS = [
    to_hex(colormaps["tab20"](index))
    for index in (*range(0, 20, 2), *range(1, 20, 2))
    if index not in (14, 15)
]
_MAX_CHANGE_LINES = 100
_MAX_MARKERS = 40
_MIN_PLOTTED_IGD = 1e-12  # A logarithmic axis cannot show 0.

# Returns the clock values and the plotted values for one algorithm's runs.
type _CurveFunction = Callable[[Case, list[RunResult]], tuple[Floats, Floats]]


def get_color(algorithm_index: int) -> str:
    return _COLORS[algorithm_index % len(_COLORS)]


def encode_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The font may lack characters of a user's name, which the tables show correctly.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()


@disable_mathtext
def plot_igd(comparison: Comparison, cases: Sequence[Case]) -> Figure:
    """Plot the median IGD over the runs. Without a feasible solution, IGD is drawn at the cap."""
    return _plot_curves(comparison, cases, _compute_igd_curve, yscale="log", ylabel="IGD")


@disable_mathtext
def plot_feasible_fraction(comparison: Comparison, cases: Sequence[Case]) -> Figure:
    """Plot the mean feasible fraction of the population at the end of each environment."""
    return _plot_curves(
        comparison,
        cases,
        _compute_feasibility_curve,
        ylim=(-0.05, 1.05),
        ylabel="feasible fraction",
    )


def _compute_igd_curve(case: Case, runs: list[RunResult]) -> tuple[Floats, Floats]:
    if len(runs[0].trace):
        clock, igd = runs[0].trace[:, 0], np.array([run.trace[:, 1] for run in runs])
    else:
        clock, igd = _get_scoring_times(case), np.array([run.igd for run in runs])
    median = np.median(np.where(np.isinf(igd), IGD_CAP, igd), axis=0)
    return clock, np.maximum(median, _MIN_PLOTTED_IGD)


def _compute_feasibility_curve(case: Case, runs: list[RunResult]) -> tuple[Floats, Floats]:
    return _get_scoring_times(case), np.mean([run.feasible_fractions for run in runs], axis=0)


def _get_scoring_times(case: Case) -> Floats:
    environments = range(case.first_scored, case.last + 1)
    return np.array([case.get_cumulative_budget(k) for k in environments], dtype=float)


def _plot_curves(
    comparison: Comparison, cases: Sequence[Case], compute_curve: _CurveFunction, **options: Any
) -> Figure:
    """Plot one subplot per case, with one curve per algorithm. `options` configure the axes."""
    column_count = 1 if len(cases) == 1 else 2 if len(cases) == 4 or cases[0].traced else 3
    row_count = math.ceil(len(cases) / column_count)
    figure = Figure(figsize=(11, max(2.3 * row_count + 0.7, 4)), layout="constrained")
    for position, case in enumerate(cases, 1):
        axes = figure.add_subplot(row_count, column_count, position, title=case.label, **options)
        clock_unit = case.population if case.rules.clock == "generation" else 1
        for index, name in enumerate(comparison.algorithm_names):
            if runs := comparison.get_runs(case, name):
                clock, values = compute_curve(case, list(runs.values()))
                marker = "." if len(clock) <= _MAX_MARKERS else ""
                color = get_color(index)
                axes.plot(clock / clock_unit, values, color=color, lw=1, marker=marker, ms=4)
        if case.last <= _MAX_CHANGE_LINES:
            changes = [case.get_cumulative_budget(k) / clock_unit for k in range(case.last)]
            transform = axes.get_xaxis_transform()
            axes.vlines(changes, 0, 1, "0.88", lw=0.7, zorder=0, transform=transform)
        _configure_ticks(axes)
    figure.supxlabel(f"{cases[0].rules.clock}s; grey lines are changes", fontsize="medium")
    _add_legend(figure, comparison.algorithm_names)
    return figure


def _configure_ticks(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if axes.get_yscale() == "log":
        decades = np.ptp(np.log10(axes.get_ylim()))
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if decades > 2 else (1, 2, 5)))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.yaxis.set_minor_locator(NullLocator())


def _add_legend(figure: Figure, names: Sequence[str]) -> None:
    handles = [Line2D([], [], color=get_color(index), linewidth=3) for index in range(len(names))]
    labels = [f" {name}" for name in names]  # matplotlib hides labels that start with "_".
    figure.legend(
        handles, labels, loc="outside upper center", ncols=min(len(names), 6), frameon=False
    )


@disable_mathtext
def plot_fronts(comparison: Comparison, case: Case, environments: Sequence[int]) -> Figure:
    """Plot the fronts of each algorithm's first run over the reference fronts."""
    figure, runs = Figure(figsize=(11, 8), layout="constrained"), comparison.get_first_runs(case)
    grid = figure.add_gridspec(math.ceil(len(environments) / 2), 2)
    for index, k in enumerate(environments):
        reference_front = next(iter(runs.values())).reference_fronts[k - case.first_scored]
        subplot = ObjectiveAxes(figure, grid[index], case.space.objectives, reference_front)
        subplot.draw_points(reference_front, "0.8", size=8)
        fronts = {name: run.fronts[k - case.first_scored] for name, run in runs.items()}
        for name, f in fronts.items():
            subplot.draw_points(f, get_color(comparison.algorithm_names.index(name)))
        title = f"{case.label}, environment {k}"
        if infeasible_names := [name for name, f in fronts.items() if not len(f)]:
            title += f"\nno feasible solution: {', '.join(infeasible_names)}"
        subplot.axes.set_title(title, fontsize="medium")
    _add_legend(figure, comparison.algorithm_names)
    return figure


@disable_mathtext
def plot_critical_difference(test: FriedmanTest) -> Figure:
    """Plot mean ranks, with bars over groups that do not differ significantly (Demsar, 2006)."""
    names = sorted(test.mean_ranks, key=test.mean_ranks.__getitem__)
    ranks, count = np.array([test.mean_ranks[name] for name in names]), len(names)
    groups = _find_rank_groups(ranks, test.critical_difference if test.p < ALPHA else np.inf)
    left_count, label_offset = math.ceil(count / 2), 0.4 * len(groups) + 0.8
    height = left_count + label_offset
    figure = Figure(figsize=(9, 1.3 + 0.3 * height), layout="constrained")
    axes = figure.add_subplot(xlim=(0.8, count + 0.2), ylim=(height - 0.5, 0), yticks=[])
    axes.set_xticks(range(1, count + 1))
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    for index, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        if index < left_count:
            x, y, alignment = 0.8, label_offset + index, "right"
        else:
            x, y, alignment = count + 0.2, label_offset + count - 1 - index, "left"
        color = get_color(list(test.mean_ranks).index(name))
        axes.plot([rank, rank, x], [0, y, y], color=color, linewidth=1.5)
        axes.text(x, y, f" {name} ({rank:.2f}) ", ha=alignment, va="center")
    title = f"Mean rank over {test.case_count} case{'s' * (test.case_count > 1)}"
    if not math.isnan(test.p):
        title += f"; critical difference {test.critical_difference:.2f}"
        for level, (first, last) in enumerate(groups, 1):
            axes.plot(ranks[[first, last]], [0.4 * level] * 2, color="black", linewidth=4)
    axes.set_title(title, fontsize="medium")
    return figure


def _find_rank_groups(ranks: Floats, max_difference: float) -> list[tuple[int, int]]:
    """Return the first and last index of each maximal group of similar sorted `ranks`."""
    groups: list[tuple[int, int]] = []
    last_indices = ranks.searchsorted(ranks + max_difference, side="right") - 1
    for first, last in enumerate(last_indices.tolist()):
        if last > first and (not groups or last > groups[-1][1]):
            groups.append((first, last))
    return groups
