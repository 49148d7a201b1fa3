"""A simulator that runs a command once for each candidate, in a separate directory."""

import contextlib
import math
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import attrs

from asktell_dmo.coupling.evaluation import Candidate, format_timeout_reason
from asktell_dmo.coupling.external.base import (
    MAX_OUTPUT_BYTES,
    SubprocessSimulator,
    make_absolute_path,
)
from asktell_dmo.coupling.external.outages import find_disk_outage
from asktell_dmo.coupling.external.output_file import read_output_tail
from asktell_dmo.coupling.external.process_registry import (
    convert_os_error,
    make_exit_error,
    read_log_tail,
)
from asktell_dmo.coupling.external.templates import render_template
from asktell_dmo.coupling.external.work_directory import (
    STDERR_NAME,
    STDOUT_NAME,
    archive_failure,
    archive_success,
    create_directory,
)
from asktell_dmo.io.atomic import retry_sharing_violations
from asktell_dmo.parallel.supervisor import SUPERVISOR, SupervisedProcess
from asktell_dmo.values.errors import ArgumentError, OutageError, SimulatorError
from asktell_dmo.values.records import Floats
from asktell_dmo.values.validation import make_argument_error, require_integer


def _convert_paths(paths: Iterable[str | os.PathLike[str]]) -> tuple[Path, ...]:
    return tuple(map(Path, [paths] if isinstance(paths, str) else paths))


def _resolve_work_directory(path: str | os.PathLike[str] | None) -> Path:
    return make_absolute_path(tempfile.mkdtemp(prefix="asktell-dmo-") if path is None else path)


