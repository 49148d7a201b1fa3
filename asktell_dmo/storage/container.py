"""The bytes of a state file: a tree of plain values and arrays, with a version and a checksum.

::

    asktell-dmo state <version>\\n
    <bytes of JSON> <bytes of arrays> <CRC-32 of both>\\n
    <JSON><arrays>

In the JSON, an array is ``{"$array": [dtype, shape, offset]}``. Its entries are in C order.
"""

import json
import math
import os
import re
import zlib
from typing import Any, BinaryIO

import numpy as np

from asktell_dmo.values.errors import StorageError, translate_memory_error
from asktell_dmo.values.records import set_read_only

VERSION = 2
MAX_JSON_BYTES = 64 * 2**20
_MAGIC = b"asktell-dmo state "
_DTYPE_PATTERN = re.compile(r"[<>|](b1|[iu][1248]|f(2|4|8|12|16))")


@translate_memory_error
def pack(tree: Any) -> list[bytes]:
    """Return the file's bytes, as chunks to write in order."""
    buffers: list[bytes] = []
    array_size = 0

    def encode_array(array: Any) -> Any:
        nonlocal array_size
        if isinstance(array, np.generic):
            return array.item()
        buffers.append(array.tobytes())
        array_size += array.nbytes
        return {"$array": [array.dtype.str, array.shape, array_size - array.nbytes]}

    text = json.dumps(tree, default=encode_array, separators=(",", ":")).encode()
    _check_json_size(len(text))  # Never write a file that `unpack` rejects.
    body = b"".join([text, *buffers])
    header = b"%s%d\n%d %d %d\n" % (_MAGIC, VERSION, len(text), array_size, zlib.crc32(body))
    return [header, body]


@translate_memory_error
def unpack(file: BinaryIO) -> Any:
    """Return the file's tree. Declared sizes are checked before anything is allocated."""
    _check_version(file.readline(40))
    body, json_size = _read_body(file)
    next_offset = 0

    def decode_array(node: dict[str, Any]) -> Any:
        nonlocal next_offset
        if "$array" not in node:
            return node
        dtype, shape, offset = node["$array"]
        # Arrays must be consecutive, so that a small file cannot declare the same bytes many times.
        is_consecutive = offset == next_offset and min(shape, default=0) >= 0
        if not (is_consecutive and _DTYPE_PATTERN.fullmatch(dtype)):
            raise ValueError("an array has an invalid dtype, shape or offset")
        array = np.frombuffer(body, dtype, math.prod(map(int, shape)), json_size + offset)
        next_offset += array.nbytes
        return set_read_only(array.reshape(shape).astype(array.dtype.newbyteorder("=")))

    try:
        return json.loads(body[:json_size], object_hook=decode_array)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise make_damage_error(error) from error


def make_damage_error(cause: object) -> StorageError:
    """Return the error for a file whose contents no release could have written."""
    return StorageError(f"the file is damaged: {cause}")


def _check_version(line: bytes) -> None:
    if not line:
        raise StorageError("the file is empty")
    match = re.fullmatch(re.escape(_MAGIC) + rb"([1-9]\d*)\n", line)
    if match is None:
        if _MAGIC.startswith(line.rstrip(b"0123456789") or line):
            raise StorageError("the file is truncated: its header is cut short")
        raise StorageError("it is not an asktell-dmo state file")
    if int(match[1]) > VERSION:
        raise StorageError(
            f"it has format version {int(match[1])}, from a newer release; this one reads up to "
            f"version {VERSION}. Upgrade asktell-dmo"
        )


def _read_body(file: BinaryIO) -> tuple[bytes, int]:
    """Return the verified bytes after the header, and the size of the JSON at their start."""
    line = file.readline(60)
    actual_size = os.fstat(file.fileno()).st_size - file.tell()
    if (match := re.fullmatch(rb"(\d+) (\d+) (\d+)\n", line)) is None:
        if actual_size:
            raise make_damage_error("its header does not declare two sizes and a checksum")
        raise StorageError("the file is truncated: its header is cut short")
    json_size, array_size, checksum = map(int, match.groups())
    sizes = f"the header declares a length of {json_size + array_size} bytes, not {actual_size}"
    if actual_size < json_size + array_size:
        raise StorageError(f"the file is truncated: its body is cut short; {sizes}")
    if actual_size > json_size + array_size:
        raise make_damage_error(sizes)
    _check_json_size(json_size)
    body = file.read()
    if zlib.crc32(body) != checksum:
        raise make_damage_error("its checksum does not match")
    return body, json_size


def _check_json_size(size: int) -> None:
    if size > MAX_JSON_BYTES:
        raise StorageError(
            f"the state's JSON has {size:,} bytes, above the limit of {MAX_JSON_BYTES // 2**20} MiB"
        )
