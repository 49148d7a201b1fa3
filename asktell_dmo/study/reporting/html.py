"""Render a comparison as one self-contained HTML page. Requires the `plots` extra."""

import base64
import math
import platform
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from asktell_dmo.study.cache_keys import get_versions
from asktell_dmo.study.cases import Case
from asktell_dmo.study.indicators import IGD_CAP
from asktell_dmo.study.reporting import figures
from asktell_dmo.study.reporting.metrics import MetricSummary
from asktell_dmo.study.reporting.rendering import render_template
from asktell_dmo.study.reporting.tables import Table, make_text_row
from asktell_dmo.study.results import Comparison
from asktell_dmo.values.records import Floats

_CASES_PER_FIGURE = 12
_MAX_FRONT_POINTS = 300
_MAX_ENVIRONMENTS = 60
_MAX_LISTED_FAILURES = 50
_REFERENCE_COLOR = "#c8c8c8"


def render_page(comparison: Comparison, primary: MetricSummary, tables: Sequence[Table]) -> str:
    """Return the page, with the algorithms ranked by the `primary` metric."""
    names, failures = comparison.algorithm_names, list(comparison.failures.items())
    cases = [
        case for case in comparison.cases if any(comparison.get_runs(case, name) for name in names)
    ]
    constrained_cases = [case for case in cases if case.space.constraints]
    rank_image = None
    if len(names) > 1:
        rank_image = _encode_data_url(figures.plot_critical_difference(primary.friedman_test))
    return render_template(
        "comparison.html",
        comparison=comparison,
        rules=comparison.protocol.rules,
        tables=tables,
        budget_table=_make_budget_table(comparison),
        primary=primary,
        igd_cap=f"{IGD_CAP:g}",
        rank_image=rank_image,
        igd_images=_plot_images(figures.plot_igd, comparison, cases),
        feasibility_images=_plot_images(
            figures.plot_feasible_fraction, comparison, constrained_cases
        ),
        front_data=[
            _collect_front_data(comparison, case)
            for case in cases
            if comparison.get_first_runs(case)
        ],
        failures=failures[:_MAX_LISTED_FAILURES],
        failure_count=len(failures),
        versions={"Python": platform.python_version()} | get_versions(),
    )


def _plot_images(
    plot: Callable[[Comparison, Sequence[Case]], Figure], comparison: Comparison, cases: list[Case]
) -> list[str]:
    groups = batched(cases, _CASES_PER_FIGURE, strict=False)
    return [_encode_data_url(plot(comparison, group)) for group in groups]


def _encode_data_url(figure: Figure) -> str:
    return f"data:image/png;base64,{base64.b64encode(figures.encode_png(figure)).decode()}"


def _make_budget_table(comparison: Comparison) -> Table:
    header = [
        "Case",
        "Population",
        "First environment",
        "Later environments",
        "Scored",
        "Reference",
    ]
    rows = []
    for case in comparison.cases:
        if case.label in comparison.union_scored_labels:
            reference = "union of all runs, normalised"
        else:
            reference = "true front, normalised" if case.generated else "true front"
        counts = (f"{count:,}" for count in (case.population, case.first_budget, case.budget))
        scored = f"{case.first_scored} to {case.last}"
        rows.append(make_text_row([case.label, *counts, scored, reference]))
    return Table("Budgets, in charged evaluations", header, rows)


def _collect_front_data(comparison: Comparison, case: Case) -> dict[str, Any]:
    """Return the data that fronts.js plots for `case`. The first series is the reference front."""
    runs = comparison.get_first_runs(case)
    reference_fronts = next(iter(runs.values())).reference_fronts
    indices = range(0, len(reference_fronts), math.ceil(len(reference_fronts) / _MAX_ENVIRONMENTS))

    def make_series(name: str, color: str, fronts: list[Floats]) -> dict[str, Any]:
        points = [_compress_front(fronts[index]) for index in indices]
        return {"name": name, "color": color, "points": points}

    is_union = case.label in comparison.union_scored_labels
    reference_name = "union front" if is_union else "true front"
    series = [make_series(reference_name, _REFERENCE_COLOR, reference_fronts)]
    for name, run in runs.items():
        color = figures.get_color(comparison.algorithm_names.index(name))
        series.append(make_series(name, color, run.fronts))
    return {
        "label": case.label,
        "objectives": case.space.objectives,
        "environments": [case.first_scored + index for index in indices],
        "series": series,
    }


def _compress_front(f: Floats) -> list[list[float]]:
    """Subsample `f`, and round it to a thousandth of each objective's range."""
    f = f[:: 1 + len(f) // _MAX_FRONT_POINTS]
    ranges = np.ptp(f, axis=0) if len(f) else np.zeros(f.shape[1])
    # A constant objective has no range to round by, so it keeps all its digits.
    decimals = [3 - math.floor(math.log10(extent)) if extent else 300 for extent in ranges]
    return [list(map(round, point, decimals, strict=True)) for point in f.tolist()]
