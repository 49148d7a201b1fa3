"""`asktell-dmo compare` and `reproduce`: run benchmarks, and print and write their reports.

`study` is imported inside the functions, so that `asktell-dmo --help` starts quickly.
"""

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from asktell_dmo.algorithms import ALGORITHMS
from asktell_dmo.values.errors import ArgumentError, Error, make_unknown_name_error
from asktell_dmo.values.validation import make_argument_error

if TYPE_CHECKING:
    from asktell_dmo.study.comparison import ExperimentRunner
    from asktell_dmo.study.reporting.tables import Table
    from asktell_dmo.study.results import Comparison

_MAX_N_T_DIGITS = 9

_OutOption = Annotated[
    Path, Option(help="Output directory for the runs and the report. A later call resumes from it.")
]
_RunsOption = Annotated[int | None, Option(help="Runs per case; by default the protocol's.")]
_WorkersOption = Annotated[int | None, Option(help="Concurrent runs; by default one per core.")]
_SchedulerOption = Annotated[str | None, Option(help="Address of a Dask scheduler to run on.")]


def compare(
    problems: Annotated[str, Option(help="Comma-separated problems, suites or module:name.")] = "",
    algorithms: Annotated[str, Option(help="Comma-separated names or module:name.")] = "tracker",
    protocol: Annotated[str, Option(help="default, scarce, crtl, guo-wei or cec2018.")] = "default",
    runs: _RunsOption = None,
    out: _OutOption = Path("results"),
    first_seed: Annotated[int, Option(help="Seed of the first run.")] = 1,
    clock: Annotated[str | None, Option(help="evaluation or generation.")] = None,
    population: Annotated[int | None, Option(help="Population size.")] = None,
    n_t: Annotated[str, Option(help="Comma-separated numbers of changes per unit of time.")] = "",
    generations: Annotated[int | None, Option(help="Generations per environment.")] = None,
    first_generations: Annotated[int | None, Option(help="Generations in environment 0.")] = None,
    changes: Annotated[int | None, Option(help="Changes per run.")] = None,
    trace: Annotated[bool, Option(help="Record the IGD after every generation.")] = False,
    workers: _WorkersOption = None,
    scheduler: _SchedulerOption = None,
) -> None:
    """Compare algorithms on problems. The first algorithm is the baseline of the tests."""
    from asktell_dmo.problems import names
    from asktell_dmo.study.protocols import resolve_protocol
    from asktell_dmo.study.suites import SUITES

    configured_protocol = resolve_protocol(protocol).replace_settings(
        clock,
        population=population,
        n_t=_parse_n_t(n_t) or None,
        generations=generations,
        first_generations=first_generations,
        changes=changes,
    )
    resolved_problems = [
        _resolve_name("problems", name, [*SUITES, *names()]) for name in _split_list(problems)
    ]
    resolved_algorithms = {
        name: _resolve_name("algorithms", name, ALGORITHMS) for name in _split_list(algorithms)
    }
    with _open_runner(out, workers, scheduler) as runner:
        comparison = runner.run_comparison(
            configured_protocol,
            resolved_problems,
            resolved_algorithms,
            runs=runs,
            first_seed=first_seed,
            trace=trace,
        )
    from asktell_dmo.study.reporting.files import write_report

    summaries = write_report(comparison, out)
    tables = [next(iter(summaries.values())).table]
    if (comparison.table.infeasible > 0).any():
        tables.append(summaries["infeasible"].table)
    _print_report(tables, out)
    _check_failures([comparison])


def reproduce(
    paper: Annotated[str, Argument(help="crtl or dmoea-cp.")],
    out: _OutOption = Path("results"),
    runs: _RunsOption = None,
    tracker_runs: Annotated[int | None, Option(help="Runs of tracker, the slowest.")] = None,
    problems: Annotated[str, Option(help="Comma-separated subset of the paper's problems.")] = "",
    workers: _WorkersOption = None,
    scheduler: _SchedulerOption = None,
) -> None:
    """Reproduce a paper's experiments, and compare the results with its claims."""
    from asktell_dmo.study.papers import reproduce_paper

    with _open_runner(out, workers, scheduler) as runner:
        result = reproduce_paper(paper, runner, out, _split_list(problems), runs, tracker_runs)
    _print_report(result.summary_tables, out)
    _check_failures(result.comparisons)


