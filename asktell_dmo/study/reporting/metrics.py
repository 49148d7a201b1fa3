"""Aggregate each metric of a comparison: means, statistical tests, ranks and its table."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from statistics import fmean, geometric_mean, stdev

import attrs
import numpy as np

from asktell_dmo.study.indicators import IGD_CAP
from asktell_dmo.study.reporting.tables import Cell, Table, make_evaluations_row, make_number_row
from asktell_dmo.study.results import Comparison
from asktell_dmo.study.statistics import (
    ALPHA,
    FriedmanTest,
    PairwiseTest,
    run_friedman_test,
    run_pairwise_tests,
)

_VERDICT_SYMBOLS = {"better": "+", "tie": "=", "worse": "-", "too few runs": "?"}


@attrs.frozen
class Metric:
    """A column of `Comparison.table`.

    `sign` is 1 if lower is better, -1 if higher is better, and 0 if the metric is not tested.
    """

    column: str
    title: str
    sign: int = 0
    note: str = ""
    is_geometric: bool = False

    @property
    def mean_label(self) -> str:
        return "Geometric mean" if self.is_geometric else "Mean"

    def compute_mean(self, values: Iterable[float]) -> float:
        """Return the mean of one value per case, or NaN if any is NaN."""
        values = list(values)
        if np.isnan(values).any():
            return math.nan
        return geometric_mean(values) if self.is_geometric else fmean(values)


_FEASIBLE_NOTE = "Over the environments with a feasible solution."
_CAP_NOTE = f"IGD is capped at {IGD_CAP:g}, which is also the score without a feasible solution."
METRICS = {
    metric.column: metric
    for metric in (
        Metric("capped_migd", "Capped MIGD", 1, _CAP_NOTE, is_geometric=True),
        Metric("migd", "MIGD", 1, _FEASIBLE_NOTE, is_geometric=True),
        Metric("mhv", "MHV", -1, _FEASIBLE_NOTE),
        Metric("mean_hypervolume_ratio", "Hypervolume ratio", -1, _FEASIBLE_NOTE),
        Metric("mean_spacing", "Spacing", 1, "Over the environments with two feasible solutions."),
        Metric("infeasible", "Environments without a feasible solution", note="Mean per run."),
        Metric("feasible_share", "Feasible fraction of the population"),
        Metric("evaluations", "Evaluations", note="Per run, including uncharged evaluations."),
        Metric("seconds", "CPU seconds", note="Per run, excluding evaluation and scoring."),
        Metric("response_seconds", "CPU seconds of the response", note="Included in CPU seconds."),
    )
}


def _drop_nan(values: Iterable[float]) -> list[float]:
    return [value for value in values if not math.isnan(value)]


@attrs.frozen(eq=False)
class MetricSummary:
    """The statistics of one metric. The first algorithm is the baseline of the tests."""

    comparison: Comparison
    metric: Metric

    @cached_property
    def samples(self) -> dict[str, dict[str, dict[int, float]]]:
        """The values of the completed runs, by case label, algorithm name and seed."""
        names, table = self.comparison.algorithm_names, self.comparison.table
        samples: dict[str, dict[str, dict[int, float]]] = {
            case.label: {name: {} for name in names} for case in self.comparison.cases
        }
        completed = table.loc[table.error == "", ["case", "algorithm", "seed", self.metric.column]]
        for label, name, seed, value in completed.itertuples(index=False):
            samples[label][name][seed] = float(value)
        return samples

    @cached_property
    def case_means(self) -> dict[str, list[float]]:
        """Each algorithm's mean over its runs, for each case. NaN values are omitted."""
        return {
            name: [
                fmean(_drop_nan(by_algorithm[name].values()) or [math.nan])
                for by_algorithm in self.samples.values()
            ]
            for name in self.comparison.algorithm_names
        }

    @cached_property
    def overall_means(self) -> dict[str, float]:
        """Each algorithm's mean over the cases."""
        return {name: self.metric.compute_mean(means) for name, means in self.case_means.items()}

    @cached_property
    def pairwise_tests(self) -> dict[str, dict[str, PairwiseTest]]:
        """The tests against the baseline, by case label and algorithm name."""
        if not (sign := self.metric.sign):
            return {}
        tests, paired = {}, self.comparison.protocol.rules.paired
        for label, by_algorithm in self.samples.items():
            minimized = {
                name: {seed: sign * value for seed, value in sample.items()}
                for name, sample in by_algorithm.items()
            }
            baseline = minimized.pop(self.comparison.algorithm_names[0])
            tests[label] = run_pairwise_tests(baseline, minimized, paired=paired)
        return tests

    @cached_property
    def friedman_test(self) -> FriedmanTest:
        return run_friedman_test(
            {name: self.metric.sign * np.array(means) for name, means in self.case_means.items()}
        )

    def count_verdicts(self, name: str) -> Mapping[str, int]:
        """Return the number of cases with each verdict on algorithm `name`."""
        return Counter(tests[name].verdict for tests in self.pairwise_tests.values())

    @cached_property
    def table(self) -> Table:
        metric, names = self.metric, self.comparison.algorithm_names
        rows = [self._make_case_row(index, label) for index, label in enumerate(self.samples)]
        footer = [make_number_row(metric.mean_label, self.overall_means.values(), metric.sign)]
        notes = [metric.note]
        if metric.sign:
            notes.append("Mean (standard deviation) over the runs.")
        if metric.sign and len(names) > 1:
            footer.append(make_number_row("Mean rank", self.friedman_test.mean_ranks.values(), 1))
            verdict_cells = map(self._make_verdicts_cell, names[1:])
            footer.append([Cell("Better/tie/worse"), Cell(""), *verdict_cells])
            notes.append(self._format_legend())
        if metric.column != "evaluations":
            footer.append(make_evaluations_row(self.comparison))
        return Table(metric.title, ["Case", *names], rows, footer, " ".join(notes).strip())

    def _make_case_row(self, case_index: int, label: str) -> list[Cell]:
        means = (means[case_index] for means in self.case_means.values())
        heading, *mean_cells = make_number_row(label, means, self.metric.sign)
        row = [heading]
        for cell, (name, sample) in zip(mean_cells, self.samples[label].items(), strict=True):
            values, text = _drop_nan(sample.values()), cell.text
            if self.metric.sign and len(values) > 1:
                text += f" ({stdev(values):.2g})"
            if len(values) < (expected_count := len(self.comparison.seeds[name])):
                text += f" [{len(values)} of {expected_count} runs]"
            test = self.pairwise_tests.get(label, {}).get(name)
            row.append(Cell(text, cell.is_best, _VERDICT_SYMBOLS[test.verdict] if test else ""))
        return row

    def _make_verdicts_cell(self, name: str) -> Cell:
        counts = self.count_verdicts(name)
        if counts["too few runs"] == len(self.pairwise_tests):
            return Cell("too few runs")
        return Cell("{better}/{tie}/{worse}".format_map(counts))

    def _format_legend(self) -> str:
        baseline, *others = self.comparison.algorithm_names
        test = "signed-rank" if self.comparison.protocol.rules.paired else "rank-sum"
        legend = (
            f"Against {baseline}: + better, = no significant difference, - worse "
            f"(Wilcoxon {test} test at {ALPHA}, with Holm's correction in each row)."
        )
        if any(self.count_verdicts(name)["too few runs"] for name in others):
            legend += " ? means too few runs for any difference to be significant."
        return legend


def summarize_metrics(comparison: Comparison) -> dict[str, MetricSummary]:
    """Return the summaries of the relevant metrics by column, with the primary metric first."""
    has_infeasible_environment = (comparison.table.infeasible > 0).any()
    if has_infeasible_environment:
        columns = ["capped_migd", "migd"]
    else:
        columns = ["capped_migd" if comparison.protocol.rules.capped else "migd"]
    columns += ["mhv", "mean_hypervolume_ratio", "mean_spacing"]
    if has_infeasible_environment or (comparison.table.feasible_share < 1).any():
        columns += ["infeasible", "feasible_share"]
    columns += ["evaluations", "seconds", "response_seconds"]
    return {column: MetricSummary(comparison, METRICS[column]) for column in columns}
