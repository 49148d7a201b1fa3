"""Reproduce the experiments of the CRTL-DMOEA and DMOEA/CP papers."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from asktell_dmo.io.atomic import write_atomically
from asktell_dmo.study.comparison import ExperimentRunner
from asktell_dmo.study.papers import crtl, dmoea_cp
from asktell_dmo.study.papers.experiment import Experiment, Reproduction
from asktell_dmo.study.protocols import PROTOCOLS
from asktell_dmo.study.reporting.files import has_plots_extra, write_csv, write_report
from asktell_dmo.study.reporting.tables import Table
from asktell_dmo.study.suites import SUITES
from asktell_dmo.values.errors import Error, make_unknown_name_error

# Each paper's protocol name, and the function that runs its experiments.
_PAPERS = {
    "crtl": ("crtl", crtl.run_experiments),
    "dmoea-cp": ("guo-wei", dmoea_cp.run_experiments),
}


def reproduce_paper(
    paper: str,
    runner: ExperimentRunner,
    output_directory: Path,
    problems: Sequence[str] = (),
    runs: int | None = None,
    tracker_runs: int | None = None,
) -> Reproduction:
    """Run a paper's experiments on `problems`, by default all of them, and write the reports."""
    if paper.casefold() not in _PAPERS:
        raise make_unknown_name_error("paper", paper, _PAPERS)
    if not has_plots_extra():
        raise Error('the figures require the plots extra: pip install ".[plots]"')
    protocol_name, run_experiments = _PAPERS[paper.casefold()]
    protocol = PROTOCOLS[protocol_name]
    cases, suite = protocol.build_cases(*problems), SUITES[protocol.suite]
    for case in cases:
        if case.name not in suite:
            raise make_unknown_name_error("problems", case.name, suite)
    runs = protocol.runs if runs is None else runs
    experiment = Experiment(runner, protocol, runs, runs if tracker_runs is None else tracker_runs)
    reproduction = run_experiments(experiment, cases)
    _write_reproduction(reproduction, output_directory)
    return reproduction


def _write_reproduction(reproduction: Reproduction, directory: Path) -> None:
    from asktell_dmo.study.reporting.figures import encode_png

    tables = [*reproduction.summary_tables, *reproduction.detail_tables]
    write_report(reproduction.main, directory, tables)
    if reproduction.ablation:
        write_report(reproduction.ablation, directory / "ablation")
    for stem, figure in reproduction.figures.items():
        write_atomically(directory / f"{stem}.png", [encode_png(figure)])
    write_csv(directory / "paper.csv", _flatten_tables(tables))


def _flatten_tables(tables: Sequence[Table]) -> Iterator[list[str]]:
    """Yield a header, and then one row per cell."""
    yield ["table", "row", "column", "value"]
    for table in tables:
        for heading, *cells in (*table.rows, *table.footer):
            for column, cell in zip(table.header[1:], cells, strict=True):
                yield [table.title, heading.text, column, cell.text]
