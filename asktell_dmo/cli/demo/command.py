"""`asktell-dmo demo`: optimise cost and emission on the IEEE 30-bus network over one day."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option


def demo(
    out: Annotated[Path, Option(help="Directory for the schedule, figure and report.")] = Path(
        "demo-output"
    ),
    day: Annotated[Path | None, Option(help="JSON file with another load profile.")] = None,
    algorithm: Annotated[str, Option(help="Name of the algorithm.")] = "tracker",
    evaluations: Annotated[int, Option(help="Power flow evaluations per step.")] = 5,
    population: Annotated[int, Option(help="Population size.")] = 20,
    seed: Annotated[int, Option(help="Random seed.")] = 1,
) -> None:
    """Dispatch the IEEE 30-bus network over one day, trading cost against emission."""
    # Imported here, so that `asktell-dmo --help` starts quickly.
    import attrs
    from rich.console import Console
    from rich.progress import track

    from asktell_dmo.problems.power.ac_network import ACNetwork, require_power_extra

    require_power_extra(
        "lightsim2grid", "matplotlib", "jinja2"
    )  # Before the imports that need them.
    from asktell_dmo.cli.demo.dispatch import dispatch_day
    from asktell_dmo.cli.demo.plot import save_day_plot
    from asktell_dmo.cli.demo.report import make_summary_table, write_schedule
    from asktell_dmo.problems.power.day import read_day
    from asktell_dmo.storage.log_reader import read_evaluation_log
    from asktell_dmo.study.reporting.operation.page import write_page

    network, profile = ACNetwork(), read_day(day)
    out.mkdir(parents=True, exist_ok=True)
    start_time = time.perf_counter()
    with TemporaryDirectory() as directory:
        checkpoint = Path(directory) / "day.dmo"
        step_iterator = dispatch_day(
            network,
            profile,
            algorithm,
            evaluations=evaluations,
            population=population,
            seed=seed,
            checkpoint=checkpoint,
        )
        step_count = len(profile.load_factors)
        steps = list(track(step_iterator, "Dispatching", step_count, console=Console(stderr=True)))
        elapsed_seconds = time.perf_counter() - start_time
        log = attrs.evolve(read_evaluation_log(checkpoint), context=("load_factor",))
    schedule_path, plot_path, page_path = out / "schedule.csv", out / "day.png", out / "report.html"
    write_page(page_path, "the IEEE 30-bus network", log)
    write_schedule(schedule_path, steps, network, profile)
    save_day_plot(plot_path, steps, network, profile)
    Console().print(make_summary_table(steps, profile, elapsed_seconds))
    print(f"Wrote {schedule_path}, {plot_path} and {page_path}")
