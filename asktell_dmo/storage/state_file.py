"""Read and write the state file alone, without its journal."""

import os
from pathlib import Path
from typing import BinaryIO

from asktell_dmo.io.atomic import write_atomically
from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.kernel.state import State
from asktell_dmo.storage import container
from asktell_dmo.values.errors import StorageError
from asktell_dmo.values.validation import make_argument_error


def check_path(argument: str, path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise make_argument_error(argument, "a file's path", path)
    return Path(path)


def encode_state(state: State) -> bytes:
    from asktell_dmo.storage import schema  # Only programs that save pay for importing cattrs.

    return b"".join(container.pack(schema.serialize_state(state)))


def write_state_file(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, [content])
    except OSError as error:
        raise StorageError(f"cannot save to {path}: {error.strerror or error}") from error


def read_state_file(file: BinaryIO, algorithm: Algorithm | None) -> State:
    from asktell_dmo.storage import schema

    try:
        return schema.deserialize_state(container.unpack(file), algorithm)
    except StorageError as error:
        raise StorageError(f"cannot load {file.name}: {error}") from error.__cause__
