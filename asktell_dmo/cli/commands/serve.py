"""`asktell-dmo serve`: the protocol as JSON lines, on standard input and output."""

import sys
from collections.abc import Iterator
from typing import BinaryIO

from asktell_dmo.cli.columns import JsonObject
from asktell_dmo.cli.commands.ask_tell import StateOption, TargetArgument
from asktell_dmo.cli.console import write_json
from asktell_dmo.cli.protocol.handlers import handle_request
from asktell_dmo.cli.protocol.requests import PROTOCOL_VERSION
from asktell_dmo.cli.session import EXCLUSIVE_LOCK_TIMEOUT, Session, open_session
from asktell_dmo.cli.structuring import parse_json, structure
from asktell_dmo.io.text import MAX_BYTES
from asktell_dmo.values.errors import ArgumentError, Error
from asktell_dmo.values.validation import make_argument_error


def serve(target: TargetArgument, state_path: StateOption = None) -> None:
    """Answer one JSON object per line until standard input ends. Opens no port."""
    with open_session(target, state_path, EXCLUSIVE_LOCK_TIMEOUT) as session:
        for line in _read_lines(sys.stdin.buffer):
            write_json(handle_line(session, line), separators=(",", ":"))


def _read_lines(stream: BinaryIO) -> Iterator[bytes]:
    """Yield each non-blank line. A line over the limit is cut to `MAX_BYTES + 1` bytes."""
    while line := stream.readline(MAX_BYTES + 1):
        chunk = line
        while len(chunk) > MAX_BYTES and not chunk.endswith(b"\n"):
            chunk = stream.readline(MAX_BYTES + 1)
        if line.strip():
            yield line


def handle_line(session: Session, line: bytes) -> JsonObject:
    """Handle one request line. An expected error becomes a reply whose `ok` is false."""
    echoed_fields = {}
    try:
        if len(line) > MAX_BYTES:
            raise ArgumentError(f"expected a line of at most {MAX_BYTES // 2**20} MiB")
        request = structure(parse_json(line), JsonObject, "request")
        if (tag := request.pop("tag", None)) is not None:
            echoed_fields["tag"] = tag if isinstance(tag, str) else structure(tag, int, "tag")
        if (version := request.pop("protocol", PROTOCOL_VERSION)) != PROTOCOL_VERSION:
            raise make_argument_error("protocol", f"version {PROTOCOL_VERSION}", version)
        call_name = request.pop("call", None)
        return {"ok": True, **echoed_fields, **handle_request(session, call_name, request)}
    except (Error, OSError) as error:
        kind = type(error).__name__ if isinstance(error, Error) else "StorageError"
        return {"ok": False, **echoed_fields, "kind": kind, "error": str(error)}
