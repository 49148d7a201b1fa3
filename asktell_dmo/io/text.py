"""Read and decode a user's file, up to a size limit."""

import io
import sys
from pathlib import Path

from asktell_dmo.values.errors import ArgumentError

MAX_BYTES = 64 * 2**20
STANDARD_INPUT = Path("-")


def get_source_name(path: Path) -> str:
    """Return the name of `path` for error messages."""
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_bytes(path: Path) -> bytes:
    """Return the content of a file or of `STANDARD_INPUT`, which may be at most `MAX_BYTES`."""
    try:
        if path == STANDARD_INPUT:
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ArgumentError(f"cannot read {get_source_name(path)}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ArgumentError(f"{get_source_name(path)}: expected at most {MAX_BYTES // 2**20} MiB")
    return data


def read_text(path: Path) -> str:
    """Return the text of a file in UTF-8, Windows-1252, or an encoding with a byte-order mark."""
    data = read_bytes(path)
    text = decode_text(data)
    if "\0" in text:
        raise ArgumentError(f"{get_source_name(path)}: expected text; save it as UTF-8 text or CSV")
    return io.StringIO(text, newline=None).read()  # Translates CRLF and CR to LF.


def decode_text(data: bytes) -> str:
    """Return `data` as text, decoded by its byte-order mark, or as UTF-8 or Windows-1252."""
    if data.isascii():  # This needs no slow import.
        return data.decode()
    from bs4 import UnicodeDammit

    # Statistical detectors misread short files.
    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
