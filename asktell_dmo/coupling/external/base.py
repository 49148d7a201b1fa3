"""The base class of simulators that run in a subprocess."""

import contextlib
import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np

from asktell_dmo.coupling.evaluation import Candidate
from asktell_dmo.coupling.external.command import parse_command, resolve_command
from asktell_dmo.coupling.external.output_parser import check_format, check_patterns, parse_outputs
from asktell_dmo.coupling.external.process_registry import ProcessRegistry
from asktell_dmo.coupling.external.templates import render_template
from asktell_dmo.coupling.outputs import Outputs
from asktell_dmo.parallel.supervisor import SUPERVISOR
from asktell_dmo.values.errors import SimulatorError, format_list, make_unknown_name_error
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import MAX_CONTEXT_SIZE, Space
from asktell_dmo.values.validation import check_names

MAX_OUTPUT_BYTES = 16 * 2**20

# By process id and token. A worker process receives a new copy of the simulator with each call,
# so the registry cannot be an attribute.
_REGISTRIES: dict[tuple[int, str], ProcessRegistry] = {}


def make_absolute_path(path: str | os.PathLike[str]) -> Path:
    return Path(path).absolute()


def _check_context_names(names: Any) -> tuple[str, ...]:
    return check_names("context", names, "c", 0, MAX_CONTEXT_SIZE)


@attrs.frozen(eq=False)
class SubprocessSimulator(ABC):
    """A simulator that runs in a subprocess. See `Program` for the parameters."""

    command: tuple[str, ...] = attrs.field(converter=parse_command)
    context: tuple[str, ...] = attrs.field(default=(), converter=_check_context_names, kw_only=True)
    outputs: Outputs | None = attrs.field(default=None, kw_only=True)
    format: str = attrs.field(default="auto", converter=check_format, kw_only=True)
    patterns: Mapping[str, str] = attrs.field(factory=dict, converter=check_patterns, kw_only=True)
    home: Path = attrs.field(default=Path(), converter=make_absolute_path, kw_only=True)
    token: str = attrs.field(factory=lambda: secrets.token_hex(4), init=False, repr=False)

    @abstractmethod
    def __call__(self, candidate: Candidate) -> Floats:
        """Return f, g and h as one vector, or raise `SimulatorError`."""

    @abstractmethod
    def _validate_templates(self, values: Mapping[str, Any]) -> None:
        """Render every template with `values`, so that an invalid placeholder raises."""

    def _get_leading_names(self) -> tuple[str, ...]:
        """Return the names of the values that precede the outputs."""
        return ()

    def check_settings(self, space: Space) -> None:
        """Check the settings against a space, without running the program.

        Parameters
        ----------
        space : Space
            The space of the candidates.

        Raises
        ------
        ArgumentError
            If the executable, a file, a placeholder or the name of a pattern does not exist.
        """
        sample = Candidate(
            0, space.lower, 0, 0.0, np.zeros(len(self.context or space.context)), True, space
        )
        self._validate_templates(self._get_placeholder_values(sample))
        names = (*self._get_leading_names(), *(self.outputs or Outputs.from_space(space)).names)
        for name in self.patterns:
            if name not in names:
                raise make_unknown_name_error("patterns", name, names)

    def _get_placeholder_values(self, candidate: Candidate) -> dict[str, Any]:
        if self.context and len(self.context) != len(candidate.context):
            raise SimulatorError(
                f"context: expected values for {format_list(self.context)}, got {candidate.context}"
            )
        return {
            "id": candidate.id,
            "environment": candidate.environment,
            "time": candidate.time,
            **dict(
                zip(
                    self.context or candidate.space.context,
                    candidate.context.tolist(),
                    strict=False,
                )
            ),
            **candidate.space.columns.format_point(candidate.x),
        }

    def _build_arguments(
        self, values: Mapping[str, Any], local_names: Sequence[str] = ()
    ) -> list[str]:
        values = {"home": str(self.home), **values}
        arguments = [render_template(argument, values) for argument in self.command]
        return resolve_command(arguments, self.home, local_names)

    def _parse_result(
        self, text: str, candidate: Candidate, is_tail: bool = False
    ) -> tuple[list[float], Floats]:
        """Return the leading values in `text`, and f, g and h as one vector."""
        outputs = self.outputs or Outputs.from_space(candidate.space)
        optional_names = []
        if not candidate.needs_objectives:
            constrained_names = {limit.output for limit in outputs.limits}
            optional_names = [name for name in outputs.names if name not in constrained_names]
        leading_names = self._get_leading_names()
        values = parse_outputs(
            text,
            (*leading_names, *outputs.names),
            optional_names,
            format=self.format,
            patterns=self.patterns,
            is_tail=is_tail,
        )
        count = len(leading_names)
        return values[:count], outputs.to_kernel(np.array([values[count:]]))[0]

    @property
    def _registry(self) -> ProcessRegistry:
        key = (os.getpid(), self.token)
        return _REGISTRIES.get(key) or _REGISTRIES.setdefault(key, ProcessRegistry())

    @contextlib.contextmanager
    def _mark_parsing(self, candidate_id: int) -> Iterator[None]:
        self._registry.parsing_ids.add(candidate_id)
        try:
            yield
        finally:
            self._registry.parsing_ids.discard(candidate_id)

    def is_parsing(self, candidate_id: int) -> bool:
        """Return whether a candidate's program has finished, so that no timeout applies."""
        return candidate_id in self._registry.parsing_ids

    def limit_threads(self, thread_count: int | None) -> None:
        """Set the BLAS and OpenMP thread limit of the subprocesses that start from now on."""
        self._registry.thread_count = thread_count

    def cancel_evaluation(self, candidate_id: int, future: Future[Any]) -> None:
        """Kill the evaluation of one candidate, if this process runs it or is about to."""
        registry = self._registry
        registry.cancelled_ids.add(candidate_id)
        if process := registry.active.get(candidate_id):
            SUPERVISOR.kill_processes([process])
        # A resumed run evaluates the same id again.
        future.add_done_callback(lambda _: registry.cancelled_ids.discard(candidate_id))

    def close(self) -> None:
        """Kill the subprocesses that this process started. A later call starts new ones."""
        registry = self._registry
        registry.close_count += 1
        SUPERVISOR.kill_processes(list(registry.active.values()))
        while registry.idle_servers:
            registry.idle_servers.pop().close()
        SUPERVISOR.stop_watchdog(only_if_idle=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
