"""Read the end of a program's output file as text."""

import codecs
import os
from pathlib import Path

from asktell_dmo.io.atomic import retry_sharing_violations
from asktell_dmo.io.text import decode_text

_UTF8_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def read_output_tail(path: Path, max_bytes: int) -> tuple[str, bool]:
    """Return the complete lines in the last `max_bytes` of `path`, and whether any were skipped."""
    with retry_sharing_violations(lambda: path.open("rb")) as file:
        skipped_count = os.fstat(file.fileno()).st_size - max_bytes
        if skipped_count <= 0:
            return decode_text(file.read()), False
        byte_order_mark = file.read(2)
        file.seek(skipped_count + skipped_count % 2)  # UTF-16 code units start at even offsets.
        data = file.read(max_bytes)
    if byte_order_mark in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        data = byte_order_mark + data
    return decode_text(data.lstrip(_UTF8_CONTINUATION_BYTES)).partition("\n")[2], True