def _split_list(text: str) -> list[str]:
    """Return the distinct items of a list that is separated by commas or spaces."""
    return list(dict.fromkeys(text.replace(",", " ").split()))


def _parse_n_t(text: str) -> list[int]:
    items = _split_list(text)
    if not all(item.isdecimal() and len(item) <= _MAX_N_T_DIGITS for item in items):
        raise make_argument_error("n_t", f"integers of at most {_MAX_N_T_DIGITS} digits", text)
    return [int(item) for item in items]


def _resolve_name(argument: str, name: str, known_names: Collection[str]) -> Any:
    """Return the canonical spelling of a known name, or import ``module:attribute``."""
    canonical_names = {known.casefold(): known for known in known_names}
    if name.casefold() in canonical_names:
        return canonical_names[name.casefold()]
    unknown_name_error = make_unknown_name_error(argument, name, known_names)
    module, _, attribute = name.partition(":")
    if not (module and attribute) or module != module.strip("."):
        raise unknown_name_error
    sys.path.insert(0, str(Path.cwd()))
    try:
        members = vars(import_module(module.removesuffix(".py")))
    except Exception as error:
        # "generated:bnet" is more likely a misspelt name than a missing module.
        if isinstance(error, ModuleNotFoundError) and module.startswith(str(error.name)):
            raise ArgumentError(f"{unknown_name_error} ({error})") from None
        raise ArgumentError(f"cannot import {module}: {type(error).__name__}: {error}") from error
    if attribute not in members:
        public_names = (member for member in members if not member.startswith("_"))
        raise make_unknown_name_error(module, attribute, public_names)
    return members[attribute]


@contextmanager
def _open_runner(
    output_directory: Path, workers: int | None, scheduler: str | None
) -> Iterator[ExperimentRunner]:
    from asktell_dmo.study.comparison import ExperimentRunner

    if scheduler is None:
        yield ExperimentRunner(output_directory, None, workers)
        return
    try:
        from distributed import Client
    except ImportError:
        raise Error('--scheduler requires Dask: pip install ".[dask]"') from None
    with Client(scheduler) as client:  # type: ignore[no-untyped-call]
        yield ExperimentRunner(output_directory, client, workers)


def _print_report(tables: Sequence[Table], output_directory: Path) -> None:
    from asktell_dmo.study.reporting.files import HTML_FILE_NAME, has_plots_extra

    for table in tables:
        _print_table(table)
    if has_plots_extra():
        hint = f"open {output_directory / HTML_FILE_NAME}"
    else:
        hint = f'for {HTML_FILE_NAME}, pip install ".[plots]" and run again'
    print(f"\nWrote CSV and LaTeX to {output_directory}; {hint}")


def _print_table(table: Table) -> None:
    from rich.box import SIMPLE
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    # Text objects keep Rich from parsing user-defined names as markup.
    rich_table = RichTable(box=SIMPLE, show_edge=False)
    for index, name in enumerate(table.header):
        rich_table.add_column(Text(name), justify="right" if index else "left")
    for row in (*table.rows, *table.footer):
        texts = (Text(f"{cell.text} {cell.symbol:1}", "bold" * cell.is_best) for cell in row)
        rich_table.add_row(*texts, end_section=row is table.rows[-1])
    print(f"\n{table.title}. {table.note}\n")
    Console(width=10_000).print(rich_table)  # At the terminal's width, Rich truncates numbers.


def _check_failures(comparisons: Sequence[Comparison]) -> None:
    """Raise `Error` if any run crashed, so that the command exits with a non-zero status."""
    failures = {key: value for item in comparisons for key, value in item.failures.items()}
    if failures:
        (label, name, seed), failure = next(iter(failures.items()))
        raise Error(
            f"{len(failures)} of the runs crashed and are left out; "
            f"the first was {name} on {label}, seed {seed}: {failure.reason}"
        )
