"""The tables of the evaluation log, and the rows that journal records add to them.

Each row is derived from one journal record, without the state. So the journal makes a result
durable for the log too, and a reader adds the rows that the database does not hold yet.
"""

import base64
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from asktell_dmo.storage.operations import Ask, JsonObject, LogEntry, Receipt, Tell

APPLICATION_ID = int.from_bytes(b"ADMO")
VERSION = 1
SUFFIX = ".sqlite"

# A BLOB holds little-endian float64. The first column is the primary key.
TABLES = {
    "layouts": "id INTEGER, content TEXT",
    "environments": "environment INTEGER, layout INTEGER, time REAL, context BLOB, lower BLOB, "
    "upper BLOB",
    "candidates": "id INTEGER, environment INTEGER, reason TEXT, x BLOB",
    "results": "id INTEGER, outputs BLOB, adjusted_x BLOB, failure TEXT, seconds REAL, "
    "recorded_at REAL, extra_outputs TEXT",
    "steps": "environment INTEGER, chosen_id INTEGER, x BLOB, outputs BLOB, front_f BLOB, "
    "reason TEXT, evaluations INTEGER, failure_count INTEGER, seconds REAL, library_seconds REAL, "
    "stopped_by TEXT, outage TEXT, recorded_at REAL, progress_metric TEXT, progress BLOB, "
    "is_stagnant INTEGER",
}
COLUMNS: dict[str, dict[str, str]] = {
    table: dict(map(str.split, columns.split(", "))) for table, columns in TABLES.items()
}

type Row = tuple[Any, ...]
type Rows = dict[str, dict[int, Row]]


def get_log_path(path: Path) -> Path:
    path = Path(os.path.realpath(path))
    return path.with_name(path.name + SUFFIX)


def collect_rows(records: Iterable[Any]) -> Rows:
    """Return the rows of each table by primary key. A later record replaces an earlier one."""
    rows: Rows = {table: {} for table in TABLES}
    for record in records:
        match record:
            case Ask(first_id=int(first_id), reasons=[*reasons]) if reasons:
                x = base64.b64decode(record.x)
                size = len(x) // len(reasons)
                for index, reason in enumerate(reasons):
                    point, key = x[index * size : (index + 1) * size], first_id + index
                    rows["candidates"][key] = (key, record.environment, reason, point)
            case Tell(details=dict(details)) | Receipt(details=dict(details)):
                rows["results"] |= _make_result_rows(record, details)
            case LogEntry():
                row = _make_row(record.table, record.content)
                rows[record.table][row[0]] = row
    return rows


def _make_result_rows(record: Tell | Receipt, details: JsonObject) -> dict[int, Row]:
    values: Any = record.values
    x: Any = record.x if isinstance(record, Tell) else None
    failures, extra_outputs = details.get("failures"), details.get("extra_outputs")
    return {
        key: (
            key,
            _encode_floats(values[index]),
            None if x is None else _encode_floats(x[index]),
            _encode_text(failures[index]) if failures else None,
            details.get("seconds"),
            details["recorded_at"],
            json.dumps(extra_outputs[index]) if extra_outputs else None,
        )
        for index, key in enumerate(map(int, record.ids))
    }


def _make_row(table: str, content: JsonObject) -> Row:
    encoders = {"BLOB": _encode_floats, "TEXT": _encode_text}
    return tuple(
        encoders[kind](content.get(name)) if kind in encoders else content.get(name)
        for name, kind in COLUMNS[table].items()
    )


def _encode_floats(values: Any) -> bytes | None:
    return None if values is None else np.asarray(values, "<f8").tobytes()


def _encode_text(text: str | None) -> str | None:
    """Escape lone surrogates, as in an undecodable file name, which SQLite rejects."""
    return None if text is None else text.encode(errors="backslashreplace").decode()
