"""Replay a version 1 journal, as release 0.1.0 wrote it.

That format records only a CRC-32 of the asked candidates. So it can be replayed only by an
algorithm that returns exactly the same candidates as the one that wrote it.
"""

import zlib
from collections.abc import Sequence

import numpy as np

from asktell_dmo.kernel.state import State
from asktell_dmo.storage.operations import Cancel, Change, JsonObject, Tell
from asktell_dmo.values.errors import StorageError

# The line that was appended before the state file was replaced.
COMPACTION_MARKER = "folding"


def read_metadata(header: JsonObject, records: Sequence[JsonObject]) -> JsonObject:
    metadata = dict(header["notes"])
    for record in records:
        metadata |= record.get("notes", {})
    return metadata


def replay_records(state: State, records: Sequence[JsonObject]) -> State:
    """Return `state` after the operations in `records`, searching as release 0.1.0 did."""
    for record in records:
        state = State(_apply_record(state, record).kernel.mark_format_1())
    return state


def _apply_record(state: State, record: JsonObject) -> State:
    match record:
        case {"ask": n}:
            state, batch = state.ask(n)
            if zlib.crc32(batch.x.tobytes()) != record["rows"]:
                raise StorageError(
                    "it replays to other candidates here; open it once with the library versions "
                    "and the kind of CPU that wrote it"
                )
            return state
        case {"tell": ids, "values": values, "x": x}:
            return _tell_adjusted(state, ids, values, x)
        case {"tell": ids, "values": values}:
            return Tell(ids, values).apply_to(state)
        case {"cancel": ids}:
            return Cancel(ids).apply_to(state)
        case {"suggest": x}:
            return state.suggest(x)
        case {"change": arguments}:
            return Change(**arguments).apply_to(state)
    return state


def _tell_adjusted(state: State, ids: list[int], values: list[object], x: list[object]) -> State:
    """Release 0.1.0 failed a candidate whose adjusted x was outside the bounds by any amount."""
    id_array, points = np.array(ids), np.array(x, dtype=float)
    is_inside = np.all((points >= state.lower) & (points <= state.upper), axis=1)
    if not is_inside.all():
        state = state.fail(id_array[~is_inside])
    if not is_inside.any():
        return state
    outputs = np.array(values, dtype=float)[is_inside]
    return Tell(id_array[is_inside], outputs, points[is_inside]).apply_to(state)