@attrs.frozen(eq=False)
class Program(SubprocessSimulator):
    """A simulator that runs a command for each candidate, without a shell.

    In the command and the templates, ``{{name}}`` is replaced by a variable, a context value,
    ``id``, ``environment`` or ``time``. The command may also contain ``{{home}}``.

    Parameters
    ----------
    command : str or sequence of str
        The executable and its arguments.
    templates : mapping of str to str, optional
        The text of each input file, by its path in the candidate's working directory.
    files : sequence of path, optional
        Files to copy unchanged into each working directory.
    results : str, optional
        The file that the program writes its outputs to. The default is its standard output.
    format : {"auto", "json", "table", "pairs", "numbers", "dakota"}, default "auto"
        The layout of the outputs.
    patterns : mapping of str to str, optional
        Regular expressions by output name, each with one group that captures the number. The
        last match is used. Outputs without a pattern are parsed according to `format`.
    context : sequence of str, optional
        The names of the context values.
    outputs : Outputs, optional
        The program's outputs and their limits. The default is the space's f, g and h, by name.
    home : path, optional
        The base directory of relative paths. The default is the current directory.
    folder : path, optional
        The parent of the directories ``running``, ``done`` and ``failed``. The default is a new
        temporary directory.
    keep : int, default 20
        The number of working directories to retain in ``done``. All are retained in ``failed``.

    Raises
    ------
    ArgumentError
        If the command, a file name, `format`, a pattern or `keep` is invalid.
    """

    templates: Mapping[str, str] = attrs.field(factory=dict, kw_only=True)
    files: tuple[Path, ...] = attrs.field(default=(), converter=_convert_paths, kw_only=True)
    results: str | None = attrs.field(default=None, kw_only=True)
    keep: int = attrs.field(default=20, validator=require_integer(), kw_only=True)
    folder: Path = attrs.field(default=None, converter=_resolve_work_directory, kw_only=True)

    def __attrs_post_init__(self) -> None:
        for name in (*self.templates, self.results or STDOUT_NAME):
            if not Path(name).name or Path(name).anchor or ".." in Path(name).parts:
                raise make_argument_error("file name", "a path inside the working directory", name)
        input_paths = [*map(Path, self.templates), *(Path(path.name) for path in self.files)]
        if self.results and Path(self.results) in input_paths:
            # The input would be parsed as the result of a run that wrote none.
            raise make_argument_error("results", "a name that no input file has", self.results)
        if len(set(input_paths)) < len(input_paths):
            raise make_argument_error(
                "templates, files", "distinct file names", list(map(str, input_paths))
            )

    def _validate_templates(self, values: Mapping[str, Any]) -> None:
        self._build_arguments(values)
        for name, template in self.templates.items():
            if "{\0{\0" in template:  # No placeholder would be replaced.
                raise ArgumentError(f"templates: {name!r} is UTF-16 text; save it as UTF-8")
            render_template(template, values)
        for path in self.files:
            if not (self.home / path).is_file():
                raise ArgumentError(f"files: found no file {self.home / path}")

    def __call__(self, candidate: Candidate) -> Floats:
        """Run the program for one candidate.

        Parameters
        ----------
        candidate : Candidate

        Returns
        -------
        ndarray of shape (n_objectives + n_constraints,)
            The values of f, g and h.

        Raises
        ------
        OutageError
            If the machine lacks a resource, or the program was terminated externally.
        SimulatorError
            If the program fails or times out, or its output cannot be parsed.
        """
        try:
            # The token separates this directory from that of another driver with the same ids.
            directory = create_directory(self.folder / "running" / self.token, candidate.id)
        except OSError as error:
            raise OutageError(
                f"cannot create a working directory in {self.folder}: {error.strerror}"
            ) from error
        try:
            return self._evaluate(candidate, directory)
        except BaseException as error:
            if isinstance(error, SimulatorError) and not isinstance(error, OutageError):
                archived = archive_failure(directory, self.folder / "failed", str(error))
                raise SimulatorError(f"{error} (see {archived})") from None
            shutil.rmtree(directory, ignore_errors=True)
            raise

    def _evaluate(self, candidate: Candidate, directory: Path) -> Floats:
        try:
            self._execute(candidate, directory)
        except OSError as error:
            raise convert_os_error(f"cannot prepare {error.filename or directory}", error) from None
        except SimulatorError:
            _check_disk(directory, is_output_suspect=True)
            raise
        with self._mark_parsing(candidate.id):
            try:
                values = self._read_result(candidate, directory)
            except SimulatorError:
                _check_disk(directory, is_output_suspect=True)
                raise
            archive_success(directory, self.folder / "done", self.keep)
        return values

    def _execute(self, candidate: Candidate, directory: Path) -> None:
        registry, values = self._registry, self._get_placeholder_values(candidate)
        close_count = registry.close_count
        self._write_inputs(values, directory)
        local_names = [*self.templates, self.results or STDOUT_NAME, *(p.name for p in self.files)]
        arguments = self._build_arguments(values, local_names)
        with (
            (directory / STDOUT_NAME).open("w+b", buffering=0) as stdout,
            (directory / STDERR_NAME).open("w+b", buffering=0) as stderr,
        ):
            process = registry.start_process(
                arguments, directory, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
            try:
                registry.register_process(candidate.id, process, close_count)
                _wait_for_exit(process, candidate.timeout)
            finally:
                registry.active.pop(candidate.id, None)
                exit_status = SUPERVISOR.release_process(process)
            if exit_status:
                raise make_exit_error(exit_status, read_log_tail(stderr) or read_log_tail(stdout))

    def _write_inputs(self, values: Mapping[str, Any], directory: Path) -> None:
        for path in self.files:
            retry_sharing_violations(partial(shutil.copy, self.home / path, directory))
        for name, template in self.templates.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            text = render_template(template, values)
            (directory / name).write_bytes(text.encode(errors="surrogateescape"))

    def _read_result(self, candidate: Candidate, directory: Path) -> Floats:
        name = self.results or STDOUT_NAME
        try:
            text, is_tail = read_output_tail(directory / name, MAX_OUTPUT_BYTES)
        except OSError as error:
            raise convert_os_error(f"cannot read {name}", error) from None
        # A program that ignores write errors leaves a truncated output, which may still parse.
        _check_disk(directory, is_output_suspect=not text.endswith("\n"))
        values = self._parse_result(text, candidate, is_tail)[1]
        if candidate.needs_objectives and not all(map(math.isfinite, values)):
            raise SimulatorError("the program returned an output that is not finite")
        return values

    def close(self) -> None:
        """Kill the programs that this process started. A later call starts new ones."""
        super().close()
        with contextlib.suppress(OSError):
            (self.folder / "running" / self.token).rmdir()


def _check_disk(directory: Path, is_output_suspect: bool) -> None:
    if reason := find_disk_outage(directory, is_output_suspect):
        raise OutageError(f"cannot write to {directory}: {reason}")


def _wait_for_exit(process: SupervisedProcess, timeout: float | None) -> None:
    """Wait for `process`. After `timeout` seconds, kill it and raise `SimulatorError`."""
    if not timeout:
        process.popen.wait()
        return
    has_expired = threading.Event()

    def kill_process() -> None:
        has_expired.set()
        SUPERVISOR.kill_processes([process])

    # Popen.wait(timeout) polls, and would detect the exit up to 50 ms late.
    timer = threading.Timer(timeout, kill_process)
    timer.daemon = True
    try:
        timer.start()
        process.popen.wait()
    finally:
        timer.cancel()
    if has_expired.is_set():
        timer.join()  # A retry must not overlap the descendants.
        raise SimulatorError(format_timeout_reason(timeout))
