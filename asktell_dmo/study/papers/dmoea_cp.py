"""The experiments of Guo and Wei (2025), compared with the claims in the text of their paper."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from asktell_dmo.algorithms import ALGORITHMS
from asktell_dmo.responses import CompositePrediction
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

PAPER_ALGORITHMS = ("dmoea-cp", "dnsga2-a", "dcmoea", "moead-m2m", "c-nsga2", "rvea", "pps")
_ABLATED_RESPONSES = {
    "no simple": CompositePrediction(simple=False),
    "no integrated": CompositePrediction(integrated=False),
    "no autoencoder": CompositePrediction(autoencoder=False),
    "no hindsight": CompositePrediction(hindsight=0),
}
_PLOTTED_ENVIRONMENTS = (5, 10, 15, 20)


def run_experiments(experiment: Experiment, cases: Sequence[Case]) -> Reproduction:
    """Run the main comparison, and the ablation of each predictor."""
    from asktell_dmo.study.reporting.figures import plot_fronts, plot_igd

    # Tracing doubles the cost of a run, and the paper plots IGD per generation only for DCMOP1.
    main_cases = [attrs.evolve(case, traced=case.name == "DCMOP1") for case in cases]
    main = experiment.compare_algorithms(main_cases, [*PAPER_ALGORITHMS, "tracker"])
    variants = {
        name: attrs.evolve(ALGORITHMS["dmoea-cp"], response=response)
        for name, response in _ABLATED_RESPONSES.items()
    }
    ablation = experiment.compare_algorithms(cases, ["dmoea-cp"], variants)
    summaries = {column: MetricSummary(main, metric) for column, metric in METRICS.items()}
    summary_tables = [
        _make_overview_table(main, summaries),
        _make_claims_table(main, summaries),
        attrs.evolve(MetricSummary(ablation, METRICS["capped_migd"]).table, title="Ablation"),
    ]
    figures = {"igd": plot_igd(main, main_cases[:1])}
    if main.get_first_runs(main_cases[0]):
        figures["fronts"] = plot_fronts(main, main_cases[0], _PLOTTED_ENVIRONMENTS)
    return Reproduction(main, ablation, summary_tables, [_make_infeasibility_table(main)], figures)


def _count_infeasible_runs(main: Comparison, name: str) -> list[int]:
    """Return, per case, the number of runs with an environment that had no feasible solution."""
    return [
        sum(np.inf in run.igd for run in main.get_runs(case, name).values()) for case in main.cases
    ]


def _make_infeasibility_table(main: Comparison) -> Table:
    labels = [case.label for case in main.cases]
    columns = [_count_infeasible_runs(main, name) for name in main.algorithm_names]
    rows = [make_text_row(values) for values in zip(labels, *columns, strict=True)]
    title = "Runs with an environment that had no feasible solution"
    return Table(title, ["Case", *main.algorithm_names], rows, [make_evaluations_row(main)])


def _make_overview_table(main: Comparison, summaries: Mapping[str, MetricSummary]) -> Table:
    quality_columns = (
        "capped_migd",
        "migd",
        "mean_hypervolume_ratio",
        "mean_spacing",
        "infeasible",
    )
    rows = []
    for column in (*quality_columns, "seconds", "response_seconds"):
        metric, means = METRICS[column], summaries[column].overall_means
        rows.append(make_number_row(metric.title, means.values(), metric.sign))
    counts = (
        f"{sum(_count_infeasible_runs(main, name))} of {len(main.cases) * len(seeds)}"
        for name, seeds in main.seeds.items()
    )
    rows.insert(len(quality_columns), make_text_row(["Runs with such an environment", *counts]))
    return Table(
        f"Over {len(main.cases)} problems",
        ["", *main.algorithm_names],
        rows,
        [make_evaluations_row(main)],
        "Means over the problems, geometric for MIGD. "
        "Only capped MIGD includes environments without a feasible solution.",
    )


def _make_claims_table(main: Comparison, summaries: Mapping[str, MetricSummary]) -> Table:
    """Return each claim, with the published result and the one measured for its algorithms."""
    migd, seconds = summaries["capped_migd"], summaries["seconds"]
    infeasible = summaries["infeasible"].overall_means
    response_seconds = summaries["response_seconds"].case_means["dmoea-cp"][0]
    response_fraction = response_seconds / seconds.case_means["dmoea-cp"][0]
    feasible_case_count = _count_infeasible_runs(main, "moead-m2m").count(0)
    claims = [
        ("DMOEA/CP has the best MIGD (capped here)", "8 of 8", _format_wins(migd, "dmoea-cp")),
        (
            "DMOEA/CP has the best hypervolume ratio",
            "8 of 8",
            _format_wins(summaries["mean_hypervolume_ratio"], "dmoea-cp"),
        ),
        (
            "dCMOEA has the best spacing",
            "7 of 8",
            _format_wins(summaries["mean_spacing"], "dcmoea"),
        ),
        ("The fastest", "rvea", min(PAPER_ALGORITHMS, key=seconds.overall_means.__getitem__)),
        (
            "RVEA converges in no run",
            "",
            f"capped MIGD {format_number(migd.overall_means['rvea'])}",
        ),
        ("Infeasible environments, C-NSGA-II", "6", format_number(infeasible["c-nsga2"])),
        ("Infeasible environments, PPS", "10", format_number(infeasible["pps"])),
        (
            "Problems where M2M always stays feasible",
            "3 of 8",
            f"{feasible_case_count} of {len(main.cases)}",
        ),
        (
            f"Prediction on {main.cases[0].label}",
            "0.3 s, 20 to 25%",
            f"{format_number(response_seconds)} s, {response_fraction:.0%}",
        ),
        ("IGD across a change, DMOEA/CP", "0.1 to 0.23", _format_igd_increase(main, "dmoea-cp")),
        ("IGD across a change, PPS", "to 30.6", _format_igd_increase(main, "pps")),
    ]
    rows = [make_text_row(claim) for claim in claims]
    note = "Across a change: medians on DCMOP1, just before it and two generations after."
    return Table("The paper's claims", ["Claim", "Paper", "Here"], rows, note=note)


def _format_wins(summary: MetricSummary, name: str) -> str:
    """Return on how many cases algorithm `name` is the best of the paper's algorithms."""
    means = summary.metric.sign * np.array([summary.case_means[key] for key in PAPER_ALGORITHMS])
    best_indices = np.nan_to_num(means, nan=np.inf).argmin(axis=0)
    return f"{np.sum(best_indices == PAPER_ALGORITHMS.index(name))} of {len(best_indices)}"


def _format_igd_increase(main: Comparison, name: str) -> str:
    """Return the median IGD on the first case before a change, and two generations after it."""
    case = main.cases[0]
    runs = list(main.get_runs(case, name).values())
    if not (case.traced and runs):
        return "not traced"
    clock, igd = runs[0].trace[:, 0], np.array([run.trace[:, 1] for run in runs])
    changes = np.array([case.get_cumulative_budget(k) for k in range(case.last)])
    before, after = (
        float(np.median(igd[:, clock.searchsorted(changes + lag * case.population)]))
        for lag in (0, 2)
    )
    return f"{format_number(before)} to {format_number(after)}"
