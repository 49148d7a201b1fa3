"""A simulator that exchanges lines with long-lived subprocesses."""

import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any

import attrs

from asktell_dmo.coupling.evaluation import Candidate
from asktell_dmo.coupling.external.base import SubprocessSimulator
from asktell_dmo.coupling.external.outages import mentions_full_disk
from asktell_dmo.coupling.external.pipe_server import PipeServer
from asktell_dmo.coupling.external.templates import render_template
from asktell_dmo.values.errors import OutageError, SimulatorError
from asktell_dmo.values.records import Floats
from asktell_dmo.values.validation import make_argument_error

_ERROR_MEMBER = re.compile(r'"error"\s*:\s*"((?:[^"\\]|\\.)++)"')


@attrs.frozen(eq=False)
class Pipe(SubprocessSimulator):
    """A simulator that keeps one subprocess running for each worker, and restarts it on failure.

    A request is one line on the program's standard input. The reply is one line with the id and
    the outputs: a JSON object, ``name=value`` pairs, or numbers with the id first. The id detects
    a stray line, which would otherwise pair every later candidate with the wrong result.

    Parameters
    ----------
    command : str or sequence of str
        The executable and its arguments. It runs in `home`.
    request : str, optional
        The template of a request. The default is a JSON object with the id, environment, time,
        context values and variables by name.
    context, outputs, format, patterns, home
        As in `Program`. `patterns` may include ``id``, and `format` cannot be ``"table"``.

    Raises
    ------
    ArgumentError
        If the command, `format` or a pattern is invalid.
    """

    request: str | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if self.format == "table":
            raise make_argument_error("format", "a format that fits on one line", self.format)

    def _get_leading_names(self) -> tuple[str, ...]:
        return ("id",)

    def _validate_templates(self, values: Mapping[str, Any]) -> None:
        self._build_arguments({})
        if "\n" in self._format_request(values):
            raise make_argument_error("request", "one line", self.request)

    def _format_request(self, values: Mapping[str, Any]) -> str:
        return json.dumps(values) if self.request is None else render_template(self.request, values)

    def __call__(self, candidate: Candidate) -> Floats:
        """Send one candidate to a subprocess, and parse the reply.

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
            If the program exits, times out or reports an error, or its reply cannot be parsed.
        """
        registry = self._registry
        request = self._format_request(self._get_placeholder_values(candidate))
        close_count, server = registry.close_count, self._acquire_server()
        try:
            registry.register_process(candidate.id, server.process, close_count)
            reply = server.send_request(request, candidate.timeout)
            if (error_message := _find_error_message(reply, candidate.id)) is None:
                (reply_id,), values = self._parse_result(reply, candidate)
                _check_reply_id(reply_id, candidate.id, reply)
        except BaseException:
            server.close(grace_seconds=0)
            raise
        finally:
            registry.active.pop(candidate.id, None)
        registry.idle_servers.append(server)
        if error_message is not None:
            error_class = OutageError if mentions_full_disk(error_message) else SimulatorError
            raise error_class(error_message)
        return values

    def _acquire_server(self) -> PipeServer:
        """Return an idle server that is still running, or else a new one."""
        with contextlib.suppress(IndexError):
            server: PipeServer
            while (server := self._registry.idle_servers.pop()).process.popen.poll() is not None:
                server.close()
            return server
        return PipeServer(self._registry, self._build_arguments({}), self.home)


def _find_error_message(reply: str, candidate_id: int) -> str | None:
    """Return the top-level ``error`` member of a JSON reply, unless it is empty or a number."""
    if '"error"' not in reply:
        return None
    try:
        document = json.loads(reply)
    except ValueError, RecursionError:
        document = None
    if not isinstance(document, dict):
        match = _ERROR_MEMBER.search(reply)
        return match[1] if match else None
    error = document.get("error")
    if not error or type(error) in (int, float):  # A number may be an output of that name.
        return None
    if type(reply_id := document.get("id")) in (int, float):
        _check_reply_id(reply_id, candidate_id, reply)
    return error if isinstance(error, str) else f"the reply has error={json.dumps(error)[:200]}"


def _check_reply_id(reply_id: object, candidate_id: int, reply: str) -> None:
    if reply_id != candidate_id:
        raise SimulatorError(
            f"expected a reply to id {candidate_id}, got {reply.strip()[:200]!r}; "
            "print one line for each request, and everything else to standard error"
        )
