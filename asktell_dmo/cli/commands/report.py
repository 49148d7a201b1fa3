"""`asktell-dmo report`: write an HTML page from a checkpoint's evaluation log."""

import contextlib
import signal
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from asktell_dmo.cli.console import print_diagnostic
from asktell_dmo.cli.run_directory import STATE_FILE_NAME
from asktell_dmo.storage.log_reader import EvaluationLog, get_log_version, read_evaluation_log
from asktell_dmo.values.errors import ArgumentError, Error, StorageError
from asktell_dmo.values.validation import check_number

_MIN_INTERVAL, _MAX_INTERVAL = 0.1, 86_400
# Watching then takes at most a fifth of one core from the loop, however long the log is.
_IDLE_TO_BUSY_RATIO = 4

type _PageWriter = Callable[[EvaluationLog, float | None], None]


def report(
    checkpoint: Annotated[
        Path, Argument(help="A state file, its log, or the result directory of `run`.")
    ],
    out: Annotated[
        Path | None, Option(help="The HTML file. By default it is beside the state file.")
    ] = None,
    watch: Annotated[
        bool, Option("--watch", help="Keep the page up to date until interrupted.")
    ] = False,
    interval: Annotated[float, Option(help="Seconds between updates with --watch.")] = 5,
) -> None:
    """Write one HTML page that shows what a loop chose, and how its search went."""
    if not find_spec("jinja2"):
        raise Error("report needs the plots extra: pip install '.[plots]'")
    from asktell_dmo.study.reporting.operation.page import write_page

    check_number("--interval", interval, _MIN_INTERVAL, _MAX_INTERVAL)
    path = checkpoint / STATE_FILE_NAME if checkpoint.is_dir() else checkpoint
    page_path = out or path.with_suffix(".html")
    _check_page_path(page_path, path)
    version, log = get_log_version(path), read_evaluation_log(path)
    page_path.parent.mkdir(parents=True, exist_ok=True)
    write_log = partial(write_page, page_path, checkpoint.resolve().name)
    write_log(log, interval if watch else None)
    if watch:
        print(f"Updating {page_path}; press Ctrl-C to stop", flush=True)
        _watch_log(path, version, log, write_log, interval)
    print(f"Wrote {page_path}")


def _check_page_path(page_path: Path, checkpoint: Path) -> None:
    """Reject a path at which the page could replace a state, a journal or a log."""
    target = page_path.resolve()
    if target.suffix.lower() not in (".html", ".htm") or target == checkpoint.resolve():
        raise ArgumentError(
            f"--out: expected an .html file other than the checkpoint, got {str(page_path)!r}"
        )


def _watch_log(
    path: Path, version: object, log: EvaluationLog, write_log: _PageWriter, interval: float
) -> None:
    """Rewrite the page when the log changes. On SIGINT or SIGTERM, leave one that is static."""
    busy_seconds, last_message = 0.0, None
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            time.sleep(max(interval, _IDLE_TO_BUSY_RATIO * busy_seconds))
            start_time = time.monotonic()
            try:
                if (latest_version := get_log_version(path)) != version:
                    log = read_evaluation_log(path)
                    write_log(log, interval)
                    version, last_message = latest_version, None
            except (StorageError, OSError) as error:  # For example, while the loop is restarted.
                if str(error) != last_message:
                    print_diagnostic(f"{error}; keeping the last page and retrying")
                last_message = str(error)
            busy_seconds = time.monotonic() - start_time
    signal.signal(signal.SIGTERM, previous_handler)
    write_log(log, None)
