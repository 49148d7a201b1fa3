"""Write an evaluation log as one self-contained HTML page. Requires the `plots` extra."""

import time
from pathlib import Path

from asktell_dmo.io.atomic import write_atomically
from asktell_dmo.storage.log_reader import EvaluationLog
from asktell_dmo.study.reporting.operation import tables
from asktell_dmo.study.reporting.operation.margins import compute_margins
from asktell_dmo.study.reporting.operation.plot_data import collect_plot_data
from asktell_dmo.study.reporting.operation.timeline import Timeline, format_utc
from asktell_dmo.study.reporting.rendering import render_template


def write_page(
    path: Path, name: str, log: EvaluationLog, reload_seconds: float | None = None
) -> None:
    """Write the page titled with `name`. A browser reloads it every `reload_seconds`, if given."""
    timeline, margins = Timeline.from_log(log), compute_margins(log)
    page = render_template(
        "operation.html",
        name=name,
        written_at=format_utc(time.time()),
        data=collect_plot_data(log, timeline, margins) | {"reloadSeconds": reload_seconds},
        summary_table=tables.make_summary_table(log, timeline),
        incident_tables=tables.make_incident_tables(log, timeline),
        statistics_tables=tables.make_statistics_tables(log, margins),
    )
    write_atomically(path, [page.encode(errors="replace")])
