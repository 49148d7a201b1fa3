"""Write the report of a comparison: CSV files, LaTeX tables and the HTML page."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import attrs

from asktell_dmo.io.atomic import write_atomically
from asktell_dmo.io.csv_writer import encode_csv, format_csv
from asktell_dmo.study.indicators import Score
from asktell_dmo.study.reporting.latex import render_document
from asktell_dmo.study.reporting.metrics import MetricSummary, summarize_metrics
from asktell_dmo.study.reporting.tables import Table
from asktell_dmo.study.results import Comparison
from asktell_dmo.study.statistics import PairwiseTest

HTML_FILE_NAME = "report.html"

type _Summaries = Mapping[str, MetricSummary]


def has_plots_extra() -> bool:
    return bool(find_spec("matplotlib") and find_spec("jinja2"))


def write_csv(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    """Write `rows`, of which the first is the header. NaN becomes an empty cell."""
    rows_without_nan = (
        [None if isinstance(value, float) and math.isnan(value) else value for value in row]
        for row in rows
    )
    write_atomically(path, [encode_csv(format_csv(rows_without_nan))])


def write_report(
    comparison: Comparison, directory: Path, extra_tables: Sequence[Table] = ()
) -> dict[str, MetricSummary]:
    """Write the report, with `extra_tables` first, and return the summaries of its metrics.

    The HTML page is written only if the `plots` extra is installed.
    """
    summaries, runs = summarize_metrics(comparison), comparison.table
    directory.mkdir(parents=True, exist_ok=True)
    write_csv(directory / "runs.csv", [runs.columns, *runs.itertuples(index=False)])
    write_csv(directory / "means.csv", _generate_mean_rows(comparison, summaries))
    write_csv(directory / "environments.csv", _generate_environment_rows(comparison))
    write_csv(directory / "tests.csv", _generate_test_rows(comparison, summaries))
    tables = [*extra_tables, *(summary.table for summary in summaries.values())]
    write_atomically(directory / "tables.tex", [render_document(tables).encode()])
    if has_plots_extra():
        from asktell_dmo.study.reporting.html import render_page

        page = render_page(comparison, next(iter(summaries.values())), tables)
        write_atomically(directory / HTML_FILE_NAME, [page.encode(errors="replace")])
    else:  # The page of an earlier comparison would be mistaken for this one's.
        (directory / HTML_FILE_NAME).unlink(missing_ok=True)
    return summaries


def _generate_mean_rows(comparison: Comparison, summaries: _Summaries) -> Iterator[list[Any]]:
    yield ["case", "algorithm", *summaries]
    for (index, case), name in product(enumerate(comparison.cases), comparison.algorithm_names):
        means = (summary.case_means[name][index] for summary in summaries.values())
        yield [case.label, name, *means]


def _generate_environment_rows(comparison: Comparison) -> Iterator[list[Any]]:
    yield ["case", "algorithm", "seed", "environment", *attrs.fields_dict(Score), "feasible_share"]
    for case, name in product(comparison.cases, comparison.algorithm_names):
        for seed, run in comparison.get_runs(case, name).items():
            rows = zip(run.scores.tolist(), run.feasible_fractions.tolist(), strict=True)
            for k, ((point_count, *scores), fraction) in enumerate(rows, case.first_scored):
                yield [case.label, name, seed, k, int(point_count), *scores, fraction]


def _generate_test_rows(comparison: Comparison, summaries: _Summaries) -> Iterator[list[Any]]:
    yield ["measure", "case", "algorithm", "against", *attrs.fields_dict(PairwiseTest)]
    baseline = comparison.algorithm_names[0]
    for column, summary in summaries.items():
        for label, tests in summary.pairwise_tests.items():
            for name, test in tests.items():
                yield [column, label, name, baseline, *attrs.astuple(test)]
