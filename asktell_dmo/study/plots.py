"""Plots of fronts and chosen solutions, as matplotlib figures. Requires the `plots` extra."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from asktell_dmo.kernel.state import State
from asktell_dmo.study.objective_axes import ObjectiveAxes, disable_mathtext
from asktell_dmo.values.population import Point, PopulationView
from asktell_dmo.values.records import Floats
from asktell_dmo.values.validation import check_floats, check_matrix, make_argument_error

_MAX_TIME_SERIES = 6
_MAX_FRONTS = 200


@disable_mathtext
def plot_front(
    front: Any,
    *,
    chosen: Point | None = None,
    truth: Any = None,
    names: Sequence[str] | None = None,
) -> Figure:
    """Plot one front.

    Parameters
    ----------
    front : State, Population, or array_like of shape (n_points, n_objectives)
        The front, or the state whose front is plotted.
    chosen : Point, optional
        A solution to highlight.
    truth : array_like of shape (n_reference_points, n_objectives), optional
        The true front, drawn in the background.
    names : sequence of str, optional
        The axis labels. The default is the objective names of the space.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    ArgumentError
        If the arguments differ in their number of objectives.
    """
    f, names = _extract_objectives(front, names)
    true_front = f[:0] if truth is None else check_matrix("truth", truth, len(names))
    figure = Figure(figsize=(6.4, 4.8), layout="constrained")
    subplot = ObjectiveAxes(figure, 111, names, np.vstack([f, true_front]))
    if len(true_front):
        subplot.draw_points(true_front, "0.75", "true front", size=2)
    subplot.draw_points(f, "tab:blue", "front" if len(f) else "no feasible solution")
    if chosen is not None:
        subplot.draw_points(_stack_chosen([chosen], len(names)), "tab:red", "chosen", size=9)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


@disable_mathtext
def plot_motion(fronts: Iterable[Any], *, names: Sequence[str] | None = None) -> Figure:
    """Plot the fronts of successive steps, coloured by step.

    Parameters
    ----------
    fronts : iterable of (State, Population, or array_like of shape (n_points, n_objectives))
        One front per step. At most 200 evenly spaced ones are drawn.
    names : sequence of str, optional
        The axis labels. The default is the objective names of the space.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    ArgumentError
        If `fronts` is empty, or the fronts differ in their number of objectives.
    """
    matrices, names = _extract_fronts(fronts, names)
    figure = Figure(figsize=(7, 4.8), layout="constrained")
    _draw_fronts(figure, 111, names, _subsample_fronts(matrices))
    return figure


def plot_path(
    fronts: Iterable[Any], chosen: Iterable[Point | None], *, names: Sequence[str] | None = None
) -> Figure:
    """Plot the chosen solutions on the fronts, with a time series of the first six objectives.

    Parameters
    ----------
    fronts : iterable of (State, Population, or array_like of shape (n_points, n_objectives))
        One front per step. At most 200 evenly spaced ones are drawn.
    chosen : iterable of (Point or None)
        The solution chosen at each step, or None if there was none.
    names : sequence of str, optional
        The axis labels. The default is the objective names of the space.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    ArgumentError
        If `fronts` is empty, or the arguments differ in length or in their number of objectives.
    """
    matrices, names = _extract_fronts(fronts, names)
    chosen_f = _stack_chosen(chosen, len(names))
    if len(chosen_f) != len(matrices):
        expected = f"a point or None for each of {len(matrices)} fronts"
        raise make_argument_error("chosen", expected, len(chosen_f))
    return plot_run(names, _subsample_fronts(matrices), chosen_f)


def select_plotted_steps(step_count: int) -> list[int]:
    """Return the evenly spaced step numbers, from 1 to `step_count`, whose fronts are drawn."""
    return np.unique(np.linspace(1, step_count, _MAX_FRONTS).round()).astype(int).tolist()


@disable_mathtext
def plot_run(names: Sequence[str], fronts: Mapping[int, Floats], chosen_f: Floats) -> Figure:
    """Plot the figure of `plot_path` from validated arrays.

    `fronts` is keyed by step number. `chosen_f` has shape (n_steps, n_objectives), with NaN for a
    step without a chosen solution.
    """
    series_names = names[:_MAX_TIME_SERIES]
    figure = Figure(figsize=(11, max(4.5, 1.5 * len(series_names))), dpi=120, layout="constrained")
    grid = figure.add_gridspec(len(series_names), 2)
    subplot = _draw_fronts(figure, grid[:, 0], names, fronts)
    subplot.draw_points(chosen_f, "tab:red", size=6)
    subplot.axes.set(title="The front and the chosen solution of each step")
    front_f = np.vstack(list(fronts.values()))
    front_steps = np.repeat(list(fronts), [len(front) for front in fronts.values()])
    steps = np.arange(1, len(chosen_f) + 1)
    for index, name in enumerate(series_names):
        axes = figure.add_subplot(grid[index, 1])
        axes.plot(front_steps, front_f[:, index], ".", color="0.75", markersize=3, label="front")
        axes.plot(steps, chosen_f[:, index], "o-", color="tab:red", markersize=3, label="chosen")
        if len(empty_steps := steps[np.isnan(chosen_f[:, index])]):
            transform = axes.get_xaxis_transform()
            axes.vlines(empty_steps, 0, 1, "black", ":", transform=transform, label="none chosen")
        axes.set(ylabel=name, xlabel="step" if index == len(series_names) - 1 else "")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if index == 0:
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return figure


def _draw_fronts(
    figure: Figure, position: Any, names: Sequence[str], fronts: Mapping[int, Floats]
) -> ObjectiveAxes:
    subplot = ObjectiveAxes(figure, position, names, np.vstack(list(fronts.values())))
    color_scale = ScalarMappable(Normalize(1, max(*fronts, 2)), "viridis")
    for step, f in fronts.items():
        subplot.draw_points(f, color_scale.to_rgba(np.array(step)))
    figure.colorbar(color_scale, ax=subplot.axes, label="step", ticks=MaxNLocator(integer=True))
    return subplot


def _subsample_fronts(fronts: Sequence[Floats]) -> dict[int, Floats]:
    return {step: fronts[step - 1] for step in select_plotted_steps(len(fronts))}


def _extract_objectives(front: Any, names: Sequence[str] | None) -> tuple[Floats, Sequence[str]]:
    """Return the objective matrix and the axis labels of a state, a population or a matrix."""
    front = front.front if isinstance(front, State) else front
    f = check_floats("front", getattr(front, "f", front))
    if f.ndim != 2 or not f.shape[1]:
        raise make_argument_error("front", "a state, a front or a matrix of objectives", front)
    if names is None:
        has_space = isinstance(front, PopulationView)
        names = front.space.objectives if has_space else [f"f{i}" for i in range(f.shape[1])]
    if len(names) != f.shape[1]:
        raise make_argument_error("names", f"{f.shape[1]} names", names)
    return f, names


def _extract_fronts(
    fronts: Iterable[Any], names: Sequence[str] | None
) -> tuple[list[Floats], Sequence[str]]:
    extracted = [_extract_objectives(front, names) for front in fronts]
    if not extracted:
        raise make_argument_error("fronts", "at least one front", fronts)
    _, names = extracted[0]
    return [check_matrix("fronts", f, len(names)) for f, _ in extracted], names


def _stack_chosen(points: Iterable[Point | None], objective_count: int) -> Floats:
    rows = [
        [np.nan] * objective_count if point is None else getattr(point, "f", point)
        for point in points
    ]
    return check_matrix("chosen", rows, objective_count)
