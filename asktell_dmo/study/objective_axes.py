"""Axes for objective vectors of any dimension. Requires the `plots` extra."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from asktell_dmo.numerics.dominance import normalize_objectives
from asktell_dmo.values.records import Floats

# A decorator for plots with user-defined names: "$/h or $/day" must not be parsed as mathtext.
disable_mathtext = rc_context({"text.parse_math": False})


class ObjectiveAxes:
    """A scatter plot for two or three objectives, and parallel coordinates for any other number.

    Parallel coordinates are normalised by the range of `extent`, of shape (n_points, n_objectives).
    """

    def __init__(self, figure: Figure, position: Any, names: Sequence[str], extent: Floats) -> None:
        projection = "3d" if len(names) == 3 else None
        self.axes = cast(Any, figure.add_subplot(position, projection=projection))  # Axes or Axes3D
        self._extent = extent if len(extent) else np.zeros((1, len(names)))
        if len(names) == 2:
            self.axes.set(xlabel=names[0], ylabel=names[1])
        elif len(names) == 3:
            self.axes.set(xlabel=names[0], ylabel=names[1], zlabel=names[2])
            self.axes.view_init(elev=22, azim=40)
            self.axes.set_box_aspect(None, zoom=0.88)
            self.axes.locator_params(nbins=4)
        else:
            ranges = zip(names, self._extent.min(axis=0), self._extent.max(axis=0), strict=True)
            labels = [f"{name}\n{lower:.3g} to\n{upper:.3g}" for name, lower, upper in ranges]
            self.axes.set_xticks(range(len(names)), labels)
            self.axes.set_yticks([0, 1], ["min", "max"])
            self.axes.grid(axis="x")

    def draw_points(
        self, f: Floats, color: Any, label: str | None = None, size: float = 3.5
    ) -> None:
        """Draw `f`, of shape (n_points, n_objectives)."""
        style = {"color": color, "markersize": size, "label": label}
        if f.shape[1] in (2, 3):
            self.axes.plot(*f.T, "o", markeredgewidth=0, **style)
            return
        # One line broken by NaN renders much faster than one line per point.
        y = np.column_stack([normalize_objectives(f, self._extent), np.full(len(f), np.nan)])
        x = np.resize(np.arange(y.shape[1]), y.size)
        self.axes.plot(x, y.ravel(), ".-", linewidth=size / 5, **style)
