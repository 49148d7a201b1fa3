"""The experiments of Zhang, Qian and Zhang (2023), compared with their published tables."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import attrs
import numpy as np

from asktell_dmo.study.cases import Case
from asktell_dmo.study.papers.experiment import Experiment, Reproduction
from asktell_dmo.study.reporting.metrics import METRICS, MetricSummary
from asktell_dmo.study.reporting.tables import (
    Table,
    format_number,
    make_evaluations_row,
    make_number_row,
    make_text_row,
)
from asktell_dmo.study.results import Comparison
from asktell_dmo.study.statistics import run_friedman_test
from asktell_dmo.values.records import Floats

PAPER_ALGORITHMS = ("crtl", "moead-kf", "pps", "tr-moead", "kt-moead")
_ALGORITHM_NAMES = {
    "CRTL-MOEA/D": "crtl",
    "CRTL-MOEA/D_C": "crtl-c",
    "CRTL-MOEA/D_T": "crtl-t",
    "MOEA/D-KF": "moead-kf",
    "PPS": "pps",
    "Tr-MOEA/D": "tr-moead",
    "KT-MOEA/D": "kt-moead",
}


def read_published_table(name: str) -> Any:
    """Return a table of the paper as a DataFrame, indexed by case label and algorithm name."""
    import pandas as pd

    frame = pd.read_csv(Path(__file__).parent / "data" / f"crtl_table{name}.csv")
    n_t = frame.n_t.astype(str) if "n_t" in frame else "10"  # See data/CREDITS.md.
    return frame.set_index([frame.problem + " n_t=" + n_t, frame.algorithm.map(_ALGORITHM_NAMES)])


def run_experiments(experiment: Experiment, cases: Sequence[Case]) -> Reproduction:
    """Run the main comparison, and the ablation on those of `cases` that the paper ablates."""
    from asktell_dmo.study.reporting.figures import plot_critical_difference, plot_igd

    main = experiment.compare_algorithms(cases, [*PAPER_ALGORITHMS, "tracker"])
    migd, mhv, seconds = (MetricSummary(main, METRICS[key]) for key in ("migd", "mhv", "seconds"))
    published_migd, published_mhv = read_published_table("1_migd"), read_published_table("2_mhv")
    summary_tables = [
        _make_summary_table(migd, published_migd),
        _make_summary_table(mhv, published_mhv),
        _make_first_environment_table(main, published_migd),
    ]
    detail_tables = [_make_case_table(migd, published_migd), _make_case_table(mhv, published_mhv)]
    if (timing_table := _make_case_table(seconds, read_published_table("4_seconds"))).rows:
        summary_tables.append(timing_table)
    ablation, published_ablation = None, read_published_table("3_ablation")
    if ablated := [case for case in cases if (case.label, "crtl") in published_ablation.index]:
        ablation = experiment.compare_algorithms(ablated, ["crtl", "crtl-c", "crtl-t"])
        ablation_migd = MetricSummary(ablation, METRICS["migd"])
        summary_tables.append(_make_case_table(ablation_migd, published_ablation, "Ablation"))
    figures = {
        "igd": plot_igd(main, [case for case in cases if case.n_t == 10]),
        "ranks": plot_critical_difference(migd.friedman_test),
    }
    return Reproduction(main, ablation, summary_tables, detail_tables, figures)


def _make_case_table(summary: MetricSummary, published: Any, title: str = "") -> Table:
    """Return the mean of each published case, with the published mean in parentheses."""
    metric, names = summary.metric, summary.comparison.algorithm_names
    published_means, rows = published["mean"].to_dict(), []
    for index, label in enumerate(summary.samples):
        if (label, "crtl") not in published_means:
            continue
        means = (summary.case_means[name][index] for name in names)
        row = make_number_row(label, means, metric.sign)
        for column, name in enumerate(names, 1):
            if (label, name) in published_means:
                text = f"{row[column].text} ({published_means[label, name]:.4f})"
                row[column] = attrs.evolve(row[column], text=text)
        rows.append(row)
    return Table(
        f"{title or metric.title} beside the paper",
        ["Case", *names],
        rows,
        [make_evaluations_row(summary.comparison)],
        f"{metric.title}, with the published value in parentheses.",
    )


def _make_summary_table(summary: MetricSummary, published: Any) -> Table:
    """Return the aggregates of one metric over the cases, as measured and as published."""
    metric, names = summary.metric, summary.comparison.algorithm_names
    labels, sign = list(summary.samples), metric.sign
    published_rows = {name: published.xs(name, level=1).loc[labels] for name in PAPER_ALGORITHMS}
    # Multiplied by `sign`, so that lower is better.
    measured_values = {name: sign * np.array(summary.case_means[name]) for name in names}
    published_values = {
        name: sign * rows["mean"].to_numpy() for name, rows in published_rows.items()
    }
    published_best = np.min(list(published_values.values()), axis=0)
    published_means = {
        name: format_number(metric.compute_mean(rows["mean"]))
        for name, rows in published_rows.items()
    }
    # Measured verdicts describe the other algorithm, whereas published verdicts describe CRTL.
    measured_verdicts = {
        name: "{worse}/{tie}/{better}".format_map(summary.count_verdicts(name))
        for name in names[1:]
    }
    published_verdicts = {
        name: "{better}/{tie}/{worse}".format_map(Counter(published_rows[name].crtl_vs_this))
        for name in PAPER_ALGORITHMS[1:]
    }
    twice_as_bad_counts = {
        name: np.sum(measured_values[name] > 2.0**sign * published_values[name])
        for name in PAPER_ALGORITHMS
    }
    better_counts = {name: np.sum(measured_values[name] < published_best) for name in names}
    texts_by_heading: dict[str, Mapping[str, object]] = {
        f"{metric.mean_label}, paper": published_means,
        "Mean rank of the five, here": _format_mean_ranks(measured_values),
        "Mean rank of the five, paper": _format_mean_ranks(published_values),
        "CRTL better/tie/worse, here": measured_verdicts,
        "CRTL better/tie/worse, paper": published_verdicts,
        "Cases over twice as bad as published": twice_as_bad_counts,
        "Cases better than the paper's best": better_counts,
    }
    rows = [make_number_row(f"{metric.mean_label}, here", summary.overall_means.values(), sign)]
    for heading, texts in texts_by_heading.items():
        rows.append(make_text_row([heading, *(texts.get(name, "") for name in names)]))
    title = f"{metric.title} over {len(labels)} cases"
    return Table(title, ["", *names], rows, [make_evaluations_row(summary.comparison)])


def _format_mean_ranks(values: Mapping[str, Floats]) -> dict[str, str]:
    test = run_friedman_test({name: values[name] for name in PAPER_ALGORITHMS})
    return {name: format_number(rank) for name, rank in test.mean_ranks.items()}


def _make_first_environment_table(main: Comparison, published: Any) -> Table:
    """Return the effect of environment 0, which bounds MIGD below whatever the response does."""
    exceeding_counts, later_migds = [], []
    for name in PAPER_ALGORITHMS:
        mean_igds = {
            case.label: np.mean([run.igd for run in runs.values()], axis=0)
            for case in main.cases
            if (runs := main.get_runs(case, name))
        }
        exceeding_counts.append(
            sum(
                igd[0] / len(igd) > published["mean"][label, name]
                for label, igd in mean_igds.items()
            )
        )
        later_migds.append(
            geometric_mean([igd[1:].mean() for igd in mean_igds.values()] or [math.nan])
        )
    rows = [
        make_text_row(["Cases where it alone exceeds the published MIGD", *exceeding_counts]),
        make_number_row("Geometric mean of MIGD without it", later_migds),
    ]
    footer = [make_evaluations_row(main)[: 1 + len(PAPER_ALGORITHMS)]]
    return Table("The first environment", ["", *PAPER_ALGORITHMS], rows, footer)
